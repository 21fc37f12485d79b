// Pieces whose melody is known, as a data set. A sample is one part, labelled 1 if it is a melody,
// and its `start` holds the `Version` of the piece that it belongs to.
#pragma once

#include <neuma/tasks/melody/finder.h>
#include <neuma/tasks/recipe.h>

namespace neuma::melody {

/// The trees also train on each piece with random parts taken out, to learn that a tune can stand
/// alone, and that the best part of a backing track is still no melody.
enum class Version { whole, thinned, backing };

/// The parts of one version of one piece.
struct Song {
  nn::Tensor features;
  std::vector<int> labels;
  Version version = Version::whole;
  std::size_t source = 0;
};

/// Whether a track's name says that it holds the tune: "Melody 1", "lead vocal", but not
/// "Counter melody" or "Backing vocals".
bool names_melody(std::string_view track_name);

/// Labels come from the table that `--labels` names (columns `file`, `channels`), or else from the
/// tracks' names. Copies of a piece are grouped.
train::Dataset load_songs(const DataRequest& request, const Run& run, Method method);
train::Dataset synthetic_songs(std::size_t count, Method method);

/// In the order of the samples.
std::vector<Song> songs_in(const train::Dataset& data);

}  // namespace neuma::melody
