#include <neuma/midi/file.h>
#include <neuma/tasks/content.h>

namespace neuma {

midi::Score notes_of(const Content& input) {
  if (input.score == nullptr) return midi::read(input.path("MIDI"));
  // The writer refuses whatever a file cannot hold, and so no front end expects.
  at_place(input.name, [&] { return midi::encode(*input.score); });
  return *input.score;
}

}  // namespace neuma
