// Finds copies of a recording by their fingerprints, wherever they start.
#pragma once

#include <neuma/audio/fingerprint.h>

namespace neuma::genre {

/// For each recording, the first of its group; one with no copy names itself. Two are copies if
/// they sound alike for half of the shorter, so an excerpt is one too. So is a copy of a copy.
std::vector<std::size_t> find_copies(std::span<const audio::Fingerprint> recordings);

}  // namespace neuma::genre
