#include <neuma/base/error.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/embed/sound_network.h>

namespace neuma::embed {
namespace {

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

}  // namespace

std::unique_ptr<SoundNetwork> SoundNetwork::of(const nn::Model& model) {
  const nn::Shape x = model.input_shape(), y = model.output_shape();
  if (x.rank() != 2 || y.rank() != 2 || model.graph().output_time(block) != block)
    fail("expected a model from sound to sound, but this takes ", x.text(), " and gives ",
         y.text());
  return std::make_unique<Streamed>(model);
}

}  // namespace neuma::embed
