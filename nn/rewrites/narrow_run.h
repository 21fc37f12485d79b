// A run of narrow layers, compiled to the stages of narrow_stages.h.
#pragma once

#include <neuma/nn/layers/window.h>
#include <neuma/nn/rewrites/narrow_stages.h>
#include <neuma/nn/rewrites/rewrites.h>

namespace neuma::nn {

struct NarrowRun final : Draft::Derived {
  /// Where the model has the weights of a stage, or its b' and w'.
  struct Source {
    std::size_t stage, group;
    bool is_scale, is_depthwise, half;
    const float *w, *b;
  };

  std::vector<Stage> stages;  // The first one's y is the input.
  std::vector<Source> sources;
  Floats weights;
  ChannelRows output;
  std::size_t floats = 0;  // Of all rows.
  std::size_t length_count = 1;
  std::uint32_t lengths[StagePiece::most_lengths] = {1};  // Of the rings.

  /// Takes the nodes from `first` to `end`, which read one value from outside and give one. False
  /// if their history is too long.
  bool compile(const Draft& draft, std::size_t first, std::size_t end);
  void compute() override;
};

/// A dense layer or a convolution as a window; any other layer as one of no width.
Window window_of(const Draft::Node& node);
/// Whether `compile` takes the layer, given rows of few channels.
bool can_be_stage(const Draft::Node& node);

}  // namespace neuma::nn
