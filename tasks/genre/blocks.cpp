#include <neuma/audio/beat_matrix.h>
#include <neuma/tasks/genre/blocks.h>
#include <neuma/tasks/genre/signals.h>

#include <algorithm>

namespace neuma::genre {

void for_each_block(const std::string& path, FunctionRef<void(std::span<const float>, double)> take,
                    Remainder remainder) {
  using namespace audio::beat;
  constexpr std::size_t whole = frames * frame_size;
  audio::Reader reader(path);
  std::vector<float> block;
  block.reserve(whole);
  double start = 0;
  audio::stream_mono(reader, rate, audio::highest_band, [&](std::span<const float> samples) {
    while (!samples.empty()) {
      const std::size_t count = std::min(whole - block.size(), samples.size());
      block.insert(block.end(), samples.data(), samples.data() + count);
      samples = samples.subspan(count);
      if (block.size() < whole) return;
      take(block, start);
      block.clear();
      start += block_seconds;
    }
  });
  const std::size_t least = start == 0 || remainder == Remainder::kept ? frame_size : whole / 2;
  if (block.size() >= least) return take(block, start);
  if (start == 0) audio::fail_as_too_short(reader, block_seconds / frames);
}

std::vector<float> spectra_of(std::span<const float> block) {
  audio::Stft stft(audio::band_energies(spectrum_bands));
  std::vector<float> spectra(stft.frames_in(block.size()) * spectrum_bands);
  stft.transform(block, spectra);
  compress_energies(spectra);
  return spectra;
}

void compress_energies(std::span<float> energies) {
  const float gain = 100 / std::max(mean(energies), 1e-12F);
  kernels<audio::SampleKernels>().compress(energies.data(), energies.size(), false, gain, 1);
}

}  // namespace neuma::genre
