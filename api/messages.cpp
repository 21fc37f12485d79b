#include <neuma/api/command.h>
#include <neuma/api/messages.h>

#include <algorithm>

namespace neuma::api {
namespace {

bool is_setting(std::string_view name) {
  const auto has_it = [&](const auto& owner) {
    return std::ranges::count(owner.flags, name, &Setting::name) > 0;
  };
  return std::ranges::any_of(all_commands(), [&](const Command& command) {
    return has_it(command) || std::ranges::any_of(command.all_variants(), has_it);
  });
}

}  // namespace

std::string with_settings_spelled(std::string_view message, Spelling spell,
                                  std::span<const Setting> own) {
  const std::vector<std::string> pieces = split(message, '`');
  std::string text = pieces[0];
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    const std::string_view quoted = pieces[i], name = quoted.substr(0, quoted.find('='));
    if (i + 1 < pieces.size() &&
        (std::ranges::count(own, name, &Setting::name) > 0 || is_setting(name))) {
      text += spell(name, quoted.substr(std::min(name.size() + 1, quoted.size())));
      text += pieces[++i];
    } else {
      text += cat('`', quoted);
    }
  }
  return text;
}

}  // namespace neuma::api
