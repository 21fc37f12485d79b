// What a front end reads: a file, or samples or notes in memory. Both give the same bits.
#pragma once

#include <neuma/base/error.h>

#include <concepts>
#include <optional>
#include <span>
#include <string>

namespace neuma::midi {
struct Score;
}

namespace neuma {

/// It borrows the memory. `name` is a file's path, and else only stands in messages and results.
struct Content {
  std::string name;
  std::optional<std::span<const float>> samples;  // Interleaved, with full scale at -1 and 1.
  int rate = 0, channels = 1;
  const midi::Score* score = nullptr;

  Content(const std::convertible_to<std::string> auto& path) : name(path) {}
  Content(std::span<const float> sound, int hertz, int channel_count = 1)
      : name("samples"), samples(sound), rate(hertz), channels(channel_count) {}
  Content(const midi::Score& notes) : name("notes"), score(&notes) {}

  /// Throws unless it is a file, saying what was `expected` in place of what it holds.
  const std::string& path(std::string_view expected = "a file") const {
    if (!samples && score == nullptr) return name;
    fail(name, ": expected ", expected, ", found ", samples ? "samples" : "notes", " in memory");
  }
};

/// The endings of audio and of MIDI files.
std::span<const std::string_view> music_endings();

/// Throws for sound. listening.h has `reader_of`, for that.
midi::Score notes_of(const Content& input);

}  // namespace neuma
