#include <neuma/cli/words.h>

namespace neuma::cli {
namespace {

/// A term, and its meaning wrapped beside it.
std::string entry(std::string_view term, std::string_view meaning, std::size_t indent) {
  constexpr std::size_t width = 80;
  std::string text;
  std::string line = cat("  ", term, ' ');
  for (const std::string& word : split(meaning, ' ')) {
    const bool is_first = text.empty() && line.size() == term.size() + 3;
    if (line.size() + word.size() >= width || (is_first && line.size() >= indent)) {
      text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
      line.clear();
    }
    line = cat(pad_right(line, indent - 1), ' ', word);
  }
  return text + line + '\n';
}

std::string flag_entry(const Setting& flag) {
  const Json fallback = flag.default_value();
  const bool is_number = fallback.type() == Json::Type::number;
  const std::string shown =
      is_number ? (flag.fallback >= flag.least && flag.fallback != 0 ? fallback.dump() : "")
                : cat(flag.fallback_text);
  return entry(trim(cat(flag.name == "output" ? "-o" : cat("--", flag.name), ' ', flag.value)),
               cat(flag.help, shown.empty() ? "" : cat(" (default ", shown, ')')), 26);
}

}  // namespace

std::string overview() {
  std::string text = "neuma: machine learning for music\n\nusage: neuma COMMAND ...\n\n";
  for (const Command& command : api::all_commands())
    text += entry(command.name, command.summary, 14);
  return text + "\n`neuma COMMAND --help` gives a command's flags and an example.\n";
}

std::string help_for(const Command& command, const Settings& flags,
                     const std::optional<Variant>& chosen) {
  std::string text = cat("usage: neuma ", command.name, ' ', command.arguments, " [flags]\n\n",
                         command.summary, "\n\n");
  if (chosen) {
    text += entry(chosen->name, chosen->summary, 20) + '\n';
  } else if (command.variants != nullptr) {
    const std::string subject = split(command.arguments, ' ')[0];
    text += cat(subject, " is one of these; `neuma ", command.name, ' ', subject,
                " --help` adds its flags:\n");
    for (const Variant& variant : command.variants())
      text += entry(variant.name, variant.summary, 20);
    text += '\n';
  }
  for (const Setting& flag : flags.declared()) text += flag_entry(flag);
  return cat(text, "\nexample: neuma ", command.example, '\n');
}

}  // namespace neuma::cli
