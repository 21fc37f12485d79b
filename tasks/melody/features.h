// What the `melody` model knows of a part: how it moves, how it breathes, how it stands out from
// the others and whether it keeps time with the lyrics. Never its name, track or channel number.
#pragma once

#include <neuma/tasks/melody/channels.h>
#include <neuma/tasks/melody/line.h>

namespace neuma::melody {

/// All that the models see of a piece's pitched parts.
struct Measures {
  std::vector<Channel> channels;
  Features features;  // The values are [channels, names].
};

Measures measure(const midi::Score& score);
std::vector<std::string> feature_names();

}  // namespace neuma::melody
