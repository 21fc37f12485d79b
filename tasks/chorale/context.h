// What the `chorale` network is told about a place: a list of facts, each a symbol of one embedding
// table. Every pitch is given as an interval from the voice's own last note, the anchor, and so is
// the answer. What is learned in one key thus holds in all, and a rule about intervals, such as
// "no parallel fifths", is a rule about one or two facts.
#pragma once

#include <neuma/tasks/chorale/network.h>

namespace neuma::chorale {

class ContextDesign final : public Design {
 public:
  ContextDesign();

  /// The rows of the embedding table.
  std::size_t symbols() const { return symbols_; }
  std::vector<nn::Shape> inputs() const override { return {{facts_}}; }
  std::size_t classes(int /*voice*/) const override { return symbol_count; }
  /// A fact that is not known is -1.
  int write(const Excerpt& excerpt, std::span<float* const> inputs) const override;
  /// Intervals wrap round, so each pitch has a class of its own.
  int class_of(int symbol, int /*voice*/, int anchor) const override {
    return is_pitch(symbol) ? (symbol - anchor + 192) % 128 : symbol;
  }

 private:
  std::size_t facts_, symbols_;
};

}  // namespace neuma::chorale
