#include <neuma/api/command.h>
#include <neuma/api/outputs.h>
#include <neuma/api/predictions.h>
#include <neuma/base/files.h>
#include <neuma/base/host.h>
#include <neuma/base/table.h>
#include <neuma/base/version.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/explainer.h>
#include <neuma/tasks/halves.h>
#include <neuma/tasks/illustrator.h>
#include <neuma/tasks/outcome_page.h>
#include <neuma/tasks/reproduction.h>
#include <neuma/tasks/score_tables.h>
#include <neuma/train/checkpoint.h>
#include <neuma/train/fit.h>

#include <cmath>

namespace neuma::api {
namespace {

std::vector<Variant> recipes() {
  std::vector<Variant> variants;
  for (const Recipe* recipe : all_recipes())
    variants.push_back({recipe->name(), recipe->summary(), settings_for(*recipe).declared()});
  return variants;
}

void write_history(const std::string& path, const Json& columns) {
  TableWriter table(path);
  for (const Json::Member& column : columns.members()) table.add(column.key);
  table.end_row();
  for (std::size_t row = 0; row < columns["epoch"].items().size(); ++row) {
    for (const Json::Member& column : columns.members())
      table.add(column.value.items()[row].number());
    table.end_row();
  }
  table.finish();
}

void add_summary(const Call& call, const Recipe& recipe, const Outcome& outcome) {
  Result& result = call.result;
  if (result.as_json) {
    Json summary = outcome.evaluation ? outcome.evaluation->figures : Json::object();
    summary.set("recipe", recipe.name());
    summary.set("protocol", outcome.protocol);
    if (!outcome.search.is_null()) summary.set("search", outcome.search);
    if (outcome.same_recordings)
      summary.set("same_recordings_accuracy", outcome.same_recordings->accuracy);
    return result.add(summary);
  }
  if (outcome.model) {
    for (const nn::ModelFile::NamedPart& part : outcome.model->parts()) {
      const auto* network = dynamic_cast<const nn::Model*>(part.predictor.get());
      if (network == nullptr) continue;
      const std::size_t layers = network->graph().nodes().size();
      result.add_text(layers <= 100
                          ? network->summary() + '\n'
                          : cat(layers, " layers, ", network->parameter_count(), " weights\n\n"));
      break;
    }
    if (!result.histories.empty()) result.add_text(result.histories.back().text() + '\n');
    if (const std::string about = explainer_of(recipe).describe(*outcome.model); !about.empty())
      result.add_text(about + '\n');
  }
  if (!outcome.search.is_null()) result.add_text(aligned(search_table(outcome.search)) + '\n');
  result.add_text(outcome.evaluation ? cat(outcome.protocol, ":\n", outcome.evaluation->text)
                                     : without_score(outcome) + '\n');
  if (outcome.model) result.add_text(saved_line(call.flags.text("output")));
}

/// The first run has already said all there is to say about the files.
class ProgressOnly final : public train::Monitor {
 public:
  ProgressOnly(Monitor& monitor, std::uint64_t seed) : monitor_(monitor), seed_(seed) {}
  void progress(std::string_view stage, std::size_t done, std::size_t total,
                std::string_view detail) override {
    monitor_.progress(cat("seed ", seed_, ": ", stage), done, total, detail);
  }
  bool should_stop() override { return monitor_.should_stop(); }

 private:
  Monitor& monitor_;
  std::uint64_t seed_;
};

struct Spread {
  double mean = 0, deviation = 0;  // The deviation is that of a sample: it divides by n - 1.

  Spread(const std::vector<Json>& runs, std::string_view figure) {
    const auto count = static_cast<double>(runs.size());
    for (const Json& run : runs) mean += run[figure].number();
    mean /= count;
    for (const Json& run : runs)
      deviation += (run[figure].number() - mean) * (run[figure].number() - mean);
    deviation = std::sqrt(deviation / (count - 1));
  }
};

bool all_have(const std::vector<Json>& runs, std::string_view figure) {
  bool all = true;
  for (const Json& run : runs)
    all = all && run.find(figure) != nullptr && run[figure].type() == Json::Type::number;
  return all;
}

/// Repeats the training that gave `first` with the seeds that follow its own, and gives the mean
/// and the standard deviation of each figure.
void add_spread(const Call& call, const Recipe& recipe, const Outcome& first) {
  const std::uint64_t seed = call.flags.count("seed"), count = call.flags.count("seeds");
  std::vector<Json> runs;
  for (std::uint64_t n = 0; n < count; ++n) {
    ProgressOnly monitor(call.result, seed + n);
    const Run run{Settings(call.flags).set("seed", cat(seed + n)), &monitor};
    const std::optional<train::Evaluation> evaluation =
        n == 0 ? first.evaluation
               : Experiment(recipe, call.arguments[1], run).train(false).evaluation;
    if (!evaluation) fail("`seeds` needs a score, and nothing was held out");
    runs.push_back(evaluation->figures);
    runs.back().set("seed", seed + n);
    if (call.result.as_json && n > 0) call.result.add(runs.back());
  }

  Json summary = Json::object(), spreads = Json::object();
  std::string text = cat('\n', pad_right(cat("seeds ", seed, " to ", seed + count - 1), 22),
                         pad_left("mean", 12), pad_left("deviation", 12), '\n');
  for (const Json::Member& figure : first.evaluation->figures.members()) {
    if (!all_have(runs, figure.key)) continue;
    const Spread spread(runs, figure.key);
    summary.set(figure.key, spread.mean);
    spreads.set(figure.key, spread.deviation);
    text += cat(pad_right(figure.key, 22), pad_left(fixed(spread.mean, 4), 12),
                pad_left(fixed(spread.deviation, 4), 12), '\n');
  }
  summary.set("deviation", spreads);
  summary.set("seeds", count);
  summary.set("recipe", recipe.name());
  call.result.give(summary, text);
}

/// Where a training keeps its state. Memory and devices such as /dev/null have no place beside
/// them.
std::string checkpoint_path(const Call& call, const std::string& model_path) {
  if (model_path.empty() || status_of(model_path).kind == FileStatus::Kind::other ||
      memory_file(model_path) != nullptr)
    return "";
  std::string path = model_path + ".checkpoint";
  as_misuse([&] { check_output(path); });
  const bool resumes = call.flags.flag("resume");
  if (exists(path) && !resumes && !call.flags.flag("restart"))
    misuse(
        path,
        ": this holds an unfinished training; go on with `resume`, or discard it with `restart`");
  if (!exists(path) && resumes)
    call.result.note(path + " is not there, so training starts from the beginning");
  return path;
}

void run_train(const Call& call) {
  const Settings& flags = call.flags;
  const bool has_folds = flags.is_given("folds");
  const bool repeats = flags.count("seeds") > 1;
  if (repeats && flags.real("test-share") == 0)
    misuse("`seeds` needs a score, and `test-share=0` gives none");
  if (flags.is_given("predictions") && flags.real("test-share") == 0)
    misuse("`predictions` needs a test part, and `test-share=0` gives none");
  if (!(has_folds || repeats || flags.is_given("predictions")) || flags.flag("resume"))
    call.need_output("`output=MODEL`, the file to save the model in");
  if (flags.flag("resume") && !flags.is_given("output")) misuse("`resume` needs `output=MODEL`");
  if (has_folds + flags.is_given("test") + flags.is_given("test-share") > 1)
    misuse("`folds`, `test` and `test-share` each decide the split; give one");
  if (flags.flag("resume") && flags.flag("restart")) misuse("give `resume` or `restart`, not both");
  const std::string model_path = call.model_output();
  const std::string state_path = checkpoint_path(call, model_path);
  const std::string history_path = call.output("history", {".tsv", ".csv"});
  const std::string report_path = call.report();
  const PredictionsOutput predictions(call);

  const Recipe& recipe = recipe_named(call.arguments[0]);
  std::optional<train::Checkpoint> checkpoint;
  if (flags.flag("resume") && !state_path.empty()) checkpoint.emplace(state_path, Json(), true);
  const Experiment experiment(
      recipe, call.arguments[1],
      {checkpoint ? settings_to_resume(flags, *checkpoint, call.result) : flags, &call.result});
  for (const train::Dataset* data : {&experiment.data(), &experiment.separate_test()}) {
    std::string last;  // The rows of a table share their path.
    for (const train::Source& source : data->sources) {
      if (source.path != last) call.protect(last = source.path);
    }
  }
  predictions.check(recipe, experiment.data());

  if (flags.flag("restart") && !state_path.empty()) remove_file(state_path);
  if (!checkpoint && !state_path.empty()) checkpoint.emplace(state_path, Json(), false);
  if (checkpoint) checkpoint->expect(experiment.record());
  Outcome outcome;
  try {
    // Lends the checkpoint to the monitor until the training ends, in whatever way.
    const auto take_back = [](train::Monitor* monitor) { monitor->checkpoint = nullptr; };
    const std::unique_ptr<train::Monitor, decltype(take_back)> loan(&call.result, take_back);
    loan->checkpoint = checkpoint ? &*checkpoint : nullptr;
    outcome = experiment.train(!model_path.empty() || call.result.is_kept);
  } catch (const train::Interrupted& stop) {
    if (!checkpoint) throw;
    throw train::Interrupted(
        cat(stop.what(), "; the same call with `resume` goes on from ", state_path));
  }

  const auto precision = flags.flag("half") ? nn::Precision::half : nn::Precision::single;
  if (outcome.model) {
    outcome.model->info.set("release", release);
    if (flags.is_given("credit")) outcome.model->info.set("credit", flags.text("credit"));
    if (flags.flag("half")) outcome.model->info.set("half", true);
    if (!model_path.empty()) outcome.model->save(model_path, precision);
  }
  if (checkpoint) checkpoint->remove();
  if (!history_path.empty()) write_history(history_path, call.result.history_columns());
  add_summary(call, recipe, outcome);
  if (!report_path.empty()) {
    train::Page page(cat(recipe.name(), ", trained on ", call.arguments[1]));
    add_outcome(page, outcome, call.result.histories, call.result.last_smote);
    outcome.training.without_evidence = experiment.data().without_evidence;
    add_illustrations(page, recipe, outcome);
    add_unfamiliar(page, recipe, outcome);
    page.save(report_path);
  }
  predictions.save(recipe, outcome);
  if (repeats) add_spread(call, recipe, outcome);
  if (!call.result.is_kept) return;
  call.result.model =
      flags.flag("half") ? in_half_precision(*outcome.model) : std::move(*outcome.model);
}

}  // namespace

Command train_command() {
  return {
      "train",
      "RECIPE DATA",
      "Trains a model, and scores it on held-out data.",
      "train genre-mlp music -o mlp.safetensors",
      {output_flag("MODEL",
                   "where to save the model; optional with --folds, --seeds or --predictions"),
       Setting::count("seeds", 1,
                      "train with N seeds, for the mean and spread; saves the first model", 1,
                      1000),
       Setting::flag("resume", "go on from MODEL.checkpoint, which an interrupted run leaves"),
       Setting::flag("restart", "discard that checkpoint, and start from the beginning"),
       Setting::text("history", "TABLE", "write the loss of each epoch"), predictions_flag,
       report_flag,
       Setting::text("credit", "TEXT", "the data's source and terms, to be saved with the model"),
       Setting::flag("half", "store networks in half precision")},
      run_train,
      recipes};
}

}  // namespace neuma::api
