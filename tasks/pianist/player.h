// A trained model at the keyboard: it follows one piece, and says what may come next.
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/pianist/listener.h>
#include <neuma/tasks/pianist/network.h>

namespace neuma::pianist {

/// A model of the recipe `pianist`, checked. The file must outlive it.
struct Pianist {
  explicit Pianist(const nn::ModelFile& file);

  Encoding encoding;
  double frame_rate;
  const nn::Model& network;
};

/// Runs a network of the event encoding along a piece.
class Player {
 public:
  explicit Player(const Pianist& pianist) : stream_(pianist.network) {}
  Player(const Player&) = delete;
  Player& operator=(const Player&) = delete;

  /// Takes in an event without running the network, which is far quicker.
  void skim(Event event);
  /// Takes in events, and gives `take` the place of each with the logits of the event after it.
  void hear(std::span<const Event> events,
            FunctionRef<void(std::size_t, std::span<const float>)> take);

  const Listener& listener() const { return listener_; }
  const std::vector<Strike>& notes() const { return memory_.notes(); }

 private:
  Memory memory_;
  Listener listener_{memory_};
  nn::Stream stream_;
};

/// The negative log-likelihood: the sum of -ln p over some targets, and their number.
struct Surprise {
  double nats = 0, count = 0;
  double mean() const { return nats / count; }
};

/// Of every event but the first, by `Event::Kind`, from a state of zeros that is carried through
/// the piece. For the roll, all is in the first: of every frame but the first, summed over its
/// keys.
std::array<Surprise, 4> surprise_of(const Pianist& pianist, std::span<const Event> piece);

}  // namespace neuma::pianist
