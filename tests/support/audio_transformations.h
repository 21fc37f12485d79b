// Ways to change a recording that leave its music as it is. No label may depend on them.
#pragma once

#include <neuma/audio/wav_writer.h>
#include <neuma/base/random.h>

#include <span>
#include <string_view>
#include <vector>

namespace neuma::test {

struct Recording {
  std::vector<float> samples;  // Channels interleaved.
  audio::WavFormat format = {22050, 1, audio::WavEncoding::float32};
};

struct AudioTransformation {
  std::string_view name;
  /// From mono samples at 22,050 Hz. Lengths, places and noise are drawn from `random`.
  Recording (*apply)(const std::vector<float>& music, Random& random);
  /// Whether the front end can undo it, up to rounding.
  bool is_reversible = false;
};

std::span<const AudioTransformation> audio_transformations();

/// White noise, whose RMS is so many decibels from full scale.
std::vector<float> hiss(std::size_t samples, double decibels, Random& random);

}  // namespace neuma::test
