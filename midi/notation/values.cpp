// One bar of one voice as note values, triplets and beams that show its beats.
#include <neuma/midi/notation/sheet.h>

#include <algorithm>
#include <bit>

namespace neuma::midi::notation {
namespace {

/// Plain or dotted, from a 64th to a breve.
bool is_value(int length) {
  const int unit = length % 9 == 0 ? 9 : 3;
  return length % unit == 0 && std::has_single_bit(static_cast<unsigned>(length / unit)) &&
         length <= 12 * quarter;
}

/// The lengths into which `whole` is divided, and those again: 72, 24, 12, 6, 3.
std::vector<int> levels_of(int whole, int beat) {
  std::vector<int> levels = {whole};
  for (int length = whole; length > 3; levels.push_back(length)) {
    const int count = length > beat ? length / beat : length / 3;
    length = count % 3 == 0 && (count % 2 != 0 || length <= beat) ? length / 3
             : count % 2 == 0                                     ? length / 2
                                                                  : beat;
  }
  return levels;
}

/// Appends the ends of the values for the stretch from `a` to `b`. A note may cross a line of the
/// metre if it starts on one as strong, or is a plain syncopation. A rest crosses none.
void cut_up(int a, int b, std::span<const int> levels, bool is_rest, std::vector<int>& ends) {
  std::size_t n = 0;
  while (n < levels.size() && a / levels[n] == (b - 1) / levels[n]) ++n;
  if (n == levels.size()) return ends.push_back(b);
  const int level = levels[n], finer = levels[std::min(n + 1, levels.size() - 1)];
  const bool is_binary = level != 3 * finer, is_aligned = a % level == 0;
  const bool is_whole = b - a == levels[n - 1];
  const bool is_clear = is_aligned
                            ? b % level == 0 || is_binary
                            : is_binary && a % finer == 0 && b % finer == 0 && b - a < 2 * level;
  if (is_value(b - a) && (is_rest ? is_whole : is_clear)) return ends.push_back(b);
  const int cut = is_aligned ? (b - 1) / level * level : (a / level + 1) * level;
  cut_up(a, cut, levels, is_rest, ends);
  cut_up(cut, b, levels, is_rest, ends);
}

/// The starts and ends of the triplets, given the rising `points` where notes start or end.
std::vector<std::pair<int, int>> triplets_in(std::span<const int> points, const Bar& bar) {
  const auto lie_on = [&](int from, int length, int step) {
    for (auto at = std::ranges::upper_bound(points, from);
         at != points.end() && *at < from + length; ++at) {
      if ((*at - from) % step != 0) return false;
    }
    return true;
  };
  std::vector<std::pair<int, int>> triplets;
  for (int at = bar.downbeat, length = 0; at < bar.end; at += length) {
    length = bar.cell();
    if (lie_on(at, length, 3)) continue;
    const bool starts_pair = length == quarter && !bar.is_compound() && at >= bar.start &&
                             (at - bar.downbeat) % (2 * quarter) == 0 &&
                             at + 2 * quarter <= bar.end;
    if (starts_pair && lie_on(at, 2 * quarter, 32)) length *= 2;
    const int parts =
        length == quarter && std::ranges::binary_search(points, at + length / 2) ? 2 : 1;
    for (int from = at; from < at + length; from += length / parts) {
      if (!lie_on(from, length / parts, 3)) triplets.emplace_back(from, from + length / parts);
    }
  }
  return triplets;
}

/// By the beat, but four plain eighths in common time share a beam.
void add_beams(std::span<Value> values, const Bar& bar) {
  const int beat = bar.is_compound() ? bar.beat() : quarter;
  const auto is_eighth = [](const Value& value) {
    return value.chord && value.end - value.start == quarter / 2;
  };
  // The odd eighth of 5/8 or 7/8 joins the last beat.
  const auto beat_of = [&](const Value& value) {
    return std::min((value.start - bar.downbeat) / beat, bar.length() / beat - 1);
  };
  int group = 0;
  for (std::size_t n = 0; n < values.size(); ++n) {
    if (values[n].chord == nullptr || values[n].flags() < 1) continue;
    const int place = values[n].start - bar.downbeat;
    const bool joins_four = bar.length() == 4 * quarter && place % (2 * quarter) == quarter &&
                            n >= 2 && n + 1 < values.size() &&
                            std::ranges::all_of(values.subspan(n - 2, 4), is_eighth);
    const bool goes_on = n > 0 && values[n - 1].beamed > 0 &&
                         (joins_four || beat_of(values[n - 1]) == beat_of(values[n]));
    values[n].beamed = goes_on ? group : ++group;
  }
}

}  // namespace

int Value::flags() const {
  return 5 - static_cast<int>(std::bit_width(static_cast<unsigned>(written() / 3)));
}

std::vector<Value> values_of(const Voice& voice, const Bar& bar) {
  auto chord = std::ranges::upper_bound(voice, bar.start, {}, &Chord::end);
  std::vector<int> points = {bar.start, bar.end};
  for (auto each = chord; each != voice.end() && each->start < bar.end; ++each)
    points.insert(points.end(), {std::max(each->start, bar.start), std::min(each->end, bar.end)});
  std::ranges::sort(points);
  const std::vector<std::pair<int, int>> triplets = triplets_in(points, bar);
  for (const auto& [from, to] : triplets) points.insert(points.end(), {from, to});
  std::ranges::sort(points);

  std::vector<Value> values;
  auto triplet = triplets.begin();
  for (std::size_t n = 1; n < points.size(); ++n) {
    Value value{.end = points[n - 1]};
    if (value.end == points[n]) continue;
    while (chord != voice.end() && chord->end <= value.end) ++chord;
    while (triplet != triplets.end() && triplet->second <= value.end) ++triplet;
    if (chord != voice.end() && chord->start <= value.end) value.chord = &*chord;
    if (triplet != triplets.end() && triplet->first <= value.end) {
      value.triplet_start = triplet->first;
      value.triplet_end = triplet->second;
    }
    // A triplet is written as a little bar in compound time.
    const int origin = value.is_triplet() ? value.triplet_start : bar.downbeat;
    const int halves = value.is_triplet() ? 3 : 2;
    const auto written = [&](int time) { return (time - origin) * halves / 2; };
    const int whole = value.is_triplet() ? written(value.triplet_end) : bar.length();
    std::vector<int> ends;
    cut_up(written(value.end), written(points[n]),
           levels_of(whole, value.is_triplet() ? whole : bar.beat()), value.chord == nullptr, ends);
    for (const int end : ends) {
      value.start = value.end;
      value.end = origin + end * 2 / halves;
      values.push_back(value);
    }
  }
  add_beams(values, bar);
  return values;
}

}  // namespace neuma::midi::notation
