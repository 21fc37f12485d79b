// A model of sounds is one graph, from the samples of a window to its scores: `MelBands`,
// `LogLevel` and a network. Windows overlap, so whatever listens to a recording computes each frame
// once, with the first operation's tables, and runs the network alone on each window.
#pragma once

#include <neuma/audio/resampler.h>
#include <neuma/nn/model.h>
#include <neuma/nn/model_file.h>
#include <neuma/tasks/sound/operations.h>
#include <neuma/tasks/sound/windows.h>

namespace neuma::sound {

/// Whether its feature settings are those of a `FrontEnd`.
bool is_model_of_sounds(const nn::ModelFile& model);

/// The operations that feature settings describe, and how the window slides.
struct FrontEnd {
  MelBands mel;
  LogLevel level;
  std::size_t frames = 64;
  double background = -70;  // In decibels; see `Tables`.

  FrontEnd() = default;
  explicit FrontEnd(const Json& features);
  Json features() const;

  nn::Shape shape() const { return {frames, mel.settings.bands}; }
  /// For samples at its own rate. They last as long as this does.
  Tables tables() const;
};

/// The whole model, of a network on windows of log levels; and that network again.
nn::Model with_front_end(const FrontEnd& front_end, const nn::Model& network);
nn::Model without_front_end(const nn::Model& model);

/// The functions of windows.h with memory of their own. After construction nothing allocates.
class Windows {
 public:
  /// For mono samples at `rate`.
  Windows(FrontEnd front_end, int rate);
  Windows(Windows&&) = default;

  void push(std::span<const float> samples, WindowSink sink) {
    sound::push(tables_, state_, samples, sink);
  }
  void finish(WindowSink sink) { sound::finish(tables_, state_, sink); }
  /// Within a sink: where the window's middle starts in the recording.
  double seconds_before(const Window& window) const;
  const Tables& tables() const { return tables_; }

 private:
  FrontEnd front_end_;
  int rate_;
  audio::Resampler resampler_;
  Tables tables_;
  Floats memory_;
  State state_;
};

}  // namespace neuma::sound
