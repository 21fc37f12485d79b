#include <neuma/base/text.h>
#include <neuma/tasks/grid_search.h>
#include <neuma/tasks/score_tables.h>
#include <neuma/tasks/uncertainty.h>

#include <algorithm>
#include <cmath>

namespace neuma {

TextTable fold_table(const train::Evaluation& evaluation) {
  const std::string headline = headline_figure(evaluation);
  const Json* intervals = evaluation.figures.find("interval");
  const std::span<const Json> folds = evaluation.figures["folds"].items();
  std::vector<std::string> figures;
  for (const Json::Member& figure : evaluation.figures.members()) {
    if (figure.key == headline || (intervals != nullptr && intervals->find(figure.key) != nullptr))
      figures.push_back(figure.key);
  }
  TextTable rows = {{"fold", "tested"}};
  rows[0].insert(rows[0].end(), figures.begin(), figures.end());
  if (folds[0].find("chosen") != nullptr) rows[0].emplace_back("chosen");
  for (const Json& fold : folds) {
    rows.push_back({fold["fold"].string(), cat(fold["tested"].count())});
    for (const std::string& name : figures)
      rows.back().push_back(fold.find(name) != nullptr ? figure_text(fold[name].number()) : "-");
    if (const Json* chosen = fold.find("chosen")) rows.back().push_back(settings_text(*chosen));
  }
  return rows;
}

TextTable search_table(const Json& search) {
  TextTable rows = {{"settings", "validation " + search["figure"].string(), ""}};
  for (const Json& candidate : search["candidates"].items()) {
    rows.push_back({settings_text(candidate["settings"]), figure_text(candidate["score"].number()),
                    candidate["settings"] == search["chosen"] ? "chosen" : ""});
  }
  return rows;
}

std::string aligned(const TextTable& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t c = 0; c < widths.size(); ++c)
      widths[c] = std::max(widths[c], width_of(printable(row[c])));
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    text += pad_right(printable(row[0]), widths[0]);
    for (std::size_t c = 1; c < widths.size(); ++c)
      text += pad_left(printable(row[c]), widths[c] + 2);
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string figure_text(double value) {
  const double size = std::abs(value);
  return fixed(value, size >= 0.01 || size < 1e-9 ? 3 : size >= 1e-3 ? 4 : size >= 1e-5 ? 6 : 10);
}

std::string interval_text(const Json& ends) {
  return cat(figure_text(ends.items()[0].number()), " to ", figure_text(ends.items()[1].number()));
}

std::string settings_text(const Json& settings) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : settings.members())
    parts.push_back(cat(name, '=', as_typed(value)));
  return join(parts, "; ");
}

}  // namespace neuma
