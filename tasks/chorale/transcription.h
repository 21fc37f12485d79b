// A tune as a musician would write it down: on exact ticks, and in bars.
#pragma once

#include <neuma/tasks/chorale/voices.h>

namespace neuma::chorale {

struct Transcription {
  /// Its notes are the tune's, in their order. All else is the source's, moved along with them.
  midi::Score score;
  /// Whether the tune was played without regard to the source's beat.
  bool is_free = false;
  /// Rising ticks that correspond, here and in the source. Empty if the tune was typed.
  std::vector<double> written, played;

  midi::Ticks in_source(midi::Ticks time) const;
};

Transcription transcribe(const midi::Score& score, const Voice& tune);

}  // namespace neuma::chorale
