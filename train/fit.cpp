#include <neuma/base/bytes.h>
#include <neuma/base/threads.h>
#include <neuma/nn/description.h>
#include <neuma/nn/trainer.h>
#include <neuma/train/checkpoint.h>
#include <neuma/train/fit.h>
#include <neuma/train/prepare.h>
#include <neuma/train/split.h>
#include <neuma/train/task.h>

#include <algorithm>
#include <cmath>

namespace neuma::train {
namespace {

/// Losses and right answers, pooled over batches.
struct Tally {
  double loss = 0, weight = 0, right = 0, rows = 0;

  void add(const nn::MeanLoss& batch) {
    loss += batch.mean * batch.weight;
    weight += batch.weight;
  }

  void count_right(const nn::AnyLoss& of, const nn::Values& y, std::span<const float> targets) {
    const std::size_t width = of->targets_per_row(y.channels);
    const float middle = of->link() == nn::Loss::Link::none ? 0.5F : 0;  // A logit's is 0.
    for (std::size_t b = 0; b < y.batch; ++b) {
      for (std::size_t t = 0; t < y.length(b); ++t, ++rows) {
        const std::span<const float> target = targets.subspan((b * y.time + t) * width, width);
        const std::size_t truth =
            width == 1 ? static_cast<std::size_t>(target[0]) : nn::argmax(target);
        const std::size_t answer =
            y.channels == 1 ? (*y.at(b, t) > middle ? 1 : 0) : nn::argmax({y.at(b, t), y.channels});
        right += answer == truth ? 1 : 0;
      }
    }
  }

  double mean_loss() const { return weight > 0 ? loss / weight : 0; }
  double accuracy() const { return rows > 0 ? right / rows : Epoch::unknown; }
};

Tally measure(const nn::Model& model, Feed& feed, const nn::AnyLoss& loss) {
  nn::Program program(
      model, {.purpose = {.batch = feed.samples, .time = feed.time, .stream = feed.carries_state},
              .loss = &*loss});
  Tally tally;
  for (std::size_t step = 0; step < feed.batches; ++step) {
    const Batch batch = feed.batch(0, step);
    if (feed.carries_state) program.seek(batch.position);
    const nn::Values& y = program.run(batch.inputs);
    tally.add(program.loss(batch.targets));
    if (feed.has_classes) tally.count_right(loss, y, batch.targets.values);
  }
  return tally;
}

class Loop {
 public:
  Loop(nn::Model& model, Feed& training, Feed* validation, const FitOptions& options)
      : model_(model),
        training_(training),
        validation_(validation),
        options_(options),
        monitor_(*options.monitor),
        trainer_(model, {options.loss, options.optimizer, training.samples, training.time,
                         options.clip, options.seed, training.carries_state, options.precision}) {}

  History run() {
    Checkpoint* const checkpoint = monitor_.checkpoint;
    if (const Checkpoint::State* state =
            checkpoint != nullptr ? checkpoint->begin_fit(fingerprint()) : nullptr) {
      at_place(checkpoint->path(), [&] { restore(*state); });
    }
    while (!finished()) {
      step();
      const bool stop = monitor_.should_stop();
      if (checkpoint != nullptr && (stop || finished() || checkpoint->is_due()))
        checkpoint->update(state());
      if (checkpoint != nullptr && (stop || checkpoint->is_due())) checkpoint->save();
      if (stop) throw Interrupted(cat("interrupted in epoch ", history_.epochs.size() + 1));
    }
    // The loss does not show what the last step did, nor what a saturated unit hides.
    for (const float weight : model_.weights()) {
      if (!std::isfinite(weight))
        fail(
            "the weights became NaN or infinite: lower the learning rate, or look for extreme "
            "values in the data");
    }
    return history_;
  }

 private:
  std::size_t total_steps() const { return options_.epochs * training_.batches; }
  bool finished() const {
    const std::size_t done = history_.epochs.size();
    return done >= options_.epochs ||
           (options_.patience > 0 && done >= history_.best_epoch + options_.patience);
  }

  void step() {
    const std::size_t number = trainer_.steps;
    const Batch batch = training_.batch(number / training_.batches, number % training_.batches);
    const double rate_scale = options_.schedule.rate_scale(number, total_steps(), reductions_);
    if (training_.carries_state) trainer_.seek(batch.position);
    tally_.add(trainer_.step(batch.inputs, batch.targets, rate_scale));
    if (training_.has_classes)
      tally_.count_right(options_.loss, trainer_.scores(), batch.targets.values);
    if (trainer_.steps % training_.batches == 0) end_epoch(rate_scale);
    monitor_.progress("training", trainer_.steps, total_steps(), status_);
  }

  void end_epoch(double rate_scale) {
    Epoch epoch{.loss = tally_.mean_loss(),
                .accuracy = tally_.accuracy(),
                .learning_rate = rate_scale * options_.optimizer.learning_rate};
    tally_ = {};
    if (validation_ != nullptr) {
      const Tally tally = measure(model_, *validation_, options_.loss);
      epoch.validation_loss = tally.mean_loss();
      epoch.validation_accuracy = tally.accuracy();
    }
    const bool improved = take(epoch);
    monitor_.epoch_ended(history_);
    const std::span<float> weights = model_.weights();
    if (options_.patience > 0 && improved) best_weights_.assign(weights.begin(), weights.end());
    if (finished()) std::copy(best_weights_.begin(), best_weights_.end(), weights.begin());
    status_ = cat("epoch ", history_.epochs.size(), ", loss ", fixed(epoch.loss, 4));
    if (validation_ != nullptr) status_ += ", val. " + fixed(epoch.validation_loss, 4);
  }

  /// Adds an epoch to the history, with what follows from it. True if it is the best so far.
  bool take(const Epoch& epoch) {
    history_.epochs.push_back(epoch);
    const bool improved = history_.epochs.size() == 1 || epoch.validation_loss < best_loss_;
    if (improved) best_loss_ = epoch.validation_loss;
    if (improved || options_.patience == 0) history_.best_epoch = history_.epochs.size();
    stalled_ = improved ? 0 : stalled_ + 1;
    if (stalled_ >= options_.schedule.patience) {
      ++reductions_;
      stalled_ = 0;
    }
    return improved;
  }

  /// Of the network, its first weights, the precision and the first batch.
  std::string fingerprint() {
    std::uint64_t value =
        hash(bytes_of(model_.weights()), hash(cat(describe(model_.graph()).dump(), total_steps(),
                                                  ' ', options_.optimizer.learning_rate)));
    if (options_.precision == nn::ComputePrecision::bf16) value = hash("bf16", value);
    const Batch batch = training_.batch(0, 0);
    for (const nn::Input& x : batch.inputs)
      value = hash(bytes_of(std::span(x.data, x.size())), value);
    return hexadecimal(hash(bytes_of(batch.targets.values), value));
  }

  Checkpoint::State state() {
    Checkpoint::State result;
    const auto add = [&](std::string_view name, std::span<const float> values) {
      result.arrays.add(name, {values.size()}, values);
    };
    add("weights", model_.weights());
    if (!finished()) {
      add("moments", trainer_.moments());
      add("best_weights", best_weights_);
      if (training_.carries_state) add("state", trainer_.state());
    }
    Json epochs = Json::array();
    for (const Epoch& e : history_.epochs) {
      epochs.push(Json::array(std::vector{e.loss, e.accuracy, e.validation_loss,
                                          e.validation_accuracy, e.learning_rate}));
    }
    result.facts = Json::object({{"steps", trainer_.steps},
                                 {"epochs", epochs},
                                 {"tally", Json::array(std::vector{tally_.loss, tally_.weight,
                                                                   tally_.right, tally_.rows})}});
    return result;
  }

  void restore(const Checkpoint::State& state) {
    const auto numbers = [](const Json& list, std::size_t count) {
      std::vector<double> values;
      for (const Json& item : list.items())
        values.push_back(item.is_null() ? Epoch::unknown : item.number());
      if (values.size() != count) fail("expected ", count, " numbers, found ", values.size());
      return values;
    };
    const auto fill = [&](std::string_view name, std::span<float> values) {
      const nn::Tensor stored = state.arrays.floats(name, {values.size()});
      std::copy(stored.begin(), stored.end(), values.begin());
    };
    for (const Json& entry : state.facts["epochs"].items()) {
      const std::vector<double> e = numbers(entry, 5);
      take({e[0], e[1], e[2], e[3], e[4]});
    }
    const std::vector<double> t = numbers(state.facts["tally"], 4);
    tally_ = {t[0], t[1], t[2], t[3]};
    trainer_.steps = state.facts["steps"].count(total_steps());
    fill("weights", model_.weights());
    if (finished()) return;
    fill("moments", trainer_.moments());
    if (training_.carries_state) fill("state", trainer_.state());
    best_weights_.resize(options_.patience > 0 && !history_.epochs.empty() ? model_.weights().size()
                                                                           : 0);
    fill("best_weights", best_weights_);
  }

  nn::Model& model_;
  Feed& training_;
  Feed* validation_;
  const FitOptions& options_;
  Monitor& monitor_;
  nn::Trainer trainer_;
  History history_;
  Tally tally_;
  double best_loss_ = 0;
  std::vector<float> best_weights_;
  std::size_t stalled_ = 0, reductions_ = 0;
  std::string status_;
};

bool takes_symbols(const nn::Graph& graph) {
  return std::any_of(graph.nodes().begin(), graph.nodes().end(), [](const nn::Graph::Node& node) {
    return node.inputs[0] == 0 && node.layer->takes_symbols();
  });
}

/// A single output is read as the second label's probability.
void check_gives_score(const nn::Graph& graph, const nn::AnyLoss& loss) {
  if (loss->link() == nn::Loss::Link::sigmoid && graph.nodes().back().layer->kind() != "sigmoid")
    fail("a model with one output for two labels must end in a sigmoid");
}

bool needs_validation(const FitOptions& options) {
  return options.patience > 0 || options.schedule.kind == Schedule::Kind::plateau;
}

}  // namespace

History fit(nn::Model& model, Feed& training, Feed* validation, const FitOptions& options) {
  if (training.batches == 0) fail("there are no samples to train on");
  if (validation == nullptr && needs_validation(options))
    fail("early stopping and plateau schedules need validation data");
  History history;
  options.monitor->fit_began();
  try {
    with_workers([&] { history = Loop(model, training, validation, options).run(); });
  } catch (...) {
    options.monitor->fit_ended(nullptr);
    throw;
  }
  if (options.precision == nn::ComputePrecision::bf16) model.info.set("precision", "bf16");
  options.monitor->fit_ended(&history);
  return history;
}

History fit(nn::Model& model, const Dataset& data, const FitOptions& options) {
  Split parts = {data, options.validation != nullptr ? *options.validation : Dataset()};
  if (options.validation == nullptr && needs_validation(options)) {
    parts = split(data, {options.validation_share, mix(options.seed)});
    if (parts.test.samples.empty()) {
      options.monitor->note(
          "too few files to set any aside for early stopping, so all epochs are run");
      FitOptions plain = options;
      plain.patience = 0;
      if (plain.schedule.kind == Schedule::Kind::plateau)
        plain.schedule.kind = Schedule::Kind::constant;
      return fit(model, data, plain);
    }
  }
  if (!data.labels.empty() && model.output_shape().back() == 1)
    check_gives_score(model.graph(), options.loss);
  // Weights that were trained behind a scaler fit no other.
  if (options.standardize && model.scaler.empty() && !takes_symbols(model.graph()))
    model.scaler = fit_scaler(parts.training);
  if (options.smote)
    parts.training = smote(parts.training, model.scaler, options.seed, *options.monitor);
  record_data(model.info, data, options.seed);

  DatasetFeed training(
      parts.training, model.graph(), options.loss,
      {options.batch, true, options.seed, options.crop, options.class_weights, options.chunk});
  if (parts.test.samples.empty()) return fit(model, training, nullptr, options);
  DatasetFeed validation(parts.test, model.graph(), options.loss,
                         {.batch = options.batch,
                          .shuffle = false,
                          .class_weights = options.class_weights,
                          .chunk = options.chunk});
  return fit(model, training, &validation, options);
}

nn::MeanLoss mean_loss(const nn::Model& model, Feed& feed, const nn::AnyLoss& loss) {
  Tally tally;
  with_workers([&] { tally = measure(model, feed, loss); });
  return {tally.mean_loss(), tally.weight};
}

void record_data(Json& info, const Dataset& data, std::uint64_t seed) {
  info.set("labels", Json::array(data.labels));
  if (task_of(data.features) != Task::classes) info.set("targets", data.features["targets"]);
  if (!data.columns.empty()) info.set("columns", Json::array(data.columns));
  if (!data.features.is_null()) info.set("features", data.features);
  info.set("seed", seed);
  info.set("data", Json::object({{"samples", data.size()}, {"hash", hexadecimal(data.hash())}}));
}

}  // namespace neuma::train
