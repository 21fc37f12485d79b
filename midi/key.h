// The key of a piece, from its notes. The file's key signatures are not consulted.
#pragma once

#include <neuma/midi/score.h>

#include <array>
#include <optional>
#include <string_view>

namespace neuma::midi {

struct Key {
  int tonic = 0;  // A pitch class, with C = 0.
  bool minor = false;

  /// "F#:min", "Bb:maj".
  std::string name() const;
  /// Whether a pitch is in the major or natural minor scale.
  bool has(int pitch) const;
  /// The pitch so many steps up that scale from the tonic of the lowest octave; 7 are an octave.
  int pitch_of(int degree) const;
  /// Its place among 24: the major keys from C, then the minor ones.
  int index() const { return tonic + (minor ? 12 : 0); }
  bool operator==(const Key&) const = default;
};

/// Reads any spelling of a key: "Gb:maj", "f# minor", "Am", "C".
std::optional<Key> parse_key(std::string_view text);

struct KeyEstimate {
  Key key;
  double confidence = 0;  // The model's probability for this key.
  int changes = 0;        // Lasting moves to another scale; the relative key is not one.
};

/// Empty for under five pitched notes or three pitch classes, and for music that suggests no key.
std::optional<KeyEstimate> find_key(const Score& score);

// The parts of `find_key`, for fitting other profiles: see key_cues.h and
// examples/key_profiles.cpp.

inline constexpr int key_cue_count = 23;
using KeyCue = std::array<double, 12>;
using KeyCues = std::array<KeyCue, key_cue_count>;
using KeyProfiles = std::array<KeyCues, 2>;  // Major, then minor.

extern const KeyProfiles key_profiles;
/// All zero where there are too few notes.
KeyCues key_cues(const Score& score);
/// By `Key::index`.
std::array<double, 24> key_probabilities(const KeyCues& cues, const KeyProfiles& profiles);

}  // namespace neuma::midi
