#include <neuma/base/accents.h>
#include <neuma/base/error.h>
#include <neuma/base/table.h>
#include <neuma/train/predictions.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace neuma::train {
namespace {

bool has_one_answer(const Predictions& all) { return all.task != Task::tags && all.width() == 1; }

std::vector<std::string> column_names(const Predictions& all) {
  std::vector<std::string> names = {"file", "group", "fold"};
  for (std::size_t k = 0; k < all.width(); ++k) {
    const std::string ending = has_one_answer(all) ? "" : '_' + all.outputs[k];
    names.insert(names.end(), {"truth" + ending, "prediction" + ending});
  }
  for (std::size_t k = 0; k < all.outputs.size() && !all.scores.empty(); ++k)
    names.push_back("score_" + all.outputs[k]);
  return names;
}

/// Calls `add` with a text or a number for each cell of a row. NaN stands for an empty one.
template <class Add>
void for_each_cell(const Predictions& all, std::size_t row, const Add& add) {
  const Predictions::Case own = all.cases[row];
  for (const std::string* text : {&own.file, &own.group, &own.fold}) add(*text);
  for (std::size_t i = row * all.width(); i < (row + 1) * all.width(); ++i) {
    for (const double value : {all.truths[i], all.answers[i]}) {
      if (all.task != Task::classes) {
        all.has_doubles ? add(value) : add(static_cast<float>(value));
      } else {
        value == no_label ? add(NAN) : add(all.outputs[static_cast<std::size_t>(value)]);
      }
    }
  }
  if (all.scores.empty()) return;
  for (const float score : all.scores[row]) add(score);
}

/// Of one answer.
struct AnswerColumns {
  std::size_t truth, prediction;
  std::optional<std::size_t> score;
};

/// Unlike `Table::find`, it tells the tag "hip-hop" from "hip hop".
std::optional<std::size_t> column_for(const Table& table, std::string_view start,
                                      std::string_view output) {
  const auto found = std::ranges::find(table.columns(), cat(start, output));
  if (found != table.columns().end()) return found - table.columns().begin();
  return table.find(cat(start, output));
}

std::vector<AnswerColumns> find_answers(const Table& table, std::vector<std::string>& outputs) {
  constexpr std::string_view start = "truth_";
  if (const auto truth = table.find("truth")) return {{*truth, table.column("prediction")}};
  for (const std::string& name : table.columns()) {
    if (lower(name).starts_with(start)) outputs.push_back(name.substr(start.size()));
  }
  if (outputs.empty()) {
    fail(table.name(),
         ": no column is called truth, so this is not a table that `predictions` wrote");
  }
  std::ranges::sort(outputs);
  std::vector<AnswerColumns> found;
  for (const std::string& output : outputs) {
    const auto prediction = column_for(table, "prediction_", output);
    found.push_back({column_for(table, start, output).value_or(0),
                     prediction ? *prediction : table.column("prediction_" + output),
                     column_for(table, "score_", output)});
  }
  return found;
}

constexpr std::string_view score_start = "score_";

bool is_score(const std::string& name) { return lower(name).starts_with(score_start); }

/// Labels may be numbers too, but a model of numbers has no scores, and hardly gives whole ones.
bool holds_classes(const Table& table, const AnswerColumns& columns) {
  if (std::ranges::any_of(table.columns(), is_score)) return true;
  std::size_t words = 0, whole = 0;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view truth = table.cell(row, columns.truth);
    words += !table.try_number(row, columns.truth) &&
             truth.find_first_not_of("0123456789+-.,' \u00A0\u202F") != std::string_view::npos;
    whole += table.cell(row, columns.prediction).empty() ||
             std::fmod(table.try_number(row, columns.prediction).value_or(NAN), 1) == 0;
  }
  return 2 * words > table.rows() || whole == table.rows();
}

void read_classes(const Table& table, const AnswerColumns& columns, Predictions& all) {
  // A spreadsheet turns true into TRUE and 07 into 7, and a data frame 7 into 7.0. So a text that
  // no column of scores has is the first label that it is like.
  std::unordered_map<std::string, double> numbers = {{"", no_label}}, alike;
  const auto number_of = [&](const std::string& text, std::optional<double> value, bool is_label) {
    if (const auto found = numbers.find(text); found != numbers.end()) return found->second;
    const double next = all.outputs.size();
    const double like = alike.try_emplace(value ? cat(*value) : lower(text), next).first->second;
    if (is_label || like == next) all.outputs.push_back(text);
    return numbers[text] = is_label ? next : like;
  };
  for (const std::string& name : table.columns()) {
    if (!is_score(name)) continue;
    const std::string label = composed(name.substr(score_start.size()));
    number_of(label, parse_number(label), true);
  }
  const auto number_in = [&](std::size_t row, std::size_t column) {
    return number_of(composed(table.cell(row, column)), table.try_number(row, column), false);
  };
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (all.truths.emplace_back(number_in(row, columns.truth)) == no_label)
      fail(table.place(row, columns.truth), ": the true label is missing");
    all.answers.push_back(number_in(row, columns.prediction));
  }
}

void read_values(const Table& table, std::span<const AnswerColumns> answers, Predictions& all) {
  const auto value_in = [&](std::size_t row, std::size_t column) {
    const double value = table.number(row, column);
    if (all.task == Task::tags && value != 0 && value != 1)
      fail(table.place(row, column), ": expected 0 or 1 for a tag, found ", value);
    return value;
  };
  for (std::size_t row = 0; row < table.rows(); ++row) {
    std::vector<float> scores;
    for (const AnswerColumns& columns : answers) {
      all.truths.push_back(value_in(row, columns.truth));
      all.answers.push_back(value_in(row, columns.prediction));
      if (all.task == Task::tags)
        scores.push_back(static_cast<float>(table.number(row, columns.score.value_or(0))));
    }
    if (all.task == Task::tags) all.scores.push_back(std::move(scores));
  }
}

void read_cases(const Table& table, Predictions& all) {
  const auto name = table.find("file") ? std::nullopt : table.find("name");
  const std::size_t file = name ? *name : table.column("file");
  const auto group = table.find("group"), fold = table.find("fold");
  std::unordered_map<std::string, std::size_t> firsts;
  std::vector<std::size_t> groups;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    Predictions::Case own{composed(table.text(row, file)),
                          group ? composed(table.cell(row, *group)) : "",
                          std::string(fold ? table.cell(row, *fold) : "")};
    std::ranges::replace(own.file, '\\', '/');
    if (own.file.starts_with("./")) own.file.erase(0, 2);
    const std::string key = own.group.empty() ? '\n' + own.file : own.group;
    groups.push_back(firsts.try_emplace(key, row).first->second);
    all.cases.push_back(std::move(own));
  }
  all.groups = renumbered(groups);
}

}  // namespace

std::vector<std::uint32_t> renumbered(std::span<const std::size_t> keys) {
  std::vector<std::uint32_t> places(keys.empty() ? 0 : std::ranges::max(keys) + 1), numbers;
  numbers.reserve(keys.size());
  std::uint32_t count = 0;
  for (const std::size_t key : keys) {
    if (places[key] == 0) places[key] = ++count;
    numbers.push_back(places[key] - 1);
  }
  return numbers;
}

Json Predictions::columns() const {
  const std::vector<std::string> names = column_names(*this);
  std::vector<Json> cells(names.size(), Json::array());
  for (std::size_t row = 0; row < size(); ++row) {
    std::size_t column = 0;
    for_each_cell(*this, row, [&](const auto& cell) { cells[column++].push(cell); });
  }
  Json table = Json::object();
  for (std::size_t column = 0; column < names.size(); ++column)
    table.set(names[column], std::move(cells[column]));
  return table;
}

void Predictions::save(const std::string& path) const {
  TableWriter table(path);
  table.row(column_names(*this));
  for (std::size_t row = 0; row < size(); ++row) {
    for_each_cell(*this, row, [&](const auto& cell) { table.add(cell); });
    table.end_row();
  }
  table.finish();
}

Predictions Predictions::read(const std::string& path) {
  const Table table = Table::read(path, {.usual_decimal_mark = '.'});
  Predictions all{.has_doubles = true};
  const std::vector<AnswerColumns> answers = find_answers(table, all.outputs);
  if (table.rows() == 0) fail(path, ": the table has no rows");
  read_cases(table, all);
  if (all.outputs.empty() && holds_classes(table, answers[0])) {
    read_classes(table, answers[0], all);
    return all;
  }
  if (all.outputs.empty()) all.outputs = {"target"};
  const auto has_score = [](const AnswerColumns& columns) { return columns.score.has_value(); };
  all.task = std::ranges::all_of(answers, has_score) ? Task::tags : Task::numbers;
  read_values(table, answers, all);
  return all;
}

}  // namespace neuma::train
