#include <neuma/audio/resampler.h>
#include <neuma/audio/stft.h>
#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/nn/layers/window.h>
#include <neuma/tasks/sound/operations.h>
#include <neuma/tasks/sound/windows.h>

#include <cmath>

namespace neuma::sound {
namespace {

constexpr std::size_t alignment = audio::frames_at_once;  // Of the FFT's scratch, in floats.

void check_within(std::string_view name, double value, double least, double most) {
  if (!(value >= least && value <= most))
    fail(name, " must be from ", least, " to ", most, ", not ", value);
}

void check_opens_graph(const nn::Backward& gradients) {
  if (gradients.input().data != nullptr) fail("no layer with weights may come before a front end");
}

}  // namespace

void MelBands::fields(nn::Fields& fields) {
  fields.count("bands", settings.bands);
  fields.count("rate", settings.rate);
  fields.count("frame", settings.frame);
  fields.count("hop", settings.hop);
}

std::vector<double> MelBands::corners() const {
  // Under a Hann window, a constant reaches bins 0 and 1 alone.
  const auto rate = static_cast<double>(settings.rate);
  return audio::mel_frequencies(settings.bands + 2, 1.01 * rate / settings.frame, 0.45 * rate,
                                audio::MelScale::htk);
}

const audio::SpectrumTables& MelBands::tables() const {
  if (stft_) return stft_->tables();
  const auto [bands, rate, frame, hop] = settings;
  check_within("rate", rate, audio::lowest_rate, audio::highest_rate);
  check_within("frame", frame, 16, 1 << 16);
  check_within("hop", hop, 1, frame);
  const std::size_t bins = frame / 2;
  check_within("bands", bands, 1, bins);
  // A window's squares sum to 3/8 of the frame, and a band's weights to frame / rate.
  const double gain = std::sqrt(8.0 * rate / 3) / frame;
  stft_ = std::make_shared<const audio::Stft>(audio::StftOptions{
      audio::hann_window(frame, gain), frame, hop, audio::Keep::power,
      audio::triangular_bands(corners(), rate, frame, audio::Triangle::unit_area)});
  return stft_->tables();
}

nn::Shape MelBands::build(std::span<const nn::Shape> inputs,
                          std::vector<nn::Parameter>& /*parameters*/) const {
  if (nn::one_sequence(inputs).back() != 1)
    fail("expected mono samples, [time, 1], found ", inputs[0].text());
  stft_.reset();  // The settings may have changed.
  const std::size_t bands = tables().columns;
  return nn::windowed_shape(inputs, nn::Dimensions::one, {settings.frame, settings.hop}, {})
      .with(1, bands);
}

std::size_t MelBands::output_time(std::size_t time) const {
  return nn::Window{settings.frame, settings.hop}.output_size(time);
}

nn::Needs MelBands::needs(const nn::Pass& pass) const {
  return {.saved = alignment + audio::scratch_size(tables()) + settings.frame + pass.input().time,
          .state = pass.input().batch * settings.frame};
}

/// A stream's state is the samples from the start of its next frame on.
void MelBands::forward(const nn::Pass& pass) const {
  const nn::Values &x = pass.input(), &y = pass.output;
  const std::size_t past = reinterpret_cast<std::uintptr_t>(pass.saved) / sizeof(float) % alignment;
  float* const scratch = pass.saved + (alignment - past);
  float* const joined = scratch + audio::scratch_size(tables());
  const std::size_t waiting = pass.position - output_time(pass.position) * settings.hop;
  for (std::size_t b = 0; b < x.batch; ++b) {
    const float* samples = x.at(b, 0);
    if (pass.state != nullptr) {
      float* const state = pass.state + b * settings.frame;
      const std::size_t used = y.time * settings.hop;
      nn::copy(joined, state, waiting);
      nn::copy(joined + waiting, samples, x.time);
      nn::copy(state, joined + used, waiting + x.time - used);
      samples = joined;
    }
    kernels<audio::SpectrumKernels>().analyse(tables(), samples, settings.hop, y.length(b),
                                              {y.at(b, 0), y.channels, 1}, scratch);
  }
  nn::clear_padding(y);
}

void MelBands::backward(const nn::Pass& /*pass*/, nn::Backward& gradients) const {
  check_opens_graph(gradients);
}

nn::Shape LogLevel::build(std::span<const nn::Shape> inputs,
                          std::vector<nn::Parameter>& /*parameters*/) const {
  check_within("decibels", settings.decibels, 1, 150);
  return nn::one_input(inputs);
}

float LogLevel::range() const {
  return static_cast<float>(math::pow(10, settings.decibels / 10.0));
}

void LogLevel::forward(const nn::Pass& pass) const {
  const nn::Values& x = pass.input();
  for (std::size_t b = 0; b < x.batch; ++b) {
    const std::span<const float> powers(x.at(b, 0), x.length(b) * x.step_size());
    log_level(pass.output.at(b, 0), powers.data(), powers.size(), peak_of(powers), range());
  }
  nn::clear_padding(pass.output);
}

void LogLevel::backward(const nn::Pass& /*pass*/, nn::Backward& gradients) const {
  check_opens_graph(gradients);
}

const nn::Layers& operations() {
  static const nn::Layers layers = {MelBands(), LogLevel()};
  return layers;
}

}  // namespace neuma::sound
