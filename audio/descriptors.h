// The timbre, rhythm and tonality of a stretch of music, as one row of numbers.
// None of them depends on the recording's gain, or on sound above 8 kHz.
#pragma once

#include <neuma/audio/signals.h>

#include <vector>

namespace neuma::audio {

inline constexpr std::size_t descriptor_count = 1347;

/// Numbers in groups, each of which measures one thing.
struct Descriptors {
  std::vector<float> values;
  std::vector<std::size_t> group_ends;
  std::vector<const char*> group_names;

  void add(double value) { values.push_back(static_cast<float>(value)); }
  void add(Row row) { values.insert(values.end(), row.begin(), row.end()); }
  /// Adds ln(value + offset).
  void add_log(double value, double offset);
  void end_group(const char* name) {
    group_ends.push_back(values.size());
    group_names.push_back(name);
  }
};

/// `samples` are mono at 22,050 Hz, and at most 36 s long. Under 3 s, they are played in a loop.
Descriptors descriptors_of(std::span<const float> samples);

// The parts of `descriptors_of`.

inline constexpr std::size_t mel_bands = 64, mel_hop = 256;
inline constexpr std::size_t fine_fft = 2048, fine_hop = 512, fine_bins = 744;

struct MelBands {
  Signals energy;    // [64 bands, frames], with a mean of 1
  Signals level;     // ln(energy + 0.0001)
  Signals cepstrum;  // The cosine transform of each frame's levels: its MFCCs.
  Signals onsets;    // [8 registers, frames - 2]: the rises in energy^(1/4)
};

/// Eight registers of mel bands, from the bass drum's to the cymbals'.
inline constexpr std::size_t registers[] = {0, 2, 5, 10, 18, 28, 40, 52, 64};

void describe_timbre(const MelBands& mel, Descriptors& out);
void describe_rhythm(const MelBands& mel, Descriptors& out);
/// `power` is [frames, fine_bins], at any scale.
void describe_tonality(Signals power, Descriptors& out);

}  // namespace neuma::audio
