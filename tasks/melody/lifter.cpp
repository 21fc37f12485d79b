#include <neuma/nn/layers.h>
#include <neuma/tasks/melody/lifter.h>

namespace neuma::melody {
namespace {

std::vector<std::pair<std::string, nn::Shape>> array_shapes() {
  return {{"0.weight", {Lifter::hidden, Texture::feature_count}},
          {"0.bias", {Lifter::hidden}},
          {"2.weight", {2, Lifter::hidden}},
          {"2.bias", {2}}};
}

nn::Model pass_from(const std::int16_t* thousandths) {
  nn::Arrays arrays;
  for (const auto& [name, shape] : array_shapes()) {
    nn::Tensor values(shape);
    for (float& value : values) value = static_cast<float>(*thousandths++) / 1000;
    arrays.add(name, shape, values);
  }
  return {Lifter::network().graph(), arrays};
}

/// Whether the notes are chords of one size that follow each other, so that all voices move as one.
bool is_homorhythmic(const Notes& notes, const Texture& texture) {
  std::size_t voices = 1;
  while (voices < notes.size() && texture.chord_of(voices) == 0) ++voices;
  if (voices == 1 || notes.size() % voices != 0) return false;
  for (std::size_t i = 0; i < notes.size(); ++i) {
    const std::size_t chord = i / voices, next = (chord + 1) * voices;
    const bool is_held = next < notes.size() && 2 * (notes[i].end - notes[next].start).count >
                                                    notes[next].duration().count;
    if (texture.chord_of(i) != chord || is_held) return false;
  }
  return true;
}

}  // namespace

nn::Model Lifter::network() {
  return {{Texture::feature_count}, {nn::Dense(hidden), nn::Relu(), nn::Dense(2), nn::Softmax()}};
}

std::vector<float> Lifter::weights_of(const nn::Model& pass) {
  const nn::Arrays arrays = pass.arrays();
  std::vector<float> weights;
  for (const auto& [name, shape] : array_shapes()) {
    const nn::Tensor values = arrays.floats(name, shape);
    weights.insert(weights.end(), values.begin(), values.end());
  }
  return weights;
}

const Lifter& Lifter::shipped() {
  static const Lifter lifter{{pass_from(lifter_weights[0]), pass_from(lifter_weights[1])}};
  return lifter;
}

std::vector<float> Lifter::beliefs(const Texture& texture) const {
  std::vector<float> beliefs = texture.skyline();
  for (const nn::Model& pass : passes) {
    const nn::Tensor both = pass.predict(texture.features(beliefs));
    for (std::size_t i = 0; i < beliefs.size(); ++i) beliefs[i] = both(i, 1);
  }
  return beliefs;
}

Notes Lifter::lift(const Notes& all, int ppq) const {
  const Notes notes = without_unisons(all);
  if (is_one_line(notes, ppq)) return top_line(notes, ppq);

  const Texture texture(notes, ppq);
  if (is_homorhythmic(notes, texture)) return top_line(notes, ppq);
  const std::vector<float> belief = beliefs(texture);
  Notes tune;
  for (std::size_t first = 0, end = 0; first < notes.size(); first = end) {
    // At most one note of a chord is the tune, so their probabilities add up.
    std::size_t best = first;
    float chance = 0;
    for (; end < notes.size() && texture.chord_of(end) == texture.chord_of(first); ++end) {
      chance += belief[end];
      if (belief[end] >= belief[best]) best = end;
    }
    // A note that carries the tune straight on, by a step at most, needs less belief.
    const bool goes_on =
        !tune.empty() && std::abs(tune.back().pitch - notes[best].pitch) <= 2 &&
        2 * (notes[best].start - tune.back().end).count < notes[best].duration().count;
    if (chance < (goes_on ? 0.15F : 0.5F)) continue;
    if (!tune.empty() && tune.back().end >= notes[best].end) tune.back().end = notes[best].start;
    tune.push_back(notes[best]);
  }
  // Chords alone have no better tune than their top notes.
  return 20 * tune.size() < texture.chord_of(notes.size() - 1) + 20 ? top_line(notes, ppq) : tune;
}

}  // namespace neuma::melody
