#include <neuma/base/files.h>
#include <neuma/cli/words.h>

#include <cstdlib>

namespace neuma::cli {
namespace {

using api::misuse;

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

}  // namespace

const Command& command_in(std::string_view word) {
  if (!is_flag(word)) return api::command_named(word);
  const std::string hint = suggestion(word, std::vector<std::string>{"--help", "--version"});
  misuse("expected a command before ", word, hint.empty() ? "; `neuma --help` lists them" : hint);
}

std::optional<Variant> variant_in(std::span<const std::string> words, const Command& command) {
  if (command.variants == nullptr) return std::nullopt;
  Settings flags(command.flags);
  flags.declare(common_flags);
  for (const Variant& variant : command.variants()) flags.declare(variant.flags);
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!is_flag(words[i])) return command.variant_named(words[i]);
    const Setting* flag = flags.find(name_in(words[i]));
    if (flag == nullptr && words[i] != "--") unknown_flag(words[i], command, flags);
    i += flag != nullptr && takes_next(words[i], *flag);
  }
  return std::nullopt;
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
    const bool adds = call.flags.is_given(flag->name);  // Only to a list of NAME=VALUE.
    if (adds && flag->value.find('=') == std::string::npos) misuse(word, " is given twice");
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
    if (adds) value = cat(call.flags.text(flag->name), ',', value);
    api::as_misuse([&] { call.flags.set(flag->name, with_home(value)); });
  }
}

}  // namespace neuma::cli
