#include <neuma/base/error.h>
#include <neuma/base/ranking.h>
#include <neuma/base/ratio.h>
#include <neuma/train/task.h>

#include <algorithm>

namespace neuma::train {
namespace {

/// How well one column of scores finds the samples with a tag.
struct Detection {
  double positives = 0, negatives = 0;
  double auc = 0, average_precision = 0, precision = 0, recall = 0;

  Detection(const Dataset& data, const nn::Tensor& scores, std::size_t tag, double threshold) {
    std::vector<double> column(data.size());
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = scores(i, tag);
    const std::vector<std::size_t> order = largest_first(column, column.size());
    double found = 0;
    // The threshold falls past all equal scores at once.
    for (std::size_t begin = 0, end = 0; begin < order.size(); begin = end) {
      double right = 0, wrong = 0;
      for (; end < order.size() && column[order[end]] == column[order[begin]]; ++end)
        ++(data.samples[order[end]].y[tag] > 0 ? right : wrong);
      auc += wrong * (positives + right / 2);
      positives += right;
      negatives += wrong;
      average_precision += right * positives / (positives + negatives);
      if (column[order[begin]] <= threshold) continue;
      found = positives;
      precision = positives / (positives + negatives);
    }
    auc = ratio(auc, positives * negatives);
    average_precision = ratio(average_precision, positives);
    recall = ratio(found, positives);
  }

  double f1() const { return ratio(2 * precision * recall, precision + recall); }
};

}  // namespace

Task task_of(const Json& features) {
  const Json* task = features.type() == Json::Type::object ? features.find("learns") : nullptr;
  if (task == nullptr) return Task::classes;
  return task->string() == "tags" ? Task::tags : Task::numbers;
}

void record_task(Json& features, Task task, std::span<const std::string> targets) {
  features.set("learns", task == Task::tags ? "tags" : "numbers");
  features.set("targets", Json::array(targets));
}

std::vector<std::string> output_names(const Dataset& data) {
  return task_of(data.features) == Task::classes ? data.labels : data.features["targets"].strings();
}

nn::Tensor targets_of(const Dataset& data) {
  nn::Tensor y({data.size(), output_names(data).size()});
  for (std::size_t i = 0; i < data.size(); ++i)
    std::ranges::copy(data.samples[i].y, y.row(i).begin());
  return y;
}

std::vector<std::string> tags_of(std::span<const float> scores,
                                 std::span<const std::string> names) {
  std::vector<std::string> tags;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (scores[i] > tag_threshold) tags.push_back(names[i]);
  }
  return tags;
}

BySource::BySource(const Dataset& samples, const nn::Tensor& their_scores) {
  std::vector<std::size_t> any_sample(samples.sources.size()), chosen;
  for (std::size_t i = 0; i < samples.size(); ++i) any_sample[samples.samples[i].source] = i;
  std::vector<float> means;
  for (const Verdict& verdict : verdicts_of(samples, their_scores)) {
    chosen.push_back(any_sample[verdict.source]);
    means.insert(means.end(), verdict.scores.begin(), verdict.scores.end());
  }
  data = samples.subset(chosen);
  scores = nn::Tensor({chosen.size(), their_scores.columns()}, means);
}

Evaluation evaluate_tags(const Dataset& data, const nn::Tensor& scores, double threshold) {
  const std::vector<std::string> names = output_names(data);
  if (scores.columns() != names.size())
    fail("the model has ", counted(scores.columns(), "output"), " for ",
         counted(names.size(), "tag"));
  std::size_t width = 3;
  for (const std::string& name : names) width = std::max(width, width_of(printable(name)));
  std::string text = cat(pad_right("tag", width), "  files  precision  recall     F1    AUC\n");
  Json tags = Json::object();
  double scored = 0, auc = 0, average_precision = 0, f1 = 0;
  for (std::size_t tag = 0; tag < names.size(); ++tag) {
    const Detection own(data, scores, tag, threshold);
    text += pad_right(printable(names[tag]), width) + pad_left(cat(own.positives), 7);
    if (own.positives == 0 || own.negatives == 0) {
      text += cat("  not scored: ", own.positives == 0 ? "no" : "every", " tested file has it\n");
      continue;
    }
    ++scored;
    auc += own.auc;
    average_precision += own.average_precision;
    f1 += own.f1();
    text += cat(pad_left(fixed(own.precision, 3), 11), pad_left(fixed(own.recall, 3), 8),
                pad_left(fixed(own.f1(), 3), 7), pad_left(fixed(own.auc, 3), 7), '\n');
    tags.set(names[tag], Json::object({{"precision", own.precision},
                                       {"recall", own.recall},
                                       {"f1", own.f1()},
                                       {"auc", own.auc},
                                       {"average_precision", own.average_precision},
                                       {"support", own.positives}}));
  }
  Json figures = Json::object();
  if (scored > 0) {
    figures = Json::object({{"auc", auc / scored},
                            {"average_precision", average_precision / scored},
                            {"macro_f1", f1 / scored}});
    text += cat("\nAUC ", fixed(auc / scored, 3), ", average precision ",
                fixed(average_precision / scored, 3), ", macro-F1 ", fixed(f1 / scored, 3), ", of ",
                data.size(), " tested\n");
  }
  figures.set("tested", data.size());
  figures.set("tags", std::move(tags));
  return {figures, text};
}

}  // namespace neuma::train
