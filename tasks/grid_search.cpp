#include <neuma/base/error.h>
#include <neuma/tasks/grid_search.h>

#include <algorithm>

namespace neuma {
namespace {

constexpr std::size_t most_combinations = 10'000;

/// Where the next "NAME=" starts, after a semicolon, a comma or a space. Within a text, as in
/// "layers=conv 8 stride=2", only a setting's name counts.
std::size_t next_name(std::string_view text, const Settings& settings, bool is_text) {
  for (std::size_t at = text.find('='); at < text.size(); at = text.find('=', at + 1)) {
    const std::size_t mark = text.find_last_of(";, ", text.find_last_not_of(" =", at));
    if (mark == std::string_view::npos) continue;
    if (!is_text || text[mark] == ';' ||
        settings.find(trim(text.substr(mark + 1, at - mark - 1))) != nullptr)
      return mark + 1;
  }
  return text.size();
}

/// An object with a list of texts for each name.
Json lists_in(std::string_view text, const Settings& settings) {
  if (trim(text).starts_with('{')) return at_place("`search`", [&] { return Json::parse(text); });
  Json lists = Json::object();
  while (!text.empty()) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos)
      fail("`search` takes settings and their values, as in \"cost=1,10;gamma=0.1,1\", not \"",
           text, '"');
    const std::string name = lower(trim(text.substr(0, equals)));
    if (lists.find(name) != nullptr) fail("`search` names ", name, " twice");
    text.remove_prefix(equals + 1);
    const Setting* setting = settings.find(name);
    const bool is_text = setting != nullptr && setting->kind == Setting::Kind::text;
    std::string_view values = text.substr(0, next_name(text, settings, is_text));
    text.remove_prefix(values.size());
    values = values.substr(0, values.find_last_not_of(";, ") + 1);
    const bool has_bars = values.find('|') != std::string_view::npos;
    Json list = Json::array();
    for (const std::string& value : split(values, has_bars || is_text ? '|' : ',')) {
      if (!trim(value).empty()) list.push(trim(value));
    }
    lists.set(name, list);
  }
  return lists;
}

Setting searchable(const Recipe& recipe, std::string_view name) {
  std::vector<std::string> names;
  for (const Setting& setting : recipe.settings()) {
    if (setting.only_scores || setting.name == "task" || setting.name == "target") continue;
    if (setting.name == name) return setting;
    names.emplace_back(setting.name);
  }
  fail("`search` cannot vary \"", name, "\"; ", recipe.name(), " has ",
       names.empty() ? "nothing to vary" : join(names, ", "));
}

/// Leaves out combinations that the recipe refuses, as a forest's with an SVM's cost, so long as
/// each value is still tried.
void keep_possible(std::vector<Json>& grid, const Recipe& recipe, const Settings& settings) {
  std::vector<Json> possible;
  std::vector<std::pair<Json, std::string>> refused;
  Json first_features;
  for (const Json& values : grid) {
    Json features;
    try {
      features = recipe.features(with_values(settings, values));
    } catch (const Error& error) {
      refused.emplace_back(values, error.what());
      continue;
    }
    if (possible.empty()) first_features = features;
    possible.push_back(values);
    if (features == first_features) continue;
    std::vector<std::string> names;
    for (const auto& [name, value] : values.members()) {
      if (value != possible[0][name]) names.push_back(name);
    }
    fail("`search` computes the features once, so it cannot vary ", join(names, " and "),
         "; train with each value and `predictions`, and compare those");
  }
  for (const auto& [values, why] : refused) {
    for (const Json::Member& own : values.members()) {
      const auto has_it = [&](const Json& other) { return other[own.key] == own.value; };
      if (std::ranges::none_of(possible, has_it)) fail(why);
    }
  }
  grid = std::move(possible);
}

}  // namespace

std::vector<Json> grid_of(const Recipe& recipe, const Settings& settings, std::string_view text) {
  const Json lists = lists_in(text, settings);
  std::vector<Json> grid = {Json::object()};
  for (const auto& [name, list] : lists.members()) {
    const Setting setting = searchable(recipe, name);
    std::vector<Json> values, longer;
    for (const Json& item : list.type() == Json::Type::array ? list.items() : std::span(&list, 1)) {
      if (grid.size() * (values.size() + 1) > most_combinations)
        fail("`search` is past the limit of ", most_combinations, " combinations");
      const Json value = setting.parse(as_typed(item));
      if (std::ranges::count(values, value) == 0) values.push_back(value);
    }
    if (values.empty()) fail("`search` gives no values for ", name);
    for (const Json& start : grid) {
      for (const Json& value : values) longer.emplace_back(start).set(name, value);
    }
    grid = std::move(longer);
  }
  if (grid.size() < 2) {
    fail(
        "`search` needs two values to choose from, as in \"cost=1,10\"; part texts with bars, as "
        "in "
        "\"layers=dense 2|dense 8, relu, dense 2\"");
  }
  keep_possible(grid, recipe, settings);
  return grid;
}

Settings with_values(Settings settings, const Json& values) {
  for (const auto& [name, value] : values.members()) settings.set(name, as_typed(value));
  return settings;
}

std::string as_typed(const Json& value) {
  if (value.type() == Json::Type::string) return value.string();
  if (value.type() != Json::Type::array) return value.dump();
  std::vector<std::string> items;
  for (const Json& item : value.items()) items.push_back(as_typed(item));
  return join(items, ",");
}

}  // namespace neuma
