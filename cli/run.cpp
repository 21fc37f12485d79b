// From a command line to an exit status.
#include <neuma/base/isa.h>
#include <neuma/base/version.h>
#include <neuma/cli/console.h>
#include <neuma/cli/run.h>
#include <neuma/cli/words.h>
#include <neuma/train/fit.h>

namespace neuma::cli {
namespace {

void dispatch(std::span<const std::string> line, Console& console) {
  if (line[0] == "--version" || line[0] == "version" || lower(line[0]) == "-v")
    return console.add_text(cat("neuma ", release, " (", name_of(active_isa()), ")\n"));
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
  if (words.empty()) return console.add_text(overview());

  const Command& command = command_in(words[0]);
  words.erase(words.begin());
  const std::optional<Variant> variant = variant_in(words, command);
  Call call{{}, Settings(command.flags), console, variant.has_value(), command.name};
  if (variant) call.flags.declare(variant->flags);
  call.flags.declare(common_flags);
  if (asks_help) return console.add_text(help_for(command, call.flags, variant));

  read_words(words, command, call);
  if (call.writes_files()) console.outlast_reader();
  console.as_json = call.flags.flag("json");
  set_thread_count(static_cast<int>(call.flags.count("threads")));
  api::run(call);
}

}  // namespace

int run(std::span<const std::string> words, std::FILE* out, std::FILE* err) {
  if (words.empty()) {
    std::fputs(overview().c_str(), err);
    return 2;
  }
  Console console(out, err);
  const auto end_with = [&](std::string_view message, int status) {
    console.end_progress();
    console.note(message);
    return status;
  };
  try {
    dispatch(words, console);
    return console.finish();
  } catch (const api::UsageError& error) {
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
