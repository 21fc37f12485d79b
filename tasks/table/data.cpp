#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/tasks/table/data.h>
#include <neuma/tasks/table/learn.h>
#include <neuma/tasks/table/targets.h>

#include <algorithm>

namespace neuma::table {
namespace {

using Rows = std::vector<std::size_t>;

/// Row numbers and folds say where a row stands, which in a sorted table gives its label away.
bool is_bookkeeping(std::string_view name) {
  const std::string word = lower(name);
  return word.empty() || word == "id" || word == "index" || word == "unnamed: 0" || word == "fold";
}

bool is_one_text_throughout(const Sheet& sheet, std::size_t column) {
  const std::string first = sheet.text(0, column), word = lower(first);
  if (first.empty() || word == "true" || word == "false" || sheet.try_number(0, column))
    return false;
  for (std::size_t row = 1; row < sheet.rows(); ++row) {
    if (sheet.text(row, column) != first) return false;
  }
  return true;
}

/// Those of --columns, or else all that have no other use.
std::vector<std::string> choose_inputs(const Sheet& sheet, const Targets& targets, const Run& run) {
  const std::vector<std::string>& names = sheet.columns();
  std::vector<char> unwanted(names.size());
  for (const char* flag : {"ignore", "group-by"}) {
    for (const std::string& name : run.settings.list(flag)) unwanted[sheet.column(name)] = true;
  }
  std::vector<std::string> inputs, left_out;
  for (const std::string& name : run.settings.list("columns")) {
    const std::size_t column = sheet.column(name);
    if (targets.holds(column))
      fail(sheet.path(), ": '", name, "' is a target, so it cannot be an input");
    if (!unwanted[column]) inputs.push_back(names[column]);
  }
  const bool takes_all = run.settings.list("columns").empty();
  const std::optional<std::size_t> file = sheet.find("file");
  for (std::size_t column = 0; takes_all && column < names.size(); ++column) {
    if (unwanted[column] || targets.holds(column) || column == file) continue;
    if (names[column].empty() && column > 0)
      fail(sheet.place(0, column), ": this column has no name");
    if (is_bookkeeping(names[column]) || is_one_text_throughout(sheet, column)) {
      left_out.push_back(names[column].empty() ? "the unnamed first column" : names[column]);
    } else {
      inputs.push_back(names[column]);
    }
  }
  if (!left_out.empty()) run.monitor->note("not used as input: " + join(left_out, ", "));
  if (inputs.empty()) fail(sheet.path(), ": no column is left to learn from");
  return inputs;
}

/// A column that starts and ends with words is more likely one too many than a slip.
void check_first_row(const Sheet& sheet, std::size_t row, const std::vector<std::string>& inputs) {
  for (const std::string& name : inputs) {
    const std::size_t column = sheet.column(name);
    if (sheet.try_number(sheet.rows() - 1, column)) continue;
    try {
      sheet.number(row, column);
    } catch (const Error& error) {
      fail(error.what(), "; --ignore \"", printable(name), "\" leaves this column out");
    }
  }
}

Json choose_features(const Sheet& sheet, const Targets& targets, const Run& run) {
  const std::vector<std::string> inputs = choose_inputs(sheet, targets, run);
  check_first_row(sheet, targets.rows()[0], inputs);
  return Json::object({{"inputs", Json::array(inputs)},
                       {"targets", Json::array(targets.names())},
                       {"array_columns", sheet.is_array() ? sheet.columns().size() : 0},
                       {"steps", sheet.steps()},
                       {"flat", sheet.steps() == 1 || run.settings.text("layers").empty()}});
}

bool has_classes(const Targets& targets, const train::Dataset& data, const Run& run) {
  const std::string task = run.settings.text("task");
  if (task != "auto") return task == "classify";
  const bool classes = targets.look_like_classes(
      run.settings.list("classes").empty() ? outputs_of_layers(data.shape, run.settings) : 2);
  if (classes) targets.refuse_misspellings();
  return classes;
}

/// Labels the samples, and leaves out those of other classes than the request's or its model's.
void add_labels(train::Dataset& data, const Targets& targets, const Rows& rows,
                const DataRequest& request, train::Monitor& monitor) {
  const std::vector<std::string> present = targets.labels(rows);
  const std::vector<std::string> picked =
      at_place(request.path, [&] { return train::pick_labels(present, request.classes); });
  data.labels = request.model != nullptr ? request.model->info["labels"].strings() : picked;
  if (data.labels.size() > most_labels) {
    fail(request.path, ": ", data.labels.size(), " classes are past the limit of ", most_labels,
         "; to predict a number, give --task regress");
  }
  std::vector<int> numbers(picked.size(), train::no_label);
  std::vector<std::string> unknown;
  for (std::size_t i = 0; i < picked.size(); ++i) {
    const std::size_t number = train::find_label(data.labels, picked[i]);
    if (number == data.labels.size()) unknown.push_back(picked[i]);
    if (number < data.labels.size()) numbers[i] = number;
  }
  if (unknown.size() == picked.size()) {
    fail(request.path, ": it has none of the model's labels, ", join(data.labels, ", "));
  }
  if (!unknown.empty())
    monitor.note("left out labels that the model does not know: " + join(unknown, ", "));
  if (data.labels.size() < 2) {
    fail(request.path, ": there is only one label, \"", data.labels[0],
         "\", and training needs two");
  }
  for (train::Sample& sample : data.samples) {
    const std::string label = targets.label(rows[sample.source]);
    const auto found = std::lower_bound(picked.begin(), picked.end(), label, label_before);
    if (found != picked.end() && *found == label) sample.label = numbers[found - picked.begin()];
  }
  std::erase_if(data.samples, [](const train::Sample& s) { return s.label == train::no_label; });
}

void add_values(train::Dataset& data, const Targets& targets, const Rows& rows) {
  const std::span<const float> values = data.keep(targets.values(rows));
  const std::size_t width = values.size() / rows.size();
  for (train::Sample& sample : data.samples)
    sample.y = values.subspan(sample.source * width, width);
}

/// Pairs of sources whose keys hash alike: enough to join each set of equals.
std::vector<std::pair<std::size_t, std::size_t>> equal_pairs(
    const train::Dataset& data, FunctionRef<std::uint64_t(const train::Sample&)> hash_of) {
  std::vector<std::pair<std::size_t, std::size_t>> keyed, pairs;
  for (const train::Sample& sample : data.samples)
    keyed.emplace_back(hash_of(sample), sample.source);
  std::sort(keyed.begin(), keyed.end());
  for (std::size_t i = 1; i < keyed.size(); ++i) {
    if (keyed[i].first == keyed[i - 1].first)
      pairs.emplace_back(keyed[i - 1].second, keyed[i].second);
  }
  return pairs;
}

/// Rows of one file, of one value of --group-by, and copies of a row stay on one side of a split.
void group_rows(train::Dataset& data, const Sheet& sheet, const Rows& rows, const Run& run) {
  std::vector<std::string> names = run.settings.list("group-by");
  if (sheet.has_names()) names.emplace_back("file");
  for (const std::string& name : names) {
    const std::size_t column = sheet.column(name);
    const auto hash_of = [&](const train::Sample& sample) {
      const std::string text = sheet.text(rows[sample.source], column);
      if (text.empty()) fail(sheet.place(rows[sample.source], column), ": the cell is empty");
      return hash(text);
    };
    for (const auto& [a, b] : equal_pairs(data, hash_of)) data.join(a, b);
  }
  const auto copies = equal_pairs(data, [](const train::Sample& s) { return hash(bytes_of(s.x)); });
  // Where inputs take few values, as in a truth table, equal rows are no accident and no leak.
  const std::size_t distinct = data.size() - copies.size();
  if (copies.empty() || distinct < 32 || distinct * 10 < data.size()) return;
  for (const auto& [a, b] : copies) data.join(a, b);
  if (run.settings.text("split") == "grouped" && !exists(run.settings.text("folds"))) {
    run.monitor->note(cat(counted(copies.size(), "row"),
                          " with the inputs of another: copies stay on one side of a split"));
  }
}

/// Leaves out the rows that the request does not want, and gives the others' names in its spelling.
std::vector<std::string> keep_wanted(Rows& rows, const Sheet& sheet, const DataRequest& request) {
  if (!sheet.has_names())
    fail(sheet.path(), ": a table of folds needs a column 'file' here too; or give --folds 5");
  std::vector<std::string> names;
  std::erase_if(rows, [&](std::size_t row) {
    std::string name =
        fitting_name(sheet.name(row), [&](std::string_view n) { return request.wants(n); });
    if (name.empty()) return true;
    names.push_back(std::move(name));
    return false;
  });
  if (rows.empty()) fail(sheet.path(), ": none of its files is in the table of folds");
  return names;
}

/// All but the columns that name or label a row.
Rows columns_in_order(const Sheet& sheet, const Json& features) {
  Rows columns;
  const std::vector<std::string> targets = features["targets"].strings();
  for (std::size_t column = 0; column < sheet.columns().size(); ++column) {
    const std::string name = lower(sheet.columns()[column]);
    if (!sheet.is_array() && parse_number(name) && name != cat(columns.size()))
      fail(sheet.path(), ": the first row must name the columns, but it holds the number ", name);
    const bool is_target = std::count(targets.begin(), targets.end(), name) > 0;
    if (!is_bookkeeping(name) && name != "file" && name != "label" && !is_target)
      columns.push_back(column);
  }
  return columns;
}

/// An array holds just the inputs, in order, or is laid out like the array that was trained on. An
/// imported network may know no names, and may take any number of steps, written as 0.
Rows match_columns(const Sheet& sheet, const Json& features) {
  const std::vector<std::string> names = features["inputs"].strings();
  const std::size_t steps = features["steps"].count();
  const Json* in_order = features.find("in_order");
  const bool by_name =
      (in_order == nullptr || !in_order->boolean()) &&
      (!sheet.is_array() || sheet.columns().size() == features["array_columns"].count());
  Rows columns = by_name ? Rows() : columns_in_order(sheet, features);
  // A sequence of one channel, such as symbols, may lie along a row.
  const bool along_rows = names.size() == 1 && !sheet.has_steps() &&
                          (steps == 0 ? by_name || !columns.empty() : steps == columns.size());
  if (!along_rows && ((steps == 0 ? !sheet.has_steps() : sheet.steps() != steps) ||
                      (!by_name && columns.size() != names.size()))) {
    fail(sheet.path(), ": expected samples of ",
         nn::Shape{steps > 0 ? steps : nn::any_length, names.size()}.text(),
         " (steps, columns), found ",
         nn::Shape{sheet.steps(), by_name ? names.size() : columns.size()}.text(),
         steps == 0 && !sheet.has_steps() ? "; sequences come as a .npy array of three dimensions"
                                          : "");
  }
  for (std::size_t n = 0; by_name && n < names.size(); ++n)
    columns.push_back(sheet.column(names[n]));
  return columns;
}

}  // namespace

nn::Shape shape_of(const Json& features) {
  const std::size_t steps = features["steps"].count(1 << 30),
                    inputs = features["inputs"].items().size();
  if (steps == 0) return {nn::any_length, inputs};
  return features["flat"].boolean() ? nn::Shape{steps * inputs} : nn::Shape{steps, inputs};
}

train::Dataset inputs_of(const Sheet& sheet, std::span<const std::size_t> rows,
                         const Json& features) {
  const Rows columns = match_columns(sheet, features);
  train::Dataset data;
  data.features = features;
  data.shape = shape_of(features);
  if (data.shape.back() == columns.size()) data.columns = features["inputs"].strings();
  const std::size_t width = sheet.steps() * columns.size();
  const std::span<const float> values = data.keep(sheet.numbers(rows, columns));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    data.samples.push_back({.x = values.subspan(i * width, width),
                            .source = data.add_source(sheet.path(), sheet.name(rows[i]))});
  }
  return data;
}

train::Dataset load(const DataRequest& request, const Run& run) {
  const nn::ModelFile* model = request.model;
  const Sheet sheet(request.path);
  const bool labels_go_by_order = !sheet.has_names() && !run.settings.text("labels").empty();
  if (labels_go_by_order && !run.settings.text("test").empty()) {
    fail("--labels gives the targets of one file only: train, then use eval with the test's own");
  }
  const Targets targets(sheet, run.settings.text("labels"),
                        model != nullptr ? model->info["features"]["targets"].strings()
                                         : run.settings.list("target"));
  Rows rows = targets.rows();
  const std::vector<std::string> names =
      request.names != nullptr ? keep_wanted(rows, sheet, request) : std::vector<std::string>();
  if (rows.size() < sheet.rows()) {
    run.monitor->note(cat("left out ", counted(sheet.rows() - rows.size(), "row"),
                          " not in the table of labels or folds"));
  }
  train::Dataset data =
      inputs_of(sheet, rows,
                model != nullptr ? model->info["features"] : choose_features(sheet, targets, run));
  for (std::size_t i = 0; i < names.size(); ++i) data.sources[i].name = names[i];

  if (model != nullptr ? !model->info["labels"].items().empty() : has_classes(targets, data, run)) {
    add_labels(data, targets, rows, request, *run.monitor);
  } else {
    if (!request.classes.empty()) fail("--classes does not apply, because the target is a number");
    add_values(data, targets, rows);
  }
  if (model == nullptr) group_rows(data, sheet, rows, run);
  return data;
}

}  // namespace neuma::table
