#include <neuma/audio/reader.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/content.h>

namespace neuma {

std::span<const std::string_view> music_endings() {
  static const std::vector<std::string_view> both = [] {
    std::vector<std::string_view> all(std::begin(audio::endings), std::end(audio::endings));
    all.insert(all.begin() + 1, std::begin(midi::file_endings), std::end(midi::file_endings));
    return all;
  }();
  return both;
}

midi::Score notes_of(const Content& input) {
  if (input.score == nullptr) return midi::read(input.path("MIDI"));
  // The writer refuses whatever a file cannot hold, and so no front end expects.
  at_place(input.name, [&] { return midi::encode(*input.score); });
  return *input.score;
}

}  // namespace neuma
