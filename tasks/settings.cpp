#include <neuma/base/error.h>
#include <neuma/tasks/settings.h>

#include <cmath>

namespace neuma {

Json Setting::default_value() const {
  if (kind == Kind::flag) return false;
  return kind == Kind::count || kind == Kind::real ? Json(fallback) : Json(fallback_text);
}

Json Setting::parse(std::string_view typed) const {
  if (kind == Kind::text) return typed;
  if (kind == Kind::flag || kind == Kind::choice) {
    const std::vector<std::string> choices = split(kind == Kind::flag ? "true|false" : value, '|');
    for (const std::string& choice : choices) {
      if (choice == lower(typed)) return kind == Kind::flag ? Json(choice == "true") : Json(choice);
    }
    fail('`', name, "` takes one of ", join(choices, ", "), ", not \"", typed, '"',
         suggestion(typed, choices));
  }
  const std::optional<double> number = parse_number(typed);
  if (!number || *number < least || *number > most ||
      (kind == Kind::count && *number != std::floor(*number))) {
    const std::string range =
        most == unbounded ? cat(" of at least ", least) : cat(" from ", least, " to ", most);
    fail('`', name, "` takes a ", kind == Kind::count ? "whole " : "", "number", range, ", not \"",
         typed, '"');
  }
  return *number;
}

void Settings::declare(std::span<const Setting> more) {
  for (const Setting& setting : more) {
    if (const Setting* earlier = find(setting.name)) {
      declared_[earlier - declared_.data()] = setting;
    } else {
      declared_.push_back(setting);
    }
  }
}

const Setting* Settings::find(std::string_view name) const {
  for (const Setting& setting : declared_) {
    if (setting.name == name) return &setting;
  }
  return nullptr;
}

const Setting& Settings::get(std::string_view name) const {
  if (const Setting* setting = find(name)) return *setting;
  std::vector<std::string> names;
  for (const Setting& setting : declared_) names.emplace_back(setting.name);
  fail("there is no setting `", name, '`', suggestion(name, names));
}

Settings& Settings::set(std::string_view name, std::string_view typed) {
  given_.set(name, get(name).parse(typed));
  return *this;
}

void Settings::take_given(const Settings& other) {
  for (const Setting& setting : declared_) {
    if (other.is_given(setting.name)) given_.set(setting.name, other.given_[setting.name]);
  }
}

Json Settings::value(std::string_view name) const {
  return is_given(name) ? given_[name] : get(name).default_value();
}

std::vector<std::string> Settings::list(std::string_view name) const {
  std::vector<std::string> items;
  for (const std::string& item : split(text(name), ',')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

Json Settings::values_of(std::span<const Setting> some) const {
  Json values = Json::object();
  for (const Setting& setting : some) {
    if (!setting.only_scores) values.set(setting.name, value(setting.name));
  }
  return values;
}

}  // namespace neuma
