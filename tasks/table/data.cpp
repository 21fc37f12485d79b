#include <neuma/base/files.h>
#include <neuma/tasks/file_table.h>
#include <neuma/tasks/table/data.h>
#include <neuma/tasks/table/encoding.h>
#include <neuma/tasks/table/groups.h>
#include <neuma/tasks/table/inputs.h>
#include <neuma/tasks/table/learn.h>
#include <neuma/tasks/table/targets.h>

#include <cmath>
#include <unordered_map>

namespace neuma::table {
namespace {

/// The rows that are used, and what is to be predicted for them.
struct Task {
  Rows rows;
  Answers answers;
  std::vector<std::string> labels;
  std::vector<Column> targets;
  std::vector<float> values;  // [rows, targets], if there are no labels.
};

std::vector<std::string> names_at(const Sheet& sheet, const Rows& places) {
  std::vector<std::string> names;
  for (const std::size_t place : places) names.push_back(sheet.columns()[place]);
  return names;
}

bool has_classes(const Targets& targets, const Sheet& sheet, const Run& run) {
  const std::string task = run.settings.text("task");
  if (task != "auto") return task == "classify";
  const std::size_t width = std::max<std::size_t>(
      sheet.columns().size() - (run.settings.text("labels").empty() ? 1 : 0), 1);
  const nn::Shape shape = sheet.steps() > 1 ? nn::Shape{sheet.steps(), width} : nn::Shape{width};
  const bool classes = targets.look_like_classes(
      run.settings.list("classes").empty() ? outputs_of_layers(shape, run.settings) : 2);
  if (classes) targets.refuse_misspellings();
  return classes;
}

/// As `train::find_label`; or else the only label that is the same but for its spelling, as 7 is
/// for 7.0.
std::size_t find_class(const std::vector<std::string>& labels, const std::string& name) {
  const std::size_t found = train::find_label(labels, name);
  const auto is_alike = [&](const std::string& label) {
    return parse_number(name) ? parse_number(label) == parse_number(name)
                              : plain_spelling(label) == plain_spelling(name);
  };
  if (found < labels.size() || std::ranges::count_if(labels, is_alike) != 1) return found;
  return std::ranges::find_if(labels, is_alike) - labels.begin();
}

/// Labels the rows, and leaves out those of other classes than the request's or its model's.
void find_labels(Task& task, const Targets& targets, const DataRequest& request,
                 train::Monitor& monitor) {
  const std::vector<std::string>& all = targets.labels();
  std::vector<char> is_present(all.size());
  for (const std::size_t row : task.rows) is_present[targets.label_of(row)] = true;
  std::vector<std::string> present;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (is_present[i]) present.push_back(all[i]);
  }
  std::ranges::sort(present, label_before);
  const std::vector<std::string> picked =
      at_place(request.path, [&] { return train::pick_labels(present, request.classes); });
  task.labels = request.model != nullptr ? request.model->info["labels"].strings() : picked;
  if (task.labels.size() > most_labels) {
    fail(request.path, ": ", task.labels.size(), " classes are past the limit of ", most_labels,
         "; to predict a number, give `task=regress`");
  }
  std::unordered_map<std::string, std::size_t> numbers;
  std::vector<std::string> unknown;
  for (const std::string& label : picked) {
    const std::size_t number = find_class(task.labels, label);
    if (number == task.labels.size()) unknown.push_back(label);
    if (number < task.labels.size()) numbers[label] = number;
  }
  if (numbers.empty())
    fail(request.path, ": it has none of the model's labels, ", join(task.labels, ", "));
  if (!unknown.empty())
    monitor.note("left out labels that the model does not know: " + join(unknown, ", "));
  if (task.labels.size() < 2)
    fail(request.path, ": there is only one label, \"", task.labels[0],
         "\", and training needs two");
  task.answers.classes = task.labels.size();
  std::vector<double> classes;
  classes.reserve(all.size());
  for (const std::string& label : all)
    classes.push_back(numbers.contains(label) ? static_cast<double>(numbers[label]) : -1);
  std::erase_if(task.rows, [&](std::size_t row) { return classes[targets.label_of(row)] < 0; });
  task.answers.values.reserve(task.rows.size());
  for (const std::size_t row : task.rows)
    task.answers.values.push_back(classes[targets.label_of(row)]);
}

void find_answers(Task& task, const Targets& targets, const Sheet& sheet,
                  const DataRequest& request, const Run& run, Problems& problems) {
  const nn::ModelFile* model = request.model;
  if (model != nullptr ? !model->info["labels"].items().empty()
                       : has_classes(targets, sheet, run)) {
    for (const std::string& name : targets.names()) task.targets.push_back({name});
    find_labels(task, targets, request, *run.monitor);
    return;
  }
  if (!request.classes.empty()) fail("`classes` does not apply, because the target is a number");
  task.targets =
      model != nullptr ? load_columns(model->info["features"], "targets") : targets.columns();
  task.values = targets.values(task.rows, task.targets, problems);
  task.answers.values.reserve(task.rows.size());
  for (std::size_t i = 0; i < task.values.size(); i += task.targets.size())
    task.answers.values.push_back(task.values[i]);
}

/// The table of labels for this sheet. One that pairs by order cannot serve two.
std::string labels_for(const DataRequest& request, const Run& run) {
  std::string own = run.settings.text("test-labels");
  if (own.empty() || request.model == nullptr) {
    if (!own.empty() && !run.settings.is_given("test")) fail("`test-labels` goes with `test`");
    return run.settings.text("labels");
  }
  return own;
}

Wishes wishes_of(const Sheet& sheet, const Targets* targets, const Run& run, Problems& problems) {
  const auto places = [&](std::string_view flag) {
    Rows found;
    for (const std::string& name : run.settings.list(flag))
      problems.attempt([&] { found.push_back(sheet.column(name)); });
    return found;
  };
  Wishes wishes{places("columns"), places("ignore"), places("categories"), places("group-by")};
  wishes.finds_sources = wishes.reserved.empty();
  if (const auto folds = column_of_folds(sheet, run.settings)) wishes.reserved.push_back(*folds);
  for (std::size_t place = 0; targets != nullptr && place < sheet.columns().size(); ++place) {
    if (!targets->holds(place)) continue;
    wishes.reserved.push_back(place);
    if (std::ranges::count(wishes.taken, place) > 0)
      problems.add(cat(sheet.path(), ": '", sheet.columns()[place],
                       "' is a target, so it cannot be an input"));
  }
  return wishes;
}

Json features_of(const Sheet& sheet, const Inputs& inputs, std::span<const Column> targets,
                 bool flat) {
  Json features;
  save_columns(inputs.columns, "inputs", features);
  save_columns(targets, "targets", features);
  features.set("array_columns", sheet.has_header() ? 0 : sheet.columns().size());
  features.set("steps", sheet.steps());
  features.set("flat", flat);
  if (sheet.decimal_mark() != '.') features.set("decimal_comma", true);
  if (!inputs.keys.empty()) features.set("keys", Json::array(names_at(sheet, inputs.keys)));
  if (!inputs.sources.empty()) features.set("groups", Json::array(names_at(sheet, inputs.sources)));
  return features;
}

/// Says how the columns are read, unless all are numbers without gaps.
void tell_kinds(const train::Dataset& data, std::span<const Column> columns,
                train::Monitor& monitor) {
  constexpr std::size_t most_named = 12;
  std::vector<char> has_gaps(columns.size());
  for (const train::Sample& sample : data.samples) {
    if (!has_gap(sample.x)) continue;
    for (std::size_t at = 0; at < sample.x.size(); at += columns.size()) {
      for (std::size_t c = 0; c < columns.size(); ++c) has_gaps[c] |= std::isnan(sample.x[at + c]);
    }
  }
  const auto tell = [&](std::string_view what, FunctionRef<bool(std::size_t)> fits) {
    std::vector<std::string> names;
    for (std::size_t c = 0; c < columns.size(); ++c) {
      if (fits(c)) names.push_back(columns[c].name);
    }
    if (names.empty()) return;
    const std::size_t shown = std::min(names.size(), most_named);
    monitor.note(cat(what, ": ", join(std::span(names).first(shown), ", "),
                     shown < names.size() ? cat(" and ", names.size() - shown, " more") : ""));
  };
  using enum Column::Kind;
  for (const auto& entry : {std::pair(category, "categories, encoded one-hot"),
                            {flag, "yes or no, as 1 or 0"},
                            {date, "dates, as days and calendar cycles"},
                            {clock, "times of day"},
                            {duration, "durations, in seconds"}})
    tell(entry.second, [&](std::size_t c) { return columns[c].kind == entry.first; });
  tell("gaps, marked and filled from the training part",
       [&](std::size_t c) { return has_gaps[c] != 0; });
}

/// Throws if there are problems, from before or with these cells.
train::Dataset read_rows(const Sheet& sheet, const Rows& rows, const Inputs& inputs,
                         const Json& features, Problems& problems) {
  train::Dataset data;
  const std::span<const float> values =
      data.keep(read_cells(sheet, rows, inputs.columns, inputs.places, problems));
  problems.raise();
  if (inputs.columns.empty()) fail(sheet.path(), ": no column is left to learn from");
  data.features = features;
  data.shape = shape_of(features);
  if (data.shape.back() == features["inputs"].items().size())
    data.columns = features["inputs"].strings();
  data.samples = {rows.size(), [](std::size_t i) { return train::Sample{.source = i}; }};
  data.set_rows(&train::Sample::x, values);
  data.sources = sheet.sources(rows);
  return data;
}

}  // namespace

nn::Shape shape_of(const Json& features) {
  const std::size_t steps = features["steps"].count(1 << 30),
                    inputs = features["inputs"].items().size();
  if (steps == 0) return {nn::any_length, inputs};
  return features["flat"].boolean() ? nn::Shape{steps * inputs} : nn::Shape{steps, inputs};
}

Sheet sheet_for(const std::string& path, const Json& info) {
  if (info["features"].find("decimal_comma") != nullptr) return Sheet(path, ',');
  // Where training had numbers in the thousands, a point may still set those off.
  const Json* encoding = info.find("encoding");
  const bool has_thousands =
      encoding != nullptr && std::ranges::any_of((*encoding)["fills"].floats(),
                                                 [](float mean) { return std::abs(mean) > 300; });
  return Sheet(path, has_thousands ? 0 : '.');
}

train::Dataset inputs_of(const Sheet& sheet, const Json& features) {
  Problems problems;
  return read_rows(sheet, sheet.all_rows(), match_inputs(sheet, features, problems), features,
                   problems);
}

Encoded encode_all(const Sheet& sheet, const Rows& reserved, train::Monitor& monitor) {
  Problems problems;
  const Rows rows = sheet.all_rows();
  const Inputs inputs = choose_inputs(sheet, rows, {}, {.reserved = reserved}, problems, monitor);
  train::Dataset data =
      read_rows(sheet, rows, inputs, features_of(sheet, inputs, {}, true), problems);
  tell_kinds(data, inputs.columns, monitor);
  const Encoding encoding(data);
  data.keep(encoding.apply(data));
  Encoded result{std::move(data)};
  result.data.columns = sheet.steps() == 1 ? encoding.names() : std::vector<std::string>();
  result.scaler = encoding.scaler_for(result.data);
  return result;
}

train::Dataset load(const DataRequest& request, const Run& run) {
  const nn::ModelFile* model = request.model;
  const Settings& settings = run.settings;
  auto file = std::make_unique<const Sheet>(model != nullptr ? sheet_for(request.path, model->info)
                                                             : Sheet(request.path));
  const Sheet& sheet = *file;
  Problems problems;
  Task task{.rows = sheet.all_rows()};
  std::optional<Targets> targets;
  std::vector<int> folds;
  const bool has_task = problems.attempt([&] {
    const std::string labels = labels_for(request, run);
    targets.emplace(
        sheet, labels,
        model != nullptr ? model->info["features"]["targets"].strings() : settings.list("target"),
        model != nullptr ? model->info["labels"].strings() : request.classes, *run.monitor);
    if (!labels.empty() && targets->goes_by_order() && settings.is_given("test") &&
        !settings.is_given("test-labels"))
      fail(labels,
           ": it pairs with the data by order, so give the targets of `test` as `test-labels`");
    task.rows = targets->rows();
    if (model == nullptr) problems.attempt([&] { folds = given_folds(sheet, task.rows, run); });
    find_answers(task, *targets, sheet, request, run, problems);
  });
  if (!has_task) task = {.rows = sheet.all_rows()};

  Inputs inputs;
  if (model != nullptr) {
    inputs = match_inputs(sheet, model->info["features"], problems);
  } else {
    Wishes wishes = wishes_of(sheet, targets ? &*targets : nullptr, run, problems);
    // The key of a join is no input, and rows of one key have one target.
    Rows key = has_task ? targets->key() : Rows();
    std::erase_if(key, [&](std::size_t place) {
      return place == sheet.find("file") || std::ranges::count(wishes.taken, place) > 0;
    });
    const bool is_whole_key = key.size() == 1 && targets->key().size() == 1;
    if (is_whole_key) wishes.reserved.push_back(key[0]);
    inputs = choose_inputs(sheet, task.rows, task.answers, wishes, problems,
                           has_task ? *run.monitor : train::Monitor::silent());
    inputs.keys.insert(inputs.keys.end(), key.begin(), key.end());
    if (is_whole_key) inputs.sources.push_back(key[0]);
    for (const std::string& name : settings.list("group-by")) {
      if (const auto place = sheet.find(name)) inputs.sources.push_back(*place);
    }
  }
  const bool flat = sheet.steps() == 1 || settings.text("layers").empty();
  train::Dataset data = read_rows(
      sheet, task.rows, inputs,
      model != nullptr ? model->info["features"] : features_of(sheet, inputs, task.targets, flat),
      problems);

  data.labels = task.labels;
  if (task.labels.empty()) data.set_rows(&train::Sample::y, data.keep(std::move(task.values)));
  if (!task.labels.empty())
    data.set_labels({task.answers.values.begin(), task.answers.values.end()});
  if (model != nullptr) {
    group_sources(data, sheet, task.rows, settings, train::Monitor::silent());
    targets->group(data, task.rows, false, train::Monitor::silent());
    return data;
  }
  tell_kinds(data, inputs.columns, *run.monitor);
  follow_folds(data, folds, task.rows, settings);
  const bool splits_itself = settings.text("split") == "grouped" && folds.empty() &&
                             !settings.is_given("test") &&
                             (settings.real("test-share") > 0 || settings.is_given("folds"));
  train::Monitor& monitor = splits_itself ? *run.monitor : train::Monitor::silent();
  group_sources(data, sheet, task.rows, settings, monitor);
  if (settings.text("group") == "folder") targets->group(data, task.rows, true, monitor);
  targets.reset();
  file.reset();  // The rest needs only the floats, and memory of its own.
  group_similar(data, inputs.columns, task.answers, settings, monitor);
  return data;
}

}  // namespace neuma::table
