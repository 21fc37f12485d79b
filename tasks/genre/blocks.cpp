#include <neuma/audio/beat_matrix.h>
#include <neuma/audio/signals.h>
#include <neuma/tasks/genre/blocks.h>

#include <algorithm>

namespace neuma::genre {

namespace beat = audio::beat;

audio::GateOptions gate_for(const Json& features) {
  if (const Json* hears = features.find("hears"))
    return {.needs_music = hears->string() == "music"};
  // A model without that key was trained with its clips' own silences and offsets left in. It keeps
  // such as a clip may have.
  return {.least_lead = 45, .least_pause = 150, .least_tail = 150, .least_offset = 0.1F};
}

void play_file(const std::string& path, audio::Sink sink) {
  audio::Reader reader(path);
  audio::stream_mono(reader, beat::rate, audio::highest_band, sink);
}

void for_each_block(Player play, const audio::GateOptions& options, BlockSink take,
                    std::vector<double>* times) {
  std::vector<float> memory(audio::Gate::memory_size());
  audio::Gate gate(options, memory.data());
  std::vector<float> samples;
  samples.reserve(beat::frames * beat::frame_size);
  const auto write = [&](std::size_t frame, std::span<const float> more) {
    samples.resize(frame * beat::frame_size);
    samples.insert(samples.end(), more.begin(), more.end());
    if (times == nullptr) return;
    times->resize(frame);
    for (std::size_t i = 0; i < more.size(); i += beat::frame_size)
      times->push_back(static_cast<double>(gate.position() + i) / beat::rate);
  };
  const auto end = [&](const audio::Block& block) { take({samples.data(), block.samples}, block); };
  play([&](std::span<const float> more) { gate.push(more, {write, end}); });
  gate.finish({write, end});
}

void for_each_block(const std::string& path, const audio::GateOptions& options, BlockSink take,
                    std::vector<double>* times) {
  for_each_block([&](audio::Sink sink) { play_file(path, sink); }, options, take, times);
}

std::vector<float> spectra_of(std::span<const float> block) {
  std::vector<float> spectra = sequence_of(block);
  spectra.resize(block.size() / beat::frame_size * spectrum_bands);
  return spectra;
}

void complete_spectra(std::span<float> block, std::size_t frames) {
  const std::span<float> heard = block.first(frames * spectrum_bands);
  const float gain = 100 / std::max(audio::mean(heard), 1e-12F);
  kernels<audio::SampleKernels>().compress(heard.data(), heard.size(), false, gain, 1);
  for (std::size_t i = heard.size(); i < block.size(); ++i) block[i] = block[i - heard.size()];
}

std::vector<float> sequence_of(std::span<const float> samples) {
  audio::Stft stft(audio::band_energies(spectrum_bands));
  const std::size_t frames = stft.frames_in(samples.size());
  std::vector<float> spectra(beat::frames * spectrum_bands);
  stft.transform(samples, {spectra.data(), frames * spectrum_bands});
  complete_spectra(spectra, frames);
  return spectra;
}

}  // namespace neuma::genre
