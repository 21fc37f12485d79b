// An explanation for people: as text, and as a page.
#include <neuma/base/ranking.h>
#include <neuma/base/text.h>
#include <neuma/tasks/explain/explanation.h>
#include <neuma/train/report/charts.h>

#include <algorithm>
#include <cmath>

namespace neuma::explain {
namespace {

using train::short_number;

constexpr std::size_t most_lines = 30, most_bars = 26, most_swarms = 12, most_outputs = 12;

std::string amount(const Explanation& e, double value) {
  return e.regression ? short_number(value) : fixed(value, 4);
}

std::string with_sign(const Explanation& e, double value) {
  return cat(value > 0 ? "+" : "", amount(e, value));
}

std::string fall_title(const Explanation& e) {
  return !e.regression ? "fall in accuracy" : e.unit == "value" ? "fall in R²" : "fall in AUC";
}

/// The first row is the header.
train::TextRows importance_rows(const Explanation& e) {
  train::TextRows rows = {{"feature", "mean |SHAP|"}};
  if (!e.gini.empty()) rows[0].emplace_back("Gini");
  if (!e.permutation.empty()) rows[0].emplace_back("permutation");
  const std::vector<float> sizes = e.mean_sizes();
  for (const std::size_t j : largest_first(sizes, most_lines)) {
    rows.push_back({e.features[j], amount(e, sizes[j])});
    if (!e.gini.empty()) rows.back().push_back(fixed(e.gini[j], 4));
    if (!e.permutation.empty()) rows.back().push_back(fixed(e.permutation[j], 4));
  }
  return rows;
}

/// From the base to the only file's score, in the largest steps first.
train::TextRows reason_rows(const Explanation& e, std::size_t output) {
  train::TextRows rows = {{"feature", "value", "SHAP"},
                          {"base", "", amount(e, e.shap.base[output])}};
  double rest = e.scores[output] - e.shap.base[output];
  for (const std::size_t j : largest_first(e.mean_sizes(output), most_lines)) {
    rows.push_back(
        {e.features[j], short_number(e.inputs[j]), with_sign(e, e.shap_of(0, output)[j])});
    rest -= e.shap_of(0, output)[j];
  }
  if (e.features.size() > most_lines) {
    rows.push_back({counted(e.features.size() - most_lines, "other"), "", with_sign(e, rest)});
  }
  rows.push_back({"sum", "", amount(e, e.scores[output])});
  for (auto& row : rows) {
    if (e.grouped) row.erase(row.begin() + 1);
  }
  return rows;
}

std::string aligned(const train::TextRows& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t c = 0; c < row.size(); ++c)
      widths[c] = std::max(widths[c], width_of(printable(row[c])));
  }
  std::string text;
  for (const auto& row : rows) {
    text += pad_right(printable(row[0]), widths[0]);
    for (std::size_t c = 1; c < row.size(); ++c) text += pad_left(row[c], widths[c] + 2);
    text += '\n';
  }
  return text;
}

std::string summary(const Explanation& e) {
  const std::string method =
      cat("SHAP values in ", e.unit == "value" ? "the target's unit" : e.unit, ", ", e.method, '.');
  if (e.files.size() > 1)
    return cat(e.files.size(), " inputs, ", counted(e.features.size(), "feature"), ". ", method);
  const std::size_t top = nn::argmax(e.scores);
  return cat(e.files[0], ": ", e.outputs[top], ". ", method);
}

/// A line for each file whose answer is missing or in doubt.
std::vector<std::string> doubts(const Explanation& e) {
  std::vector<std::string> lines;
  for (const std::string& file : e.without_evidence)
    lines.push_back(file + ": no label, too little evidence, so there is nothing to explain.");
  for (std::size_t file = 0; file < e.files.size(); ++file) {
    if (e.unfamiliar[file] == Json(true))
      lines.push_back(e.files[file] + ": unfamiliar, unlike the model's training data.");
  }
  constexpr std::size_t most = 10;
  if (lines.size() > most) {
    lines[most] = cat("Also unfamiliar: ", counted(lines.size() - most, "other file"), '.');
    lines.resize(most + 1);
  }
  return lines;
}

train::Figure ranking(const Explanation& e, std::string title, std::string measure,
                      const std::vector<float>& values, std::size_t count) {
  std::vector<std::string> names;
  train::Group bars;
  for (const std::size_t j : largest_first(values, count)) {
    names.push_back(e.features[j]);
    bars.values.push_back(values[j]);
  }
  return train::horizontal_bar_chart({std::move(title), {std::move(measure)}, {"feature"}}, names,
                                     {bars});
}

train::Figure beeswarm(const Explanation& e, std::size_t output) {
  std::vector<train::Swarm> swarms;
  for (const std::size_t j : largest_first(e.mean_sizes(output), most_swarms)) {
    train::Swarm& swarm = swarms.emplace_back(train::Swarm{e.features[j]});
    for (std::size_t file = 0; file < e.files.size(); ++file) {
      swarm.values.push_back(e.shap_of(file, output)[j]);
      if (!e.grouped) swarm.shades.push_back(e.inputs(file, j));
    }
  }
  return train::beeswarm_chart(
      {cat(e.outputs[output], ": every input"), {cat("SHAP value (", e.unit, ')')}, {"feature"}},
      swarms, e.grouped ? "" : "feature value");
}

train::Figure reasons(const Explanation& e, std::size_t output) {
  std::vector<std::string> names;
  train::Group bars;
  for (const std::size_t j : largest_first(e.mean_sizes(output), most_swarms)) {
    names.push_back(e.grouped ? e.features[j]
                              : cat(e.features[j], " = ", short_number(e.inputs[j])));
    bars.values.push_back(e.shap_of(0, output)[j]);
  }
  const std::string title = cat(e.outputs[output], ": from ", amount(e, e.shap.base[output]),
                                " to ", amount(e, e.scores[output]));
  return train::horizontal_bar_chart({title, {cat("SHAP value (", e.unit, ')')}, {"feature"}},
                                     names, {bars});
}

void add_importances(train::Page& page, const Explanation& e, const std::string& mean_title) {
  page.heading("Importance");
  page.add(ranking(e, "SHAP", mean_title, e.mean_sizes(), most_bars),
           "How far a feature moves the answer, either way.");
  if (!e.gini.empty()) {
    page.add(ranking(e, "Gini importance", "share of the splits' gain", e.gini, most_bars),
             "Measured in training. It favours features with many distinct values.");
  }
  if (!e.permutation.empty()) {
    page.add(ranking(e, "Permutation importance", fall_title(e), e.permutation, most_bars),
             "What is lost when one feature is shuffled among these inputs.");
  }
}

}  // namespace

std::string text_of(const Explanation& e) {
  std::string text = e.files.empty() ? "" : printable(summary(e)) + '\n';
  for (const std::string& line : doubts(e)) text += printable(line) + '\n';
  if (e.files.empty()) return text;
  if (e.files.size() == 1) return text + aligned(reason_rows(e, nn::argmax(e.scores)));
  if (!e.permutation.empty())
    text += cat("Permutation: the ", fall_title(e), " when the feature is shuffled.\n");
  return text + aligned(importance_rows(e));
}

train::Page page_of(const Explanation& e) {
  train::Page page("What the model leans on");
  if (!e.files.empty()) page.paragraph(summary(e));
  for (const std::string& line : doubts(e)) page.paragraph(line);
  if (e.files.empty()) return page;
  std::vector<float> totals(e.outputs.size());
  for (std::size_t i = 0; i < e.scores.size(); ++i) totals[i % totals.size()] += e.scores[i];
  const std::string mean_title = cat("mean |SHAP value| (", e.unit, ')');
  if (e.files.size() > 1) add_importances(page, e, mean_title);

  page.heading(e.files.size() > 1 ? "For and against" : "Reasons");
  page.paragraph("A feature to the right of zero raises the score, and one to the left lowers it.");
  if (totals.size() > most_outputs)
    page.paragraph(cat("The ", most_outputs, " highest scores of ", totals.size(), " are shown."));
  for (const std::size_t output : largest_first(totals, most_outputs)) {
    if (e.files.size() == 1) {
      page.add(reasons(e, output));
      continue;
    }
    page.add(ranking(e, cat(e.outputs[output], ": on average"), mean_title, e.mean_sizes(output),
                     most_swarms));
    page.add(beeswarm(e, output));
  }
  return page;
}

}  // namespace neuma::explain
