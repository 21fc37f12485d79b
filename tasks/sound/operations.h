// The front end as two operations, which can open any graph so that it takes samples.
#pragma once

#include <neuma/nn/exchange/onnx_layer.h>
#include <neuma/nn/layer.h>

namespace neuma::audio {
class Stft;
struct SpectrumTables;
}  // namespace neuma::audio

namespace neuma::sound {

/// Samples [time, 1] to the powers of mel bands, [frames, bands]. Frame t is the `frame` samples
/// from t x hop on, under a Hann window. The bands are triangles of equal area on HTK's mel scale,
/// so white noise gives each its own power. They lie above what a DC offset reaches, and below 90%
/// of half the rate, where a resampler changes nothing. It streams.
class MelBands : public nn::Layer, public nn::OnnxLayer {
 public:
  struct Settings {
    std::size_t bands = 40, rate = 22050, frame = 512, hop = 256;
  } settings;

  MelBands() = default;
  explicit MelBands(const Settings& chosen) : settings(chosen) {}

  std::string_view kind() const override { return "melbands"; }
  void fields(nn::Fields& fields) override;
  nn::Shape build(std::span<const nn::Shape> inputs,
                  std::vector<nn::Parameter>& parameters) const override;
  std::size_t output_time(std::size_t time) const override;
  nn::Needs needs(const nn::Pass& pass) const override;
  bool takes_blocks(bool /*training*/) const override { return true; }
  void forward(const nn::Pass& pass) const override;
  void backward(const nn::Pass& pass, nn::Backward& gradients) const override;
  std::string to_onnx(nn::OnnxGraph& op, const Operands& operands) const override;

  /// Band b rises from corner b and falls to corner b + 2, in Hz.
  std::vector<double> corners() const;
  /// Made when first asked for, as by `build`. Copies of the layer share them.
  const audio::SpectrumTables& tables() const;

 private:
  mutable std::shared_ptr<const audio::Stft> stft_;
};

/// The logarithm of powers, from 0 at so many decibels under the sample's largest to 1 at that; see
/// `log_level`. It takes a sample whole. The layer `log` is the one that streams.
class LogLevel : public nn::Layer, public nn::OnnxLayer {
 public:
  struct Settings {
    float decibels = 60;
  } settings;

  LogLevel() = default;
  explicit LogLevel(float decibels) : settings{decibels} {}

  std::string_view kind() const override { return "loglevel"; }
  void fields(nn::Fields& fields) override { fields.real("decibels", settings.decibels); }
  nn::Shape build(std::span<const nn::Shape> inputs,
                  std::vector<nn::Parameter>& parameters) const override;
  bool is_causal() const override { return false; }
  bool works_in_place(bool /*training*/) const override { return true; }
  void forward(const nn::Pass& pass) const override;
  void backward(const nn::Pass& pass, nn::Backward& gradients) const override;
  std::string to_onnx(nn::OnnxGraph& op, const Operands& operands) const override;

  /// The decibels as a ratio of powers.
  float range() const;
};

/// A specimen of each, for `nn::ModelFile::load` and `nn::parse_layers`.
const nn::Layers& operations();

}  // namespace neuma::sound
