#include <neuma/midi/plausible_key.h>

#include <algorithm>
#include <utility>

namespace neuma::midi {
namespace {

/// A pitch class counts 1 for being there, and its share of the time; and more if the music starts
/// or ends on it. Of a chord, that is the lowest note.
std::array<double, 12> prominence_of(const std::vector<Note>& notes) {
  constexpr double first = 2, last = 0.7;
  const auto ticks = [](const Note& note) {
    return static_cast<double>(note.duration().count + 1);
  };
  std::array<double, 12> weights{};
  double total = 0;
  for (const Note& note : notes) {
    weights[note.pitch % 12] += ticks(note);
    total += ticks(note);
  }
  for (double& weight : weights) weight = weight > 0 ? 1 + weight / total : 0;
  const auto rising = [](const Note& note) { return std::pair(note.start, +note.pitch); };
  const auto falling = [](const Note& note) { return std::pair(note.start, -note.pitch); };
  weights[std::ranges::min(notes, {}, rising).pitch % 12] += first;
  weights[std::ranges::max(notes, {}, falling).pitch % 12] += last;
  return weights;
}

}  // namespace

Key plausible_key(const Score& score, std::optional<Key> found) {
  // By semitones above the tonic, in major and in minor: the triad is cheap, the rest of the scale
  // dearer, and other notes dearest.
  constexpr double degree_costs[2][12] = {{0, 7, 1, 7, 0.4, 1.3, 6, 0.3, 7, 1.2, 6, 1.4},
                                          {0, 7, 1, 0.4, 7, 1.3, 6, 0.3, 1.4, 4, 1.7, 1.7}};
  constexpr double minor_cost = 1.4, accidentals_cost = 0.5, signature_gain = 4, found_gain = 1;
  constexpr std::size_t few_notes = 10;

  const std::vector<Note> notes = pitched_notes(score);
  if (notes.empty() || (found && notes.size() > few_notes)) return found.value_or(Key());
  if (found && find_key(score).value_or(KeyEstimate()).confidence > 0.5) return *found;
  const std::array<double, 12> weights = prominence_of(notes);
  const bool is_signed = std::ranges::any_of(score.key_signatures, [](const KeySignature& said) {
    return said.sharps != 0 || said.minor;
  });
  const auto cost_of = [&](Key key) {
    double cost = (key.minor ? minor_cost : 0) - (key == found ? found_gain : 0);
    if (key != Key{0} && key != Key{9, true}) cost += accidentals_cost;
    for (int i = 0; i < 12; ++i)
      cost += weights[(key.tonic + i) % 12] * degree_costs[key.minor ? 1 : 0][i];
    if (!is_signed) return cost;
    // A signature that says major may well mean the relative minor.
    const KeySignature& said = score.key_signatures.back();
    if (KeySignature{{}, said.sharps, key.minor}.tonic() != key.tonic) return cost;
    return cost - signature_gain - (said.minor && key.minor ? signature_gain : 0);
  };
  Key best;
  for (int index = 1; index < 24; ++index) {
    const Key key{index % 12, index >= 12};
    if (cost_of(key) < cost_of(best)) best = key;
  }
  return best;
}

}  // namespace neuma::midi
