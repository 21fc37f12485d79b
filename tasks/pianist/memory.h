// The notes of a piece so far, each with the earlier places that most resemble its own. Music
// repeats itself, so what followed there is a good guess at what follows here.
#pragma once

#include <neuma/tasks/pianist/events.h>

#include <array>

namespace neuma::pianist {

inline constexpr int no_note = -1;

/// An earlier note that was reached in much the same way.
struct Echo {
  static constexpr int grades = 6;
  int note = no_note;
  int grade = 0;  // The higher, the more alike.
};

/// The best three on the same pitch, then the best two on another.
inline constexpr int literal_echoes = 3, echo_count = 5;

struct Strike {
  int pitch, bin, start;
  int end = INT32_MAX;  // The only member that later events change.
  std::array<Echo, echo_count> echoes;
};

class Memory {
 public:
  Memory();
  void add(Event event);
  const std::vector<Strike>& notes() const { return notes_; }

 private:
  /// How a note was reached, relative to its own pitch.
  struct Approach {
    /// The sets of the last 3, 8 and 20 pitches. Sets, because a pianist never strikes the notes of
    /// a chord in the same order twice.
    std::array<std::uint64_t, 3> pitches{};
    std::uint64_t intervals = 0;  // The last eight, a byte each, with the latest lowest.
    int same_pitch = no_note, same_interval = no_note;  // The note before that has it.

    int likeness(const Approach& other) const;
  };

  void strike(int pitch);
  void find_echoes(std::span<Echo> echoes, bool literal) const;

  std::vector<Strike> notes_;
  std::vector<Approach> approaches_;
  std::array<int, midi::pitch_count> last_of_pitch_;
  std::array<int, 256> last_of_interval_;
  int now_ = 0, bin_ = 0;
};

}  // namespace neuma::pianist
