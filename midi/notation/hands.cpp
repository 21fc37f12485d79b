// Each chord is cut in two, the lower notes for the left hand. A beam search finds the cuts that
// keep each hand within its reach, near where it was, and on its own side of the keyboard. The
// weights were fitted to piano pieces that have a track for each hand.
#include <neuma/midi/notation/sheet.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace neuma::midi::notation {
namespace {

struct HandState {
  double place = 0;  // A running mean of its pitches.
  int lowest = 0, highest = 0;
  double off = -1e9;          // Of its last chord.
  std::array<int, 4> tops{};  // Of its last chords.

  bool holds_at(double time) const { return off > time + quarter / 4.0; }
  bool lets_go_at(double time) const { return std::abs(off - time) < quarter / 4.0; }

  /// Returns the cost.
  double play(std::span<const Tone> tones, Tone::Hand hand) {
    if (tones.empty()) return 0;
    const double now = tones[0].on;
    const bool holds = holds_at(now), is_left = hand == Tone::Hand::left;
    const int low = tones[0].pitch, high = tones.back().pitch;
    const int reach = holds ? std::max(high, highest) - std::min(low, lowest) : high - low;
    const double middle = (low + high) / 2.0;
    // A figure such as an Alberti bass returns to keys that lie under the hand.
    const double travel = std::abs(middle - place) * (std::ranges::count(tops, high) > 0 ? 0.3 : 1);
    const double waking = now > off + 2 * quarter ? 1.35 : now > off + quarter / 5.0 ? 0.35 : 0;
    double cost = 4 * std::max(high - low - 12, 0) + 0.5 * std::clamp(reach - 12, 0, 4) +
                  0.3 * (high - low) + (is_left ? 0.3 : 0.2) * travel + (holds ? 0.6 : 0) + waking;
    double last = 0;
    for (const Tone& tone : tones) {
      cost += is_left ? 0.075 * std::max(tone.pitch - 64, 0) : 0.15 * std::max(62 - tone.pitch, 0);
      if (tone.hand != Tone::Hand::unknown && tone.hand != hand) cost += 12;
      if (std::abs(tone.off - tones[0].off) > (tone.off - now) / 3) cost += 0.75;
      last = std::max(last, tone.off);
    }
    place += (middle - place) / 2;
    tops = {high, tops[0], tops[1], tops[2]};
    if (!holds || last > off) *this = {place, low, high, last, tops};
    return cost + (tones.size() > 3 ? 3 * static_cast<double>(tones.size() - 3) : 0);
  }
};

}  // namespace

void share_between_hands(std::span<Tone> tones) {
  constexpr std::size_t beam_width = 12;
  struct Choice {
    std::uint32_t before = 0, cut = 0;
  };
  struct Path {
    double cost = 0;
    HandState left{48}, right{69};
    Choice choice;
  };
  std::vector<Path> beam(1), next;
  std::vector<std::span<Tone>> chords;
  std::vector<Choice> choices;  // [chords, beam_width]
  for (std::size_t first = 0, end = 0; first < tones.size(); first = end) {
    while (end < tones.size() && tones[end].on == tones[first].on && end < first + pitch_count)
      ++end;
    const std::span<Tone> chord = chords.emplace_back(tones.subspan(first, end - first));
    next.clear();
    for (std::uint32_t before = 0; before < beam.size(); ++before) {
      for (std::uint32_t cut = 0; cut <= chord.size(); ++cut) {
        Path& path = next.emplace_back(beam[before]);
        // A hand that holds a note does not take over the other's line.
        const HandState &busy = cut == 0 ? path.right : path.left,
                        &idle = cut == 0 ? path.left : path.right;
        if (cut % chord.size() == 0 && busy.holds_at(chord[0].on) && idle.lets_go_at(chord[0].on))
          path.cost += 1;
        path.cost += path.left.play(chord.first(cut), Tone::Hand::left) +
                     path.right.play(chord.subspan(cut), Tone::Hand::right);
        // Seldom does one hand rest while the other has a chord, or do both share a close one.
        if (path.left.off <= chord[0].on || path.right.off <= chord[0].on)
          path.cost += chord.size() > 1 ? 2 : 0;
        if (cut > 0 && cut < chord.size() && chord[cut].pitch - chord[cut - 1].pitch < 7)
          path.cost += 0.5;
        path.choice = {before, cut};
      }
    }
    std::ranges::stable_sort(next, {}, &Path::cost);
    next.resize(std::min(next.size(), beam_width));
    beam.swap(next);
    for (const Path& path : beam) choices.push_back(path.choice);
    choices.resize(chords.size() * beam_width);
  }
  for (std::size_t n = chords.size(), path = 0; n-- > 0;) {
    const Choice choice = choices[n * beam_width + path];
    for (std::size_t i = 0; i < chords[n].size(); ++i)
      chords[n][i].hand = i < choice.cut ? Tone::Hand::left : Tone::Hand::right;
    path = choice.before;
  }
}

}  // namespace neuma::midi::notation
