#include <neuma/base/bytes.h>
#include <neuma/base/disjoint_sets.h>
#include <neuma/base/files.h>
#include <neuma/tasks/table/groups.h>
#include <neuma/tasks/table/join.h>
#include <neuma/train/folder.h>

#include <map>
#include <unordered_map>

namespace neuma::table {
namespace {

using Keys = std::vector<std::uint64_t>;

/// Pairs of rows whose keys are equal and not zero: enough to join each set of equals.
Pairs equal_pairs(const Keys& keys) {
  Pairs keyed, pairs;
  keyed.reserve(keys.size());
  for (std::size_t row = 0; row < keys.size(); ++row) keyed.emplace_back(keys[row], row);
  std::ranges::sort(keyed);
  for (std::size_t i = 1; i < keyed.size(); ++i) {
    if (keyed[i].first == keyed[i - 1].first && keyed[i].first != 0)
      pairs.emplace_back(keyed[i - 1].second, keyed[i].second);
  }
  return pairs;
}

/// The size of the largest group, if these pairs were joined too.
std::size_t largest_with(const train::Dataset& data, const Pairs& pairs) {
  DisjointSets sets;
  const Rows groups = data.groups();
  for (std::size_t row = 0; row < groups.size(); ++row) sets.join(row, groups[row]);
  for (const auto& [a, b] : pairs) sets.join(a, b);
  Rows sizes(groups.size());
  for (const std::size_t first : sets.firsts(groups.size())) ++sizes[first];
  return std::ranges::max(sizes);
}

std::size_t count_groups(const train::Dataset& data) {
  const Rows groups = data.groups();
  std::size_t count = 0;
  for (std::size_t row = 0; row < groups.size(); ++row) count += groups[row] == row;
  return count;
}

void keep_neighbours_together(train::Dataset& data, const std::vector<Rows>& timelines,
                              const Settings& settings) {
  constexpr std::size_t blocks = 10;  // Early stopping holds out some of these.
  const std::size_t folds =
      std::max<std::int64_t>(parse_integer(settings.text("folds")).value_or(0), 0);
  const bool makes_folds = data.given_folds.empty() && folds > 1 &&
                           folds <= std::ranges::max(timelines, {}, &Rows::size).size();
  if (makes_folds) data.given_folds.resize(data.size());
  const Rows groups = data.groups();
  std::vector<bool> is_late(data.size());
  for (const Rows& rows : timelines) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t block = i * blocks / rows.size();
      if (i > 0 && block == (i - 1) * blocks / rows.size()) data.join(rows[i - 1], rows[i]);
      is_late[rows[i]] = 5 * block >= 4 * blocks;
      if (makes_folds) data.given_folds[rows[i]] = static_cast<int>(i * folds / rows.size());
    }
  }
  for (std::size_t row = 0; row < data.size(); ++row) {
    is_late[row] = is_late[groups[row]];
    if (makes_folds) data.given_folds[row] = data.given_folds[groups[row]];
  }
  data.sources =
      data.sources.changed([late = std::move(is_late)](train::Source& source, std::size_t row) {
        if (late[row]) source.part = train::Part::test;
      });
}

}  // namespace

std::optional<std::size_t> column_of_folds(const Sheet& sheet, const Settings& settings) {
  const std::string name = settings.text("folds");
  return name.empty() || exists(name) || parse_integer(name) ? std::nullopt : sheet.find(name);
}

std::vector<int> given_folds(const Sheet& sheet, Rows& rows, const Run& run) {
  const std::string path = run.settings.text("folds");
  if (path.empty() || (!exists(path) && parse_integer(path))) return {};
  const std::optional<std::size_t> own = column_of_folds(sheet, run.settings);
  if (!own && !exists(path))
    fail(path, ": no such file, and no such column in ", sheet.path(), path_suggestion(path));
  const std::optional<Sheet> other = own ? std::nullopt : std::optional(Sheet(path));
  const Sheet& table = own ? sheet : *other;
  const std::size_t column = own ? *own
                             : table.columns().size() == 1 && !table.has_header()
                                 ? 0
                                 : table.column("fold");
  const Rows matched =
      own ? sheet.all_rows() : join_tables(sheet, table, {column}, *run.monitor).rows;

  // Folds are all numbers, or all names, which are numbered from 1 in their order.
  const Rows all = table.all_rows();
  const auto is_number = [&](std::size_t row) { return table.try_number(row, column).has_value(); };
  const bool are_numbered = std::ranges::any_of(all, is_number);
  const auto name_of = [&](std::size_t row) { return lower(key_text(table, row, column)); };
  std::map<std::string, int> numbers;
  for (const std::size_t row : all) {
    if ((are_numbered && !is_number(row)) || name_of(row).empty()) table.refuse_number(row, column);
    if (are_numbered && std::abs(parse_integer(name_of(row)).value_or(INT64_MAX)) > INT32_MAX)
      fail(table.place(row, column), ": expected a whole number, found '", name_of(row), '\'');
    numbers[name_of(row)] = 0;
  }
  int next = 0;
  for (auto& [name, number] : numbers)
    number = static_cast<int>(parse_integer(name).value_or(++next));
  std::erase_if(rows, [&](std::size_t row) { return matched[row] == no_row; });
  if (rows.empty()) fail(path, ": none of its rows has a target");
  std::vector<int> folds(sheet.rows());
  for (const std::size_t row : rows) folds[row] = numbers[name_of(matched[row])];
  return folds;
}

void follow_folds(train::Dataset& data, const std::vector<int>& folds, const Rows& rows,
                  const Settings& settings) {
  if (folds.empty()) return;
  for (const std::size_t row : rows) data.given_folds.push_back(folds[row]);
  if (std::ranges::min(data.given_folds) == std::ranges::max(data.given_folds))
    fail(settings.text("folds"), ": cross-validation needs two folds, and these rows have 1");
}

void group_sources(train::Dataset& data, const Sheet& sheet, const Rows& rows,
                   const Settings& settings, train::Monitor& monitor) {
  if (const auto file = sheet.find("file")) {
    data.group_by(group_keys(sheet, rows, *file));
    if (settings.text("group") == "folder") train::group_by_folder(data);
  }
  const Json* names = data.features.find("groups");
  if (names == nullptr) return;
  struct Candidate {
    std::string name;
    Keys keys;
    Pairs pairs;
  };
  std::vector<Candidate> candidates;
  for (const std::string& name : names->strings()) {
    const std::optional<std::size_t> place = sheet.find(name);
    if (!place) continue;
    const Keys keys = group_keys(sheet, rows, *place);
    candidates.push_back({name, keys, equal_pairs(keys)});
  }
  // Artists come before titles: a title such as "Intro" could chain all artists together.
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const Candidate& c) { return c.pairs.size(); });
  std::vector<std::string> used;
  for (auto& [name, keys, pairs] : candidates) {
    const bool chains =
        !used.empty() && !settings.is_given("group-by") &&
        largest_with(data, pairs) > std::max(rows.size() / 5, largest_with(data, {}));
    if (chains) continue;
    data.group_by(std::move(keys));
    if (!pairs.empty()) used.push_back(name);
  }
  if (!used.empty()) {
    monitor.note(cat("rows of one ", join(used, " or "),
                     " stay on one side of a split: ", counted(count_groups(data), "group")));
  }
}

void group_similar(train::Dataset& data, std::span<const Column> columns, const Answers& answers,
                   const Settings& settings, train::Monitor& monitor) {
  // Within a song, rows follow each other in time, and are together already.
  const bool has_groups = 2 * count_groups(data) <= data.size();
  const bool may_drift =
      !has_groups && settings.text("split") == "grouped" && settings.text("group") == "folder";
  const std::vector<Rows> timelines =
      may_drift ? timelines_of(data, columns, answers) : std::vector<Rows>();
  if (!timelines.empty()) {
    keep_neighbours_together(data, timelines, settings);
    monitor.note(
        "the rows are in time order, or in runs of like rows, so neighbours stay together: "
        "unbroken stretches are held out, unless `split=random` is given");
    return;
  }
  Keys hashes;
  hashes.reserve(data.size());
  for (const train::Sample& sample : data.samples) hashes.push_back(hash(bytes_of(sample.x)));
  Pairs copies = equal_pairs(hashes);
  // Where inputs take few values, as in a truth table, equal rows are no accident and no leak.
  const std::size_t distinct = data.size() - copies.size();
  const bool are_discrete = std::ranges::all_of(columns, [](const Column& column) {
    return column.kind == Column::Kind::category || column.kind == Column::Kind::flag;
  });
  if (copies.empty() || are_discrete || distinct < 32 || distinct * 10 < data.size()) return;
  // Nor is a row that makes up much of the table, which could never be held out.
  std::unordered_map<std::uint64_t, std::size_t> counts;
  for (const auto& pair : copies) ++counts[hashes[pair.first]];
  std::erase_if(copies,
                [&](const auto& pair) { return 5 * counts[hashes[pair.first]] > data.size(); });
  if (copies.empty() ||
      largest_with(data, copies) > std::max(data.size() / 2, largest_with(data, {})))
    return;
  for (const auto& [a, b] : copies) data.join(a, b);
  monitor.note(cat(counted(copies.size(), "row"),
                   " with the inputs of another: copies stay on one side of a split"));
}

}  // namespace neuma::table
