// The timbre, rhythm and tonality of a stretch of music, as one row of numbers.
// None of them depends on the recording's gain, or on sound above 8 kHz.
#pragma once

#include <neuma/audio/signals.h>

#include <vector>

namespace neuma::audio {

/// A model keeps to the version that it learned from. Version 1 has no floor and no chords.
inline constexpr int descriptor_version = 2;
constexpr std::size_t descriptor_count(int version = descriptor_version) {
  return version == 1 ? 1347 : 1444;
}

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

struct DescriptorOptions {
  int version = descriptor_version;
  /// For augmentation: as if a low-pass filter had left nothing above so many Hz,
  double low_pass = 0;
  /// and as if a codec at a low bit rate had made the bands' levels flutter.
  bool flutters = false;
};

/// `samples` are mono at 22,050 Hz, and at most 36 s long. Under 3 s, they are played in a loop.
Descriptors descriptors_of(std::span<const float> samples, const DescriptorOptions& options = {});

// The parts of `descriptors_of`.

inline constexpr std::size_t mel_bands = 64, mel_hop = 256;
inline constexpr std::size_t fine_fft = 2048, fine_hop = 512, fine_bins = 744;
// The bins that speak of harmony: 108 Hz to 3.8 kHz.
inline constexpr std::size_t first_pitched = 10, pitched_bins = 340;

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
/// `power` is [frames, fine_bins], at any scale. Returns its peaks, [pitched_bins, frames].
Signals describe_tonality(Signals power, Descriptors& out);
void describe_chords(const Signals& peaks, Descriptors& out);

}  // namespace neuma::audio
