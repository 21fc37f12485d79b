#include <neuma/cli/scores.h>
#include <neuma/midi/file.h>

namespace neuma::cli {

std::optional<midi::Score> read_score(const Call& call) {
  const std::string& path = call.arguments[0];
  try {
    midi::Score score = midi::read(path, {.strict = call.flags.flag("strict")});
    for (const midi::Repair& repair : score.repairs)
      call.console.note(cat(path, ": ", midi::describe(repair)));
    return score;
  } catch (const Error& error) {
    call.console.failed(path, error.what());
    return std::nullopt;
  }
}

}  // namespace neuma::cli
