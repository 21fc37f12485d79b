// What one audio file holds.
#pragma once

#include <neuma/audio/fingerprint.h>
#include <neuma/audio/tags.h>

namespace neuma::corpus {

/// Which parts of a `Recording` are wanted. Each costs time.
struct Measures {
  bool length = false, tempo = false, key = false, loudness = false, genre = false;
  bool tags = false, fingerprint = false;

  bool need_mono() const { return tempo || key || genre || fingerprint; }
  bool need_samples() const { return length || loudness || need_mono(); }
};

/// What only a recording has. An `Analysis` has its length, tempo and key.
struct Recording {
  std::optional<double> loudness;  // Integrated, in LUFS.
  std::string genre;               // Empty if the recording is unfamiliar to the model.
  double genre_score = 0;
  audio::Tags tags;
  bool is_damaged = false;
  audio::Fingerprint fingerprint;
};

}  // namespace neuma::corpus
