// What a score and the options leave to be written: the tune, its voice, and the bars that stay.
#pragma once

#include <neuma/tasks/chorale/harmonize.h>
#include <neuma/tasks/chorale/voices.h>

namespace neuma::chorale {

/// The voices that a score gives; those that it does not are empty.
struct Given {
  std::array<Voice, voice_count> voices;
  int lead = soprano;  // The one whose beat and phrases the others follow.
  bool is_whole = false;
  std::string source;
};

Given given_by(const midi::Score& score, const Options& options);

/// Makes `unknown` what is not kept, except where all are silent.
void erase_the_rest(Grid& grid, const Given& given, std::span<const Kept> keep);

}  // namespace neuma::chorale
