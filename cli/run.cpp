// From a command line to an exit status.
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/base/version.h>
#include <neuma/cli/help.h>
#include <neuma/cli/words.h>
#include <neuma/train/fit.h>

namespace neuma::cli {
namespace {

constexpr Setting common_flags[] = {
    Setting::flag("json", "print one JSON object a line"),
    Setting::count("threads", 0, "by default, one for each core; results do not depend on it", 1,
                   most_threads)};

void dispatch(std::span<const std::string> line, Console& console) {
  if (line[0] == "--version" || line[0] == "version" || lower(line[0]) == "-v")
    return console(cat("neuma ", release, " (", name_of(active_isa()), ")\n"));
  std::vector<std::string> words;
  bool asks_help = false, flags_ended = false;
  for (const std::string& word : line) {
    flags_ended = flags_ended || word == "--";
    if (!flags_ended && (word == "--help" || word == "-h" || (words.empty() && word == "help"))) {
      asks_help = true;
    } else {
      words.push_back(word);
    }
  }
  if (words.empty()) return console(overview());

  const Command& command = command_named(words[0]);
  words.erase(words.begin());
  Call call{.flags = Settings(command.flags), .console = console, .command = command.name};
  const std::vector<Variant> variants = command.all_variants();
  Settings own = call.flags;
  own.declare(common_flags);
  const Variant* chosen = variant_in(words, command, variants, own);
  call.starts_with_variant = chosen != nullptr;
  if (chosen != nullptr) call.flags.declare(chosen->flags);
  call.flags.declare(common_flags);
  if (asks_help) return console(help_for(command, call.flags, chosen));

  read_words(words, command, call);
  console.typed_paths = call.typed_paths();
  if (call.writes_files()) console.outlast_reader();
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
    console.ProgressBar::finish();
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
    return end_with("out of memory; try less data, a smaller model or fewer --threads", 1);
  } catch (const std::exception& error) {
    return end_with(error.what(), 1);
  }
}

}  // namespace neuma::cli
