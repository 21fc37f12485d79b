// Pieces whose melody is known, as a data set. A sample is one part, labelled 1 if it is a melody,
// and its `start` holds the `Version` of the piece that it belongs to.
#pragma once

#include <neuma/tasks/melody/finder.h>
#include <neuma/tasks/recipe.h>

namespace neuma::melody {

/// The trees also train on other versions of each piece, to learn what real songs seldom show.
enum class Version {
  whole,
  thinned,  // Without random parts: a tune can stand alone.
  backing,  // Also without the tune: the best part of a backing track is still no melody.
  shared    // With the tune shared out: who plays one verse has the melody too.
};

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

/// Hands the tune, which is the notes that `in_tune` accepts, between two to four players in turns
/// of 2 to 32 bars. The new players have new tracks at the end, and often other programs.
midi::Score share_out(midi::Score score, FunctionRef<bool(const midi::Note&)> in_tune,
                      std::uint64_t seed);

/// Labels come from the table that the setting "labels" names (columns `file`, `channels`), or else
/// from the tracks' names. Copies of a piece are grouped.
train::Dataset load_songs(const DataRequest& request, const Run& run, Method method);
train::Dataset synthetic_songs(std::size_t count, Method method);

/// In the order of the samples.
std::vector<Song> songs_in(const train::Dataset& data);

}  // namespace neuma::melody
