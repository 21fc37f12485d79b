#include <neuma/base/files.h>
#include <neuma/cli/words.h>

#include <algorithm>
#include <cstdlib>

namespace neuma::cli {
namespace {

template <class Items>
[[noreturn]] void unknown(std::string_view what, std::string_view typed, const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(item.name);
  const std::string hint = suggestion(typed, names);
  misuse("there is no ", what, " \"", typed, '"',
         hint.empty() ? "; there are " + join(names, ", ") : hint);
}

bool is_flag(std::string_view word) { return word.size() > 1 && word[0] == '-'; }

/// "seed" for --seed and --seed=2.
std::string_view name_in(std::string_view word) {
  word = word.substr(0, word.find('='));
  return word == "-o" ? "output" : word.substr(word.starts_with("--") ? 2 : 1);
}

bool takes_next(std::string_view word, const Setting& flag) {
  return flag.kind != Setting::Kind::flag && word.find('=') == std::string_view::npos;
}

/// A shell leaves "~/" as it is within quotes, and after --name=.
std::string with_home(std::string_view word) {
  const char* home = std::getenv("HOME");
  const bool expands = word.starts_with("~/") && home != nullptr && !exists("~");
  return expands ? join_path(home, word.substr(2)) : std::string(word);
}

[[noreturn]] void unknown_flag(std::string_view word, const Command& command,
                               const Settings& flags) {
  const std::string_view name = name_in(word);
  std::vector<std::string> owners, known = {"--help"};
  for (const Variant& variant : command.all_variants()) {
    if (Settings(variant.flags).find(name) != nullptr) owners.emplace_back(variant.name);
  }
  if (!owners.empty()) misuse("--", name, " is only for ", join(owners, ", "));

  for (const Setting& flag : flags.declared()) known.push_back(cat("--", flag.name));
  std::string hint = suggestion(cat("--", name), known);
  if (hint.empty() && flags.find("output") != nullptr && lower(name).starts_with('o'))
    hint = cat("; did you mean \"-o ", flags.find("output")->value, "\"?");
  misuse(command.name, " has no flag ", word.substr(0, word.find('=')),
         hint.empty() ? cat("; `neuma ", command.name, " --help` lists them") : hint);
}

/// Word processors and phones turn two hyphens into a dash.
void refuse_dash(const std::string& word) {
  for (const std::string_view dash : {"\u2013", "\u2014"}) {
    if (word.starts_with(dash) && !exists(word))
      misuse(word, " starts with a dash; type a flag with hyphens, as in --help");
  }
}

void check_arguments(const Command& command, std::span<const std::string> arguments) {
  const std::vector<std::string> names = split(command.arguments, ' ');
  const std::size_t least =
      std::count_if(names.begin(), names.end(), [](auto& name) { return name[0] != '['; });
  if (arguments.size() < least) {
    misuse(command.name, " takes ", command.arguments, ", not ",
           counted(arguments.size(), "argument"), "; for example: neuma ", command.example);
  }
  if (arguments.size() > names.size() && !command.arguments.ends_with("...")) {
    misuse(command.name, " takes ", command.arguments, ", so \"", arguments[names.size()],
           "\" is one too many; a name or list with spaces needs quotes");
  }
  if (std::count(arguments.begin(), arguments.end(), "") > 0)
    misuse("an argument is empty, as from a shell variable that is not set");
}

}  // namespace

const Command& command_named(std::string_view name) {
  for (const Command& command : all_commands()) {
    if (command.name == name) return command;
  }
  if (is_flag(name)) {
    const std::string hint = suggestion(name, std::vector<std::string>{"--help", "--version"});
    misuse("expected a command before ", name, hint.empty() ? "; `neuma --help` lists them" : hint);
  }
  unknown("command", name, all_commands());
}

const Variant* variant_in(std::span<const std::string> words, const Command& command,
                          std::span<const Variant> variants, Settings flags) {
  for (const Variant& variant : variants) flags.declare(variant.flags);
  for (std::size_t i = 0; i < words.size() && !variants.empty(); ++i) {
    if (is_flag(words[i])) {
      const Setting* flag = flags.find(name_in(words[i]));
      if (flag == nullptr && words[i] != "--") unknown_flag(words[i], command, flags);
      i += flag != nullptr && takes_next(words[i], *flag);
      continue;
    }
    for (const Variant& variant : variants) {
      if (variant.name == words[i]) return &variant;
    }
    unknown(lower(split(command.arguments, ' ')[0]), words[i], variants);
  }
  return nullptr;
}

void read_words(std::span<const std::string> words, const Command& command, Call& call) {
  bool flags_ended = false;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (flags_ended || !is_flag(word)) {
      refuse_dash(word);
      call.arguments.push_back(as_on_disk(with_home(word)));
      continue;
    }
    flags_ended = word == "--";
    if (flags_ended) continue;

    const Setting* flag = call.flags.find(name_in(word));
    if (flag == nullptr) unknown_flag(word, command, call.flags);
    if (call.flags.is_given(flag->name)) misuse(word, " is given twice");
    const std::size_t equals = word.find('=');
    std::string value = equals == std::string::npos ? "true" : word.substr(equals + 1);
    if (takes_next(word, *flag)) {
      const bool has_next = ++i < words.size() && !words[i].starts_with("--") && words[i] != "-o";
      value = has_next ? words[i] : "";
      for (std::size_t next = i + 1; next < words.size() && !is_flag(words[next]); ++next) {
        if (file_ending(value).empty() || file_ending(words[next]) != file_ending(value)) continue;
        call.globbed.push_back(flag->name);
        break;
      }
    }
    if (value.empty()) misuse(word, " needs a value: ", flag->value);
    as_misuse([&] { call.flags.set(flag->name, with_home(value)); });
  }
  check_arguments(command, call.arguments);
}

}  // namespace neuma::cli
