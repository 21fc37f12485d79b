#pragma once

#include <neuma/nn/graph.h>
#include <neuma/tasks/pianist/listener.h>

namespace neuma::pianist {

/// What a network reads and predicts: the next event, or the next frame of the piano roll.
enum class Encoding { events, roll };
Encoding encoding_named(std::string_view name);

struct Design {
  Encoding encoding = Encoding::events;
  std::string_view cell = "gru";  // Or "lstm", or "attention".
  std::size_t layers = 2, units = 192;
  std::size_t attention = 0;  // Layers of self-attention after those.
  std::size_t window = 64;    // The steps that attention sees.
};

/// For events, the inputs are a `Listener`'s facts and pointers, and the output is a logit for each
/// event. For the roll, a frame of 128 keys gives a logit for each key.
nn::Graph network(const Design& design, const Vocabulary& size = vocabulary());

}  // namespace neuma::pianist
