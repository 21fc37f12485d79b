// Finds copies of a recording by their fingerprints, wherever they start.
#pragma once

#include <neuma/audio/fingerprint.h>
#include <neuma/train/dataset.h>
#include <neuma/train/monitor.h>

namespace neuma {

/// For each recording, the first of its group; one with no copy names itself. Two are copies if
/// they sound alike for half of the shorter, so an excerpt is one too. So is a copy of a copy.
std::vector<std::size_t> find_copies(std::span<const audio::Fingerprint> recordings);

/// One for each source, so that copies in other data can be found too.
void give_fingerprints(train::Dataset& data, std::vector<audio::Fingerprint> recordings);
/// Groups the copies among the sources by those, with a note.
void group_recordings(train::Dataset& data, train::Monitor& monitor);

}  // namespace neuma
