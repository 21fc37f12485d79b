// Sound that lies in a page itself. It takes four thirds of a byte for each sample.
#pragma once

#include <neuma/train/report/page.h>

#include <span>

namespace neuma::train {

/// The markup of a player for mono samples. Times `gain`, they should lie within -1 and 1.
std::string player(std::span<const float> samples, int rate, float gain);

/// A wide `table_figure` with a last column for each row's `player`, unless they are all empty.
Figure table_with_players(std::string title, const std::vector<std::string>& header,
                          const TextRows& rows, std::span<const std::string> players);

}  // namespace neuma::train
