#include <neuma/audio/front_end.h>
#include <neuma/audio/signals.h>
#include <neuma/base/math.h>

#include <algorithm>

namespace neuma::audio {

FrontEnd::FrontEnd(Kind kind, const GateOptions& gate) {
  if (kind == Kind::beat_matrix) {
    beat_.emplace(beat::rate, gate);
    return;
  }
  if (kind == Kind::spectra) stft_.emplace(band_energies(spectrum_bands));
  row_.resize(beat::frames * (stft_ ? spectrum_bands : beat::frame_size));
  gate_memory_.resize(Gate::memory_size());
  gate_ = {gate, gate_memory_.data()};
  seconds_.resize(beat::frames);
}

void FrontEnd::hear(std::span<const float> samples, bool is_last, RowSink sink) {
  if (beat_) {
    const auto take = [&](Row matrix) { sink(matrix, beat_->block()); };
    return is_last ? beat_->finish(take) : beat_->push(samples, take);
  }
  const auto write = [&](std::size_t frame, Row some) {
    const std::size_t frames = some.size() / beat::frame_size;
    for (std::size_t t = 0; t < frames; ++t)
      seconds_[frame + t] =
          static_cast<double>(gate_.position() + t * beat::frame_size) / beat::rate;
    if (stft_)
      return stft_->transform(some, {&row_[frame * spectrum_bands], frames * spectrum_bands});
    std::copy(some.begin(), some.end(), &row_[frame * beat::frame_size]);
  };
  const auto end = [&](const Block& block) {
    if (!stft_) return sink({row_.data(), block.samples}, block);
    const std::size_t heard = block.frames() * spectrum_bands;
    const float gain = 100 / std::max(mean({row_.data(), heard}), 1e-12F);
    kernels<SampleKernels>().compress(row_.data(), heard, false, gain, 1);
    for (std::size_t i = heard; i < row_.size(); ++i) row_[i] = row_[i - heard];
    sink(row_, block);
  };
  is_last ? gate_.finish({write, end}) : gate_.push(samples, {write, end});
}

void FrontEnd::play(Reader& reader, RowSink sink) {
  stream_mono(reader, beat::rate, highest_band, [&](Row samples) { push(samples, sink); });
  finish(sink);
}

void FrontEnd::hand_over(std::span<const float> row, Floats& place) {
  if (!beat_) return row_.swap(place);
  std::copy(row.begin(), row.end(), place.begin());
}

std::vector<float> beat_matrices(Reader&& reader) {
  std::vector<float> matrices;
  FrontEnd(FrontEnd::Kind::beat_matrix).play(reader, [&](Row matrix, const Block& /*block*/) {
    matrices.insert(matrices.end(), matrix.begin(), matrix.end());
  });
  constexpr double frames_a_second = beat::frames / beat::seconds;
  if (reader.frames_read() * frames_a_second < reader.format().rate)
    fail_as_too_short(reader, 1 / frames_a_second);
  if (matrices.empty()) matrices.assign(beat::size, static_cast<float>(math::log(0.01)));
  return matrices;
}

}  // namespace neuma::audio
