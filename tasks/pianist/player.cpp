#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/tasks/pianist/feeds.h>
#include <neuma/tasks/pianist/player.h>

namespace neuma::pianist {
namespace {

const Json& features_of(const nn::ModelFile& file) {
  // A model that is scored at the end of its training has its features, but no record yet.
  if (const Json* recipe = file.info.find("recipe"); recipe && recipe->string() != "pianist")
    fail("expected a model of the recipe pianist, found one of ", recipe->string());
  return file.info["features"];
}

Surprise surprise_of_frames(const Pianist& pianist, const midi::PianoRoll& roll) {
  const auto loss = kernels<nn::GradientKernels>().binary_cross_entropy;
  nn::Stream stream(pianist.network);
  std::array<float, midi::pitch_count> keys, unused_gradient;
  write_frame(roll, 0, 0, keys.data());
  Surprise total;
  for (std::size_t frame = 1; frame < roll.frames; ++frame, ++total.count) {
    const std::span<const float> logits = stream.step(keys);
    write_frame(roll, frame, 0, keys.data());
    total.nats += loss(unused_gradient.data(), logits.data(), keys.data(), keys.size(), 1);
  }
  return total;
}

}  // namespace

Pianist::Pianist(const nn::ModelFile& file)
    : encoding(encoding_named(features_of(file)["encoding"].string())),
      frame_rate(file.info["features"]["frame-rate"].number()),
      network(file.part_as<nn::Model>("network")) {
  if (!(frame_rate >= 1 && frame_rate <= ticks_per_second))
    fail("expected 1 to ", ticks_per_second, " frames a second, found ", frame_rate);
  const std::size_t outputs = encoding == Encoding::roll ? midi::pitch_count : event_count;
  if (network.output_shape() != nn::Shape{nn::any_length, outputs} ||
      network.graph().output_time(1024) != 1024)
    fail("expected ", outputs, " outputs at every step, found ", network.output_shape().text());
}

void Player::skim(Event event) {
  memory_.add(event);
  listener_.hear(event);
}

void Player::hear(std::span<const Event> events,
                  FunctionRef<void(std::size_t, std::span<const float>)> take) {
  std::array<float, fact_width> facts;
  std::array<float, pointer_width> pointers;
  const nn::Input inputs[] = {{facts.data(), 1, 1, fact_width},
                              {pointers.data(), 1, 1, pointer_width}};
  for (std::size_t i = 0; i < events.size(); ++i) {
    skim(events[i]);
    listener_.describe(0, facts.data(), pointers.data());
    take(i, stream_.step(inputs));
  }
}

std::array<Surprise, 4> surprise_of(const Pianist& pianist, std::span<const Event> piece) {
  if (pianist.encoding == Encoding::roll)
    return {surprise_of_frames(pianist, midi::piano_roll(to_score(piece), pianist.frame_rate))};
  const auto loss = kernels<nn::GradientKernels>().cross_entropy;
  Player player(pianist);
  std::array<float, event_count> unused_gradient;
  std::array<Surprise, 4> kinds;
  player.hear(piece, [&](std::size_t i, std::span<const float> logits) {
    if (i + 1 == piece.size()) return;
    Surprise& kind = kinds[static_cast<int>(piece[i + 1].kind())];
    kind.nats += loss(unused_gradient.data(), logits.data(), piece[i + 1].id, event_count, 1);
    ++kind.count;
  });
  return kinds;
}

}  // namespace neuma::pianist
