// Named settings with defaults. Recipes declare theirs, and the command line shows them as flags.
#pragma once

#include <neuma/base/json.h>

#include <limits>

namespace neuma {

struct Setting {
  enum class Kind { flag, count, real, text, choice };
  static constexpr double unbounded = std::numeric_limits<double>::infinity();

  Kind kind;
  std::string_view name;   // "epochs", for --epochs
  std::string_view value;  // For the help: "N", "TABLE", or the choices, "gru|lstm".
  std::string_view help;
  double fallback = 0, least = 0, most = 0;
  std::string_view fallback_text;
  bool only_scores = false;

  static constexpr Setting flag(std::string_view name, std::string_view help) {
    return {Kind::flag, name, "", help};
  }
  static constexpr Setting count(std::string_view name, double fallback, std::string_view help,
                                 double least = 1, double most = 1e9) {
    return {Kind::count, name, "N", help, fallback, least, most};
  }
  static constexpr Setting real(std::string_view name, double fallback, std::string_view help,
                                double least = 0, double most = unbounded) {
    return {Kind::real, name, "X", help, fallback, least, most};
  }
  static constexpr Setting text(std::string_view name, std::string_view value,
                                std::string_view help, std::string_view fallback = "") {
    return {
        .kind = Kind::text, .name = name, .value = value, .help = help, .fallback_text = fallback};
  }
  /// The first of the choices is the default.
  static constexpr Setting choice(std::string_view name, std::string_view choices,
                                  std::string_view help) {
    return {.kind = Kind::choice,
            .name = name,
            .value = choices,
            .help = help,
            .fallback_text = choices.substr(0, choices.find('|'))};
  }

  /// The same, as a recipe's flag that does not change the model. `eval` takes it too.
  constexpr Setting for_scoring() const {
    Setting setting = *this;
    setting.only_scores = true;
    return setting;
  }

  Json default_value() const;
  /// The value that `typed` stands for. Errors name the flag and what it takes.
  Json parse(std::string_view typed) const;
};

constexpr Setting seed_setting(std::string_view help) {
  return Setting::count("seed", 1, help, 0, 1e15);
}

/// Values for a list of settings.
class Settings {
 public:
  Settings() = default;
  explicit Settings(std::span<const Setting> declared) { declare(declared); }

  /// Adds settings. One with a name that is taken replaces the earlier one.
  void declare(std::span<const Setting> more);
  const std::vector<Setting>& declared() const { return declared_; }
  /// Null if there is none.
  const Setting* find(std::string_view name) const;

  /// As a user would type it.
  Settings& set(std::string_view name, std::string_view typed = "true");
  /// Takes over what was given in `other` for settings that both have.
  void take_given(const Settings& other);
  bool is_given(std::string_view name) const { return given_.find(name) != nullptr; }

  Json value(std::string_view name) const;
  bool flag(std::string_view name) const { return value(name).boolean(); }
  std::size_t count(std::string_view name) const { return value(name).count(); }
  double real(std::string_view name) const { return value(name).number(); }
  std::string text(std::string_view name) const { return value(name).string(); }
  /// A text's items between commas, trimmed; none if it is empty.
  std::vector<std::string> list(std::string_view name) const;
  /// The values of those of these settings that do more than score, as an object.
  Json values_of(std::span<const Setting> some) const;

 private:
  const Setting& get(std::string_view name) const;
  std::vector<Setting> declared_;
  Json given_;
};

}  // namespace neuma
