// What the `melody` model knows of a part: how it moves, how it breathes, how it stands out from
// the others and whether it keeps time with the lyrics. Never its name, track or channel number.
#pragma once

#include <neuma/nn/tensor.h>
#include <neuma/tasks/melody/channels.h>

namespace neuma::melody {

/// The first features are those of a `Channel`, which are all that the discriminant needs.
namespace column {
enum : std::size_t { program, rpat, zeros, steps, jumps, pavg, activity, basic_count };
/// The share of its notes that are not the second or later of a chord.
inline constexpr std::size_t single = basic_count + 1;
}  // namespace column

/// How a piece is measured. A model's file says which it was trained on.
enum class Scale {
  /// Each part by itself, at its own pitch and tempo, as Shlien's features are defined.
  absolute,
  /// Each part as its whole strand, in a piece that is moved to one mean pitch, tempo and division.
  relative
};

/// A piece's pitched parts.
struct Measures {
  std::vector<Channel> channels;  // Always on the absolute scale.
  nn::Tensor features;            // [channels, feature_names(scale)]
};

inline constexpr std::size_t most_parts = 65'536;

/// One note or one chord is no melody.
bool has_enough_notes(const midi::Score& score);

Measures measure(const midi::Score& score, Scale scale);
/// The relative scale has one more at the end: 0 for the main part of a strand, else 1.
std::vector<std::string> feature_names(Scale scale);

}  // namespace neuma::melody
