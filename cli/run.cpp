// From the words of a command line to a call.
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/base/version.h>
#include <neuma/cli/help.h>
#include <neuma/train/fit.h>

#include <algorithm>

namespace neuma::cli {
namespace {

constexpr Setting common_flags[] = {
    Setting::flag("json", "print one JSON object a line"),
    Setting::count("threads", 0, "by default, one for each core; results do not depend on it", 1,
                   most_threads)};

bool is_help(std::string_view word) { return word == "--help" || word == "-h"; }

template <class Items>
[[noreturn]] void unknown(std::string_view what, std::string_view typed, const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(item.name);
  const std::string hint = suggestion(typed, names);
  misuse("there is no ", what, " \"", typed, '"',
         hint.empty() ? "; there are " + join(names, ", ") : hint);
}

const Command& command_named(std::string_view name) {
  for (const Command& command : all_commands()) {
    if (command.name == name) return command;
  }
  unknown("command", name, all_commands());
}

/// Takes "--name value", "--name=value" and "-o value". After "--", nothing is a flag.
void read_words(std::span<const std::string> words, Call& call) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word == "--") {
      call.arguments.insert(call.arguments.end(),
                            words.begin() + static_cast<std::ptrdiff_t>(i) + 1, words.end());
      return;
    }
    if (word.size() < 2 || word[0] != '-') {
      call.arguments.emplace_back(word);
      continue;
    }
    const std::size_t equals = word.find('=');
    const std::string_view name = word.substr(0, equals) == "-o"
                                      ? "output"
                                      : word.substr(0, equals).substr(word[1] == '-' ? 2 : 1);
    const Setting* flag = call.flags.find(name);
    const bool takes_next =
        equals == std::string_view::npos && flag != nullptr && flag->kind != Setting::Kind::flag;
    if (takes_next && (i + 1 == words.size() || words[i + 1].starts_with("--")))
      misuse(word, " needs a value: ", flag->value);
    if (call.flags.is_given(name)) misuse(word, " is given twice");
    try {
      call.flags.set(name, takes_next                         ? words[++i]
                           : equals != std::string_view::npos ? word.substr(equals + 1)
                                                              : "true");
    } catch (const Error& error) {
      misuse(error.what());
    }
    // As from a shell variable that is not set.
    if (call.flags.value(name) == Json("")) misuse(word, " needs a value: ", flag->value);
  }
}

void check_argument_count(const Command& command, std::size_t count) {
  const std::vector<std::string> names = split(command.arguments, ' ');
  const std::size_t least =
      std::count_if(names.begin(), names.end(), [](auto& name) { return name[0] != '['; });
  if (count < least || (count > names.size() && !command.arguments.ends_with("..."))) {
    misuse(command.name, " takes ", command.arguments, ", not ", counted(count, "argument"),
           "; for example: neuma ", command.example);
  }
}

void dispatch(std::span<const std::string> words, Console& console) {
  if (words[0] == "--version")
    return console(cat("neuma ", release, " (", name_of(active_isa()), ")\n"));
  const bool asks_help = is_help(words[0]) || words[0] == "help";
  if (asks_help) words = words.subspan(1);
  if (words.empty()) return console(overview());

  const Command& command = command_named(words[0]);
  words = words.subspan(1);
  Call call{.flags = Settings(command.flags), .console = console};
  // The variant decides which flags there are, so it is found before they are read.
  const std::vector<Variant> variants =
      command.variants != nullptr ? command.variants() : std::vector<Variant>();
  const Variant* chosen = nullptr;
  for (std::size_t i = 0; i < words.size() && chosen == nullptr; ++i) {
    for (const Variant& variant : variants) chosen = variant.name == words[i] ? &variant : chosen;
    if (i == 0 && chosen == nullptr && command.variants != nullptr && !words[0].starts_with('-'))
      unknown(lower(split(command.arguments, ' ')[0]), words[0], variants);
  }
  call.starts_with_variant = chosen != nullptr;
  if (chosen != nullptr) call.flags.declare(chosen->flags);
  call.flags.declare(common_flags);
  if (asks_help || std::any_of(words.begin(), std::find(words.begin(), words.end(), "--"), is_help))
    return console(help_for(command, call.flags, chosen));

  read_words(words, call);
  check_argument_count(command, call.arguments.size());
  if (command.variants != nullptr && (chosen == nullptr || chosen->name != call.arguments[0])) {
    unknown(lower(split(command.arguments, ' ')[0]), call.arguments[0], variants);
  }
  active_isa();  // A wrong NEUMA_ISA fails here once, not for each file.
  console.json = call.flags.flag("json");
  set_thread_count(static_cast<int>(call.flags.count("threads")));
  command.run(call);
}

}  // namespace

int run(std::span<const std::string> words, std::FILE* out, std::FILE* err) {
  if (words.empty()) {
    std::fputs(overview().c_str(), err);
    return 2;
  }
  Console console(out, err);
  const auto end_with = [&](std::string_view message, int status) {
    console.finish();
    console.note(message);
    return status;
  };
  try {
    dispatch(words, console);
    return console.finish();
  } catch (const UsageError& error) {
    return end_with(error.what(), 2);
  } catch (const train::Interrupted& error) {
    return end_with(error.what(), 130);
  } catch (const std::bad_alloc&) {
    return end_with("out of memory", 1);
  } catch (const std::exception& error) {
    return end_with(error.what(), 1);
  }
}

}  // namespace neuma::cli
