#include <neuma/base/error.h>
#include <neuma/base/threads.h>
#include <neuma/midi/file.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/parts.h>
#include <neuma/tasks/pianist/next_step.h>
#include <neuma/tasks/precision.h>
#include <neuma/train/fit.h>

namespace neuma::pianist {

std::span<const std::string_view> NextStepRecipe::endings() const { return midi::file_endings; }

train::Dataset NextStepRecipe::load(const DataRequest& request, const Run& run) const {
  return load_parts(*this, request, run);
}

LazyVector<Prediction> NextStepRecipe::predict(const nn::ModelFile& /*model*/,
                                               const Content& /*input*/, const Run& /*run*/) const {
  fail("a ", name(), " model gives no labels; use it with neuma continue");
}

std::vector<Setting> NextStepRecipe::with_network_settings(std::vector<Setting> own) {
  own.insert(own.end(),
             {Setting::choice("cell", "gru|lstm|attention", "the kind of layer"),
              Setting::count("layers", 2, "how many of them", 1, 16),
              Setting::count("attention", 0, "layers of self-attention after those", 0, 16),
              Setting::count("units", 192, "the width of each layer", 4, 2048),
              Setting::count("window", 64, "the steps that attention sees", 1, 2048),
              Setting::count("epochs", 4, "passes through the data"),
              Setting::count("steps", 0, "batches in an epoch; 0 covers the data once", 0),
              Setting::count("batch", 16, "stretches in a batch", 1, 256),
              Setting::count("crop", 128, "steps in a stretch", 2, 4096),
              Setting::real("rate", 0.002, "the highest learning rate", 1e-6, 1),
              Setting::real("decay", 0.05, "the weight decay", 0, 1), precision_setting});
  return own;
}

nn::ModelFile NextStepRecipe::fit(const train::Dataset& data, const Run& run,
                                  const Vocabulary& size, MakeFeed* make, FeedOptions options) {
  const Settings& settings = run.settings;
  const Encoding encoding = options.encoding;
  const std::string cell = settings.text("cell");
  nn::Model model(network({encoding, cell, settings.count("layers"), settings.count("units"),
                           settings.count("attention"), settings.count("window")},
                          size),
                  run.seed());
  const train::Split parts = split_off_validation(data);
  options.batch = settings.count("batch");
  options.crop = settings.count("crop");
  options.batches = settings.count("steps");
  options.seed = run.seed();
  const auto training = make(parts.training, options);
  // The same 192 stretches of the validation part draw the curve. The last weights are kept.
  const auto validation =
      make(parts.test,
           {.encoding = encoding, .frame_rate = options.frame_rate, .crop = 512, .batches = 12});
  const std::size_t epochs = settings.count("epochs");
  nn::AdamW optimizer(settings.real("rate"), settings.real("decay"));
  optimizer.beta2 = 0.99;
  train::fit(model, *training, parts.test.size() > 0 ? validation.get() : nullptr,
             {.loss = encoding == Encoding::roll ? nn::AnyLoss(nn::BinaryCrossEntropy())
                                                 : nn::CrossEntropy(),
              .optimizer = optimizer,
              .epochs = epochs,
              .seed = run.seed(),
              .clip = 1,
              .schedule = {.kind = train::Schedule::Kind::linear,
                           .warm_up = std::min<std::size_t>(epochs * training->batches / 10, 300),
                           .hold = 0.6},
              .monitor = run.monitor,
              .precision = precision_of(settings)});
  return model;
}

nn::Tensor NextStepRecipe::surprises(const train::Dataset& data, Measure measure) {
  nn::Tensor scores({data.size(), 8});
  parallel_job(data.size(), [&](std::size_t n) {
    float* cell = scores.row(n).data();
    for (const Surprise& kind : measure(data.samples[n])) {
      *cell++ = static_cast<float>(kind.nats);
      *cell++ = static_cast<float>(kind.count);
    }
  });
  return scores;
}

train::Evaluation NextStepRecipe::mean_surprise(const train::Dataset& data,
                                                const nn::Tensor& scores,
                                                std::span<const std::string_view> kinds) {
  Surprise all;
  const bool roll = kinds.empty();
  Json by_kind = Json::object();
  std::string table = "\nevent         count     nll\n";
  for (std::size_t k = 0; k < (roll ? 1 : kinds.size()); ++k) {
    Surprise kind;
    for (std::size_t n = 0; n < data.size(); ++n)
      kind = {kind.nats + scores(n, 2 * k), kind.count + scores(n, 2 * k + 1)};
    if (kind.count == 0) continue;
    all = {all.nats + kind.nats, all.count + kind.count};
    if (roll) break;
    by_kind.set(kinds[k], Json::object({{"count", kind.count}, {"nll", kind.mean()}}));
    table += cat(pad_right(kinds[k], 9), pad_left(fixed(kind.count, 0), 10),
                 pad_left(fixed(kind.mean(), 3), 8), '\n');
  }
  if (all.count == 0) fail("the pieces are too short to score: each has a single frame");
  const auto count = static_cast<std::size_t>(all.count);
  Json figures = Json::object(
      {{"nll", all.mean()}, {roll ? "frames" : "events", count}, {"pieces", data.count_sources()}});
  if (!roll) figures.set("kinds", by_kind);
  return {figures, cat("nll ", fixed(all.mean(), 4), " nats, the mean over ",
                       counted(count, roll ? "frame" : "event"), " of ",
                       counted(data.count_sources(), "piece"), '\n', roll ? "" : table)};
}

}  // namespace neuma::pianist
