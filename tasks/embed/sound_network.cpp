#include <neuma/base/error.h>
#include <neuma/nn/named_session.h>
#include <neuma/tasks/embed/sound_network.h>

#include <algorithm>
#include <bit>

namespace neuma::embed {
namespace {

constexpr std::size_t most_channels = 8;
/// A network that turns fewer values into fewer still is one of features, such as a classifier.
constexpr std::size_t shortest_window = 64;

[[noreturn]] void refuse(const nn::Shape& x, const nn::Shape& y) {
  fail("expected a model from sound to sound, but this takes ", x.text(), " and gives ", y.text());
}

class Streamed final : public SoundNetwork {
 public:
  explicit Streamed(const nn::Model& model) : stream_(model, {}, block) {
    inputs = model.input_shape().back();
    outputs = model.output_shape().back();
    y_.resize(block * outputs);
  }
  void push(std::span<const float> frames, audio::Sink sink) override {
    sink(stream_.process(frames, y_));
  }

 private:
  nn::Stream stream_;
  std::vector<float> y_;
};

/// A port as sound: its longest axis is time, and it may have one for channels, before or after.
struct Frames {
  float* data;
  std::size_t time = 1, step = 1, channels;

  explicit Frames(const nn::Port& port) : data(port.values.data()) {
    for (std::size_t axis = 0; axis < port.shape.rank(); ++axis) {
      step = port.shape[axis] > time ? 1 : step * port.shape[axis];
      time = std::max(time, port.shape[axis]);
    }
    channels = port.values.size() / time;
  }
  float& at(std::size_t t, std::size_t c) const {
    return data[t * step + c * (step == 1 ? time : 1)];
  }
};

const nn::Port& first_of(const std::vector<nn::Port>& ports) {
  if (ports.empty() || ports[0].values.empty())
    fail("expected a model from sound to sound, but this has no input or no output");
  return ports[0];
}

/// With state, the windows follow one another. Without, they overlap, and only their middles are
/// kept, where the network has heard enough on both sides. An output that is shorter than its
/// window belongs to the window's end, as after causal convolutions without padding.
class Windowed final : public SoundNetwork {
 public:
  explicit Windowed(const nn::Model& model)
      : session_(model, window), x_(first_of(session_.inputs())), y_(first_of(session_.outputs())) {
    const std::vector<nn::Port>&in = session_.inputs(), &out = session_.outputs();
    const bool has_state = in.size() > 1;
    if (std::max(x_.channels, y_.channels) > most_channels || y_.time > x_.time ||
        y_.time < (has_state || x_.time < shortest_window ? x_.time : x_.time / 2))
      refuse(in[0].shape, out[0].shape);
    if (x_.time > 64 && std::has_single_bit(x_.time - 1))
      fail("expected a model from sound to sound, but this takes ", in[0].shape.text(),
           ", as of a spectrum");
    for (std::size_t n = 1; n < in.size(); ++n) {
      if (std::ranges::count(out, std::optional(n), &nn::Port::tied) > 0) continue;
      if (n >= out.size() || out[n].tied || out[n].values.size() != in[n].values.size())
        fail("the input \"", in[n].name, "\" is neither sound nor state; `set` or `tie` it");
      session_.tie(out[n].name, in[n].name);
    }
    inputs = x_.channels;
    outputs = y_.channels;
    hop_ = has_state ? y_.time : nn::divide_up(y_.time, 2);
    ahead_ = has_state ? 0 : y_.time / 8;
    filled_ = x_.time - hop_ - ahead_;
    backlog = hop_ + ahead_ - 1;
    kept_.resize(hop_ * outputs);
  }

  void push(std::span<const float> frames, audio::Sink sink) override {
    for (std::size_t i = 0; i < frames.size(); i += inputs) {
      for (std::size_t c = 0; c < inputs; ++c) x_.at(filled_, c) = frames[i + c];
      if (++filled_ < x_.time) continue;
      session_.run();
      for (std::size_t k = 0; k < kept_.size(); ++k)
        kept_[k] = y_.at(y_.time - ahead_ - hop_ + k / outputs, k % outputs);
      sink(kept_);
      filled_ -= hop_;
      for (std::size_t c = 0; c < inputs; ++c) {
        for (std::size_t t = 0; t < filled_; ++t) x_.at(t, c) = x_.at(t + hop_, c);
      }
    }
  }

 private:
  nn::NamedSession session_;
  Frames x_, y_;
  std::size_t hop_, ahead_, filled_;
  std::vector<float> kept_;
};

}  // namespace

std::unique_ptr<SoundNetwork> SoundNetwork::of(const nn::Model& model) {
  if (model.info.find("ports") != nullptr) return std::make_unique<Windowed>(model);
  const nn::Graph& graph = model.graph();
  const nn::Shape x = model.input_shape(), y = model.output_shape();
  if (x.rank() != 2 || y.rank() != 2 || graph.input_count() != 1 ||
      std::max(x.back(), y.back()) > most_channels)
    refuse(x, y);
  const bool streams =
      !graph.first_look_ahead() && graph.output_time(1) == 1 && graph.output_time(window) == window;
  if (streams) return std::make_unique<Streamed>(model);
  return std::make_unique<Windowed>(model);
}

}  // namespace neuma::embed
