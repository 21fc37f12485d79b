#include <neuma/base/error.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/beats/follower.h>

#include <cmath>
#include <cstring>

namespace neuma::beats {
namespace {

constexpr std::size_t context_frames = feature_reach + network_reach, window_frames = 4096;
/// Silence around the recording, so that a beat on its very edge has a whole peak.
constexpr std::size_t margin_frames = 10;

float centroid(const Frame& powers) {
  float moment = 0, sum = 1e-30F;
  for (std::size_t b = 0; b < bands; ++b) {
    moment += static_cast<float>(b) * powers[b];
    sum += powers[b];
  }
  return moment / sum;
}

}  // namespace

const nn::Model& network_of(const nn::ModelFile& model) {
  const Json* recipe = model.info.find("recipe");
  if (recipe != nullptr && *recipe != Json("beats"))
    fail("expected a beats model, found a ", recipe->string(), " model");
  const auto& network = model.part_as<nn::Model>("network");
  if (network.input_shape() != nn::Shape{nn::any_length, feature_count} ||
      network.output_shape() != nn::Shape{nn::any_length, output_count} ||
      network.graph().output_time(window_frames) != window_frames)
    fail("expected a beats model, found a network with other inputs or outputs");
  return network;
}

Follower::Follower(const nn::Model& network, const DecoderOptions& options)
    : network_(network), decoder_(options), powers_(margin_frames) {}

/// Hands the next `count` frames to the decoder.
void Follower::listen(std::size_t count) {
  const std::size_t size = powers_.size();
  std::vector<float> features(size * feature_count);
  const std::vector<float> loudness = describe(powers_, features.data());
  nn::Session session(network_, 1, size);
  const nn::Values& y = session.run(nn::Input(features.data(), 1, size, feature_count));
  std::vector<Activation> frames(count);
  std::memcpy(static_cast<void*>(frames.data()), y.at(0, heard_), count * sizeof(Activation));
  std::vector<float> brightness(count);
  for (std::size_t t = 0; t < count; ++t) brightness[t] = centroid(powers_[heard_ + t]);
  decoder_.push(frames, std::span(loudness).subspan(heard_, count), brightness);
}

void Follower::push(std::span<const Frame> powers) {
  for (const Frame& frame : powers) {
    // Samples that are not numbers count as silence.
    powers_.push_back(frame);
    for (float& power : powers_.back()) power = std::isfinite(power) ? power : 0;
    if (powers_.size() < heard_ + window_frames + context_frames) continue;
    listen(window_frames);
    powers_.erase(powers_.begin(), powers_.end() - 2 * context_frames);
    heard_ = context_frames;
  }
}

std::vector<Tick> Follower::finish() {
  powers_.resize(powers_.size() + margin_frames);
  listen(powers_.size() - heard_);
  std::vector<Tick> ticks = decoder_.finish();
  for (Tick& tick : ticks) tick.time -= static_cast<double>(margin_frames) / frame_rate;
  return ticks;
}

}  // namespace neuma::beats
