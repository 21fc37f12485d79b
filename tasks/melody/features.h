// What the `melody` model knows of a part: how it moves, how it breathes, how it stands out from
// the others and whether it keeps time with the lyrics. Never its name, track or channel number.
#pragma once

#include <neuma/nn/tensor.h>
#include <neuma/tasks/melody/channels.h>

namespace neuma::melody {

/// The first features are those of a `Channel`, which are all that the discriminant needs.
namespace column {
enum : std::size_t { program, rpat, zeros, steps, jumps, pavg, activity, basic_count };
}

/// A piece's pitched parts.
struct Measures {
  std::vector<Channel> channels;
  nn::Tensor features;  // [channels, feature_names()]
};

inline constexpr std::size_t most_parts = 65'536;

Measures measure(const midi::Score& score);
/// Throws if the file has no pitched notes.
Measures measure_file(const std::string& path);
std::vector<std::string> feature_names();

}  // namespace neuma::melody
