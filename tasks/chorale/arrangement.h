// From kept and new notes to a score for four voices.
#pragma once

#include <neuma/tasks/chorale/given.h>

namespace neuma::chorale {

/// Each note is on the track of its voice, from 1. The new ones get their sound from `given`, and
/// the score has the tempos, signatures, markers and lyrics of `source`.
Harmony arrange(const midi::Score& source, const Given& given, const Voice& kept, Voice written);

}  // namespace neuma::chorale
