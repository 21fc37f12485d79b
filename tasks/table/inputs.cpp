#include <neuma/tasks/table/inputs.h>
#include <neuma/tasks/table/join.h>

#include <map>
#include <utility>

namespace neuma::table {
namespace {

using Kind = Column::Kind;

/// Row numbers and folds say where a row stands, which in a sorted table gives its label away.
bool is_bookkeeping(std::string_view name) {
  const std::string word = lower(name);
  return word.empty() || word == "id" || word == "index" || word == "unnamed: 0" || word == "fold";
}

/// All but the columns that name or label a row.
Rows columns_in_order(const Sheet& sheet, const Json& features) {
  Rows columns;
  const std::vector<std::string> targets = features["targets"].strings();
  for (std::size_t column = 0; column < sheet.columns().size(); ++column) {
    const std::string name = lower(sheet.columns()[column]);
    if (sheet.has_header() && parse_number(name) && name != cat(columns.size()))
      fail(sheet.path(), ": the first row must name the columns, but it holds the number ", name);
    const bool is_target = sheet.has_header() && std::ranges::count(targets, name) > 0;
    if (!is_bookkeeping(name) && name != "file" && name != "label" && !is_target)
      columns.push_back(column);
  }
  return columns;
}

bool has(const Rows& some, std::size_t place) {
  // A list of all the columns of a wide table needs no search.
  return (place < some.size() && some[place] == place) || std::ranges::count(some, place) > 0;
}

/// The columns that are left out, by the reason.
class LeftOut {
 public:
  void add(std::string_view reason, const std::string& name) {
    names_[reason].push_back(name.empty() ? "the unnamed first column" : name);
  }
  void tell(train::Monitor& monitor) const {
    for (const auto& [reason, names] : names_)
      monitor.note(cat("not used as input: ", join(names, ", "), " (", reason, ')'));
  }

 private:
  std::map<std::string_view, std::vector<std::string>> names_;
};

/// All the columns that might be inputs or sources, in order.
Inputs survey_all(const Sheet& sheet, const Rows& rows, const Wishes& wishes, Problems& problems) {
  Rows places = wishes.taken;
  for (std::size_t place = 0; place < sheet.columns().size(); ++place) {
    if (!has(wishes.taken, place) && place != sheet.find("file")) places.push_back(place);
  }
  Inputs all;
  for (const std::size_t place : places) {
    if (has(wishes.reserved, place)) continue;
    const bool is_wanted =
        !has(wishes.ignored, place) && (wishes.taken.empty() || has(wishes.taken, place));
    Problems of_no_concern;
    (is_wanted ? problems : of_no_concern).attempt([&] {
      const std::string& name = sheet.columns()[place];
      if (name.empty() && place > 0) fail(sheet.place(0, place), ": this column has no name");
      sheet.find(name);  // Throws if two have this name.
      all.columns.push_back(survey(sheet, rows, place, has(wishes.categories, place)));
      all.places.push_back(place);
    });
  }
  return all;
}

}  // namespace

Inputs choose_inputs(const Sheet& sheet, const Rows& rows, const Answers& answers,
                     const Wishes& wishes, Problems& problems, train::Monitor& monitor) {
  Inputs all = survey_all(sheet, rows, wishes, problems), inputs;
  Rows numbers, counters;
  for (std::size_t i = 0; i < all.places.size() && numbers.size() < 32; ++i) {
    if (all.columns[i].kind == Kind::number && !is_key_name(all.columns[i].name))
      numbers.push_back(all.places[i]);
  }
  const auto take = [&](std::size_t i) {
    inputs.columns.push_back(all.columns[i]);
    inputs.places.push_back(all.places[i]);
  };
  LeftOut left_out;
  std::vector<Role> roles(all.places.size());
  for (std::size_t i = 0; i < all.places.size(); ++i) {
    const Column& column = all.columns[i];
    const std::size_t place = all.places[i];
    const bool is_ignored = has(wishes.ignored, place);
    const bool is_asked = !is_ignored && (has(wishes.taken, place) ||
                                          (wishes.taken.empty() && has(wishes.categories, place)));
    const bool is_source = !is_asked && wishes.finds_sources &&
                           names_sources(column, sheet, rows, place, answers, numbers);
    if (is_source) inputs.sources.push_back(place);
    if (!is_asked && (is_ignored || !wishes.taken.empty())) continue;

    if (is_asked && (column.kind == Kind::text || column.kind == Kind::blank)) {
      problems.add(cat(sheet.place(rows[0], place), ": this column has ",
                       column.kind == Kind::text ? "another text in most rows" : "no two values",
                       ", so it cannot be an input"));
      continue;
    }
    if (is_asked) {
      take(i);
      continue;
    }
    if (is_bookkeeping(column.name) || is_source || column.kind == Kind::text) {
      left_out.add(column.kind == Kind::text && !is_source ? "names or free text"
                                                           : "it says which row this is, or whose",
                   column.name);
      if (is_key_name(column.name) || is_source || inputs.keys.empty())
        inputs.keys.push_back(place);
    } else if (column.kind == Kind::blank) {
      left_out.add("the same in every row", column.name);
    } else if ((roles[i] = role_of(column, sheet, rows, place, answers)) == Role::input) {
      take(i);
    } else {
      counters.push_back(i);
    }
  }
  // With nothing else to learn from, as in a table of x and f(x), it is meant as the input.
  const bool is_alone =
      inputs.columns.empty() && counters.size() == 1 && !is_key_name(all.columns[counters[0]].name);
  for (const std::size_t i : counters) {
    Column& column = all.columns[i];
    column.calendar_only = !is_alone && roles[i] == Role::timeline && column.kind == Kind::date;
    if (is_alone || column.calendar_only) take(i);
    if (is_alone) continue;
    left_out.add(column.calendar_only     ? "but for its season, weekday and hour: the date itself "
                                            "would give a row's neighbours away"
                 : answers.values.empty() ? "it counts or dates the rows"
                                          : "it counts or dates the rows, which gives their order "
                                            "away; `columns` takes it all the same",
                 column.name);
    inputs.keys.push_back(all.places[i]);
  }
  left_out.tell(monitor);
  return inputs;
}

/// An array holds just the inputs, in order, or is laid out like the array that was trained on. An
/// imported network may know no names, and may take any number of steps, written as 0.
Inputs match_inputs(const Sheet& sheet, const Json& features, Problems& problems) {
  Inputs inputs{.columns = load_columns(features, "inputs")};
  const std::size_t steps = features["steps"].count(), width = inputs.columns.size();
  const Json* in_order = features.find("in_order");
  const bool by_name =
      (in_order == nullptr || !in_order->boolean()) &&
      (sheet.has_header() || sheet.columns().size() == features["array_columns"].count());
  if (!sheet.has_header() && !sheet.is_array() && features["array_columns"].count() == 0)
    fail(sheet.path(), ": the first row must name the columns, but it holds data");
  if (!by_name) inputs.places = columns_in_order(sheet, features);
  // A sequence of one channel, such as symbols, may lie along a row.
  const bool along_rows =
      width == 1 && !sheet.has_steps() &&
      (steps == 0 ? by_name || !inputs.places.empty() : steps == inputs.places.size());
  if (along_rows && !by_name)
    inputs.columns.resize(inputs.places.size(), Column(inputs.columns[0]));
  if (!along_rows && ((steps == 0 ? !sheet.has_steps() : sheet.steps() != steps) ||
                      (!by_name && inputs.places.size() != width))) {
    fail(sheet.path(), ": expected samples of ",
         nn::Shape{steps > 0 ? steps : nn::any_length, width}.text(), " (steps, columns), found ",
         nn::Shape{sheet.steps(), by_name ? width : inputs.places.size()}.text(),
         steps == 0 && !sheet.has_steps() ? "; sequences come as a .npy array of three dimensions"
                                          : "");
  }
  if (!by_name) return inputs;
  for (Column& column : std::exchange(inputs.columns, {})) {
    if (problems.attempt([&] { inputs.places.push_back(sheet.column(column.name)); }))
      inputs.columns.push_back(std::move(column));
  }
  return inputs;
}

}  // namespace neuma::table
