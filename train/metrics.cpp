#include <neuma/base/error.h>
#include <neuma/base/ratio.h>
#include <neuma/base/threads.h>
#include <neuma/nn/model.h>
#include <neuma/train/resampling.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace neuma::train {
namespace {

/// The model's output for `count` equally long samples, averaged over time.
nn::Tensor score_run(const nn::Predictor& model, const Dataset& data, std::size_t first,
                     std::size_t count, double skip) {
  nn::Tensor x(data.shape.batched(count, data.steps(data.samples[first])));
  for (std::size_t i = 0; i < count; ++i) {
    const std::span<const float> values = data.samples[first + i].x;
    if (values.size() != x.columns())
      fail("a sample has ", counted(values.size(), "value"), ", not ", x.columns());
    std::copy(values.begin(), values.end(), x.row(i).begin());
  }
  nn::Tensor y = model.predict(x);
  if (y.shape().rank() < 3) return y;
  const std::size_t time = y.shape()[1];
  const auto begin = static_cast<std::size_t>(skip * static_cast<double>(time));
  nn::Tensor means({count, y.shape().with(0, 1).with(1, 1).elements()});
  for (std::size_t i = 0; i < means.size(); ++i) {
    double sum = 0;
    for (std::size_t t = begin; t < time; ++t)
      sum += y(i / means.columns(), t * means.columns() + i % means.columns());
    means[i] = static_cast<float>(ratio(sum, static_cast<double>(time - begin)));
  }
  return means;
}

int decide(std::span<const float> scores, double threshold) {
  const auto above =
      std::count_if(scores.begin(), scores.end(), [&](float s) { return s > threshold; });
  return threshold > 0 && above != 1 ? no_label : static_cast<int>(nn::argmax(scores));
}

Evaluation evaluate_classes(const Dataset& data, const nn::Tensor& scores, double threshold) {
  if (scores.columns() != data.labels.size())
    fail("the model has ", counted(scores.columns(), "output"), " for ",
         counted(data.labels.size(), "label"));
  Evaluation result{.confusion = Confusion(data.labels),
                    .verdicts = verdicts_of(data, scores, threshold)};
  Confusion& confusion = result.confusion;
  for (const Verdict& verdict : result.verdicts) confusion.add(verdict.label, verdict.predicted);
  for (const Dataset::Blank& blank : data.without_evidence) confusion.add(blank.label, no_label);
  result.figures = Json::object({{"accuracy", confusion.accuracy()},
                                 {"macro_f1", confusion.macro_f1()},
                                 {"tested", confusion.total()}});
  result.text = cat(confusion.text(), "\naccuracy ", fixed(confusion.accuracy(), 3), ", macro-F1 ",
                    fixed(confusion.macro_f1(), 3), ", of ", confusion.total(), " tested\n");
  if (!data.without_evidence.empty()) {
    result.figures.set("without_evidence", data.without_evidence.size());
    result.text += cat("counted as wrong: ", counted(data.without_evidence.size(), "file"),
                       " with too little evidence for a label\n");
  }

  if (data.size() > result.verdicts.size()) {
    Confusion by_sample(data.labels);
    for (std::size_t i = 0; i < data.size(); ++i)
      by_sample.add(data.samples[i].label, decide(scores.row(i), threshold));
    result.figures.set("block_accuracy", by_sample.accuracy());
    result.text += cat("accuracy ", fixed(by_sample.accuracy(), 3), " on their ", data.size(),
                       " blocks, one by one\n");
  }
  Json classes = Json::object();
  Json matrix = Json::array();
  for (std::size_t label = 0; label < data.labels.size(); ++label) {
    classes.set(data.labels[label], Json::object({{"precision", confusion.precision(label)},
                                                  {"recall", confusion.recall(label)},
                                                  {"f1", confusion.f1(label)},
                                                  {"support", confusion.support(label)}}));
    Json row = Json::array();
    for (std::size_t predicted = 0; predicted < data.labels.size(); ++predicted)
      row.push(confusion.count(label, predicted));
    matrix.push(std::move(row));
  }
  result.figures.set("classes", std::move(classes));
  result.figures.set("confusion", std::move(matrix));
  return result;
}

Evaluation evaluate_targets(const Dataset& data, const nn::Tensor& scores) {
  std::vector<double> means(scores.columns());
  for (const Sample& sample : data.samples) {
    if (sample.y.size() != means.size())
      fail("the model has ", counted(means.size(), "output"), " for ",
           counted(sample.y.size(), "target"));
    for (std::size_t j = 0; j < means.size(); ++j)
      means[j] += sample.y[j] / static_cast<double>(data.size());
  }
  double squares = 0;
  double distances = 0;
  double spread = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const double target = data.samples[i / means.size()].y[i % means.size()];
    squares += (scores[i] - target) * (scores[i] - target);
    distances += std::abs(scores[i] - target);
    spread += (target - means[i % means.size()]) * (target - means[i % means.size()]);
  }
  const auto count = static_cast<double>(scores.size());
  const auto rmse = static_cast<float>(std::sqrt(squares / count));
  const auto mae = static_cast<float>(distances / count);
  const double r2 = spread > 0 ? 1 - squares / spread : 0;
  return {Json::object({{"rmse", rmse}, {"mae", mae}, {"r2", r2}, {"tested", data.size()}}),
          cat("root mean squared error ", rmse, ", mean absolute error ", mae, ", R2 ",
              fixed(r2, 3), ", of ", data.size(), " tested\n")};
}

Evaluation evaluate_files(const Dataset& data, const nn::Tensor& scores, double threshold) {
  const BySource files(data, scores);
  Evaluation result =
      task_of(data.features) == Task::tags
          ? evaluate_tags(files.data, files.scores, threshold > 0 ? threshold : tag_threshold)
          : evaluate_targets(files.data, files.scores);
  if (!data.without_evidence.empty()) {
    result.figures.set("without_evidence", data.without_evidence.size());
    result.text += cat("not scored: ", counted(data.without_evidence.size(), "file"),
                       " with too little evidence\n");
  }
  return result;
}

}  // namespace

nn::Tensor score(const nn::Predictor& model, const Dataset& data, double skip) {
  // Runs of equally long samples are scored together.
  constexpr std::size_t run_floats = 1 << 16;
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < data.size(); ++i) {
    const std::size_t size = data.samples[i].x.size();
    if (i == 0 || size != data.samples[i - 1].x.size() || (i - starts.back()) * size >= run_floats)
      starts.push_back(i);
  }
  starts.push_back(data.size());
  std::vector<nn::Tensor> runs(starts.size() - 1);
  if (runs.empty()) return nn::Tensor({0, data.labels.size()});
  parallel_job(runs.size(), [&](std::size_t n) {
    runs[n] = score_run(model, data, starts[n], starts[n + 1] - starts[n], skip);
  });

  const bool binary = runs[0].columns() == 1 && data.labels.size() == 2;
  nn::Tensor scores({data.size(), binary ? 2 : runs[0].columns()});
  float* next = scores.data();
  for (const nn::Tensor& run : runs) {
    for (const float value : run) {
      if (binary) *next++ = 1 - value;
      *next++ = value;
    }
  }
  return scores;
}

LazyVector<Verdict> verdicts_of(const Dataset& data, const nn::Tensor& scores, double threshold) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> rows(data.size());  // Source and sample.
  for (std::size_t i = 0; i < data.size(); ++i) rows[i] = {data.samples[i].source, i};
  if (!std::ranges::is_sorted(rows)) std::ranges::stable_sort(rows);
  std::vector<std::pair<std::uint32_t, int>> judged;  // Source and label.
  judged.reserve(data.count_sources());
  nn::Tensor means({judged.capacity(), scores.columns()});
  std::vector<double> sums(scores.columns());
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    double weights = 0;
    for (; end < rows.size() && rows[end].first == rows[begin].first; ++end) {
      const double weight = data.samples[rows[end].second].weight;
      for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += weight * scores(rows[end].second, j);
      weights += weight;
    }
    for (std::size_t j = 0; j < sums.size(); ++j)
      means(judged.size(), j) = static_cast<float>(std::exchange(sums[j], 0) / weights);
    judged.emplace_back(rows[begin].first, data.samples[rows[begin].second].label);
  }
  const std::size_t count = judged.size();
  return {count, [all = std::move(judged), own = std::move(means), threshold](std::size_t i) {
            const std::span<const float> row = own.row(i);
            return Verdict{
                all[i].first, all[i].second, decide(row, threshold), {row.begin(), row.end()}};
          }};
}

Evaluation evaluate(const Dataset& data, const nn::Tensor& scores, double threshold) {
  if (data.samples.empty())
    fail("there is nothing to test on: each label needs at least two files or groups of files");
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (std::isnan(scores[i]))
      fail(data.sources.at(data.samples.at(i / scores.columns()).source).path,
           ": the model's output is NaN");
  }
  if (task_of(data.features) != Task::classes) return evaluate_files(data, scores, threshold);
  return data.labels.empty() ? evaluate_targets(data, scores)
                             : evaluate_classes(data, scores, threshold);
}

Evaluation evaluate(const nn::Predictor& model, const Dataset& data) {
  const auto* network = dynamic_cast<const nn::Model*>(&model);
  const Json* known = network != nullptr ? network->info.find("labels") : nullptr;
  if (known != nullptr && known->dump() != Json::array(data.labels).dump())
    fail("the model has the labels ", known->dump(), ", but the data has ",
         Json::array(data.labels).dump());
  Evaluation result = evaluate(data, score(model, data));
  constexpr std::size_t few = 30;
  if (const std::size_t tested = result.confusion.total(); tested > 0 && tested < few) {
    const auto [low, high] = wilson_interval(result.confusion.accuracy(), tested);
    result.text += cat("with so few, the true accuracy may be anywhere from ", fixed(low, 2),
                       " to ", fixed(high, 2), '\n');
  }
  if (data.unread > 0)
    result.text += cat("left out ", counted(data.unread, "file"), " that could not be read\n");
  return result;
}

}  // namespace neuma::train
