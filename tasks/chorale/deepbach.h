// DeepBach's networks, one for each voice. Each reads three one-hot inputs: the steps before the
// place, the other voices at the place, and the steps after it, farthest first.
#pragma once

#include <neuma/tasks/chorale/network.h>

namespace neuma::chorale {

class WindowDesign final : public Design {
 public:
  /// `window` steps on each side.
  WindowDesign(const Ranges& ranges, int window);

  std::vector<nn::Shape> inputs() const override;
  /// Hold, rest, any pitch outside the voice's range, and each pitch inside it.
  std::size_t classes(int voice) const override;
  int write(const Excerpt& excerpt, std::span<float* const> inputs) const override;
  int class_of(int symbol, int voice, int anchor) const override;

 private:
  void write_step(const Excerpt& excerpt, int step, float* row) const;

  Ranges ranges_;
  int window_;
  std::size_t width_;  // Of one step.
};

struct WindowNetwork {
  enum class Variant {
    deepbach,  // Two stacks of LSTMs and a centre network, merged.
    skip,      // The same with dropout on the inputs, and connections past each LSTM.
    mlp,       // One hidden layer on the whole window.
    maxent     // A softmax straight on the whole window.
  };

  Variant variant = Variant::deepbach;
  std::vector<std::size_t> lstm = {200, 200};
  std::size_t dense = 200;
};

/// It ends in logits.
nn::Graph window_graph(const WindowDesign& design, int voice, const WindowNetwork& network);

}  // namespace neuma::chorale
