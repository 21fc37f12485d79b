// From times as played to times as written, and from a staff's notes to its voices.
#include <neuma/midi/notation/sheet.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace neuma::midi::notation {
namespace {

/// Some programs end each note a tick early, and not every division has a tick for a triplet.
bool lies_on(double time, int step) { return std::abs(std::remainder(time, step)) < 0.55; }

int nearest(double time, int origin, int step) {
  return origin + step * static_cast<int>(std::lround((time - origin) / step));
}

struct Cell {
  int start = 0, length = 0;

  Cell(std::span<const Bar> bars, double time) {
    const Bar& bar = bars[bar_at(bars, time)];
    length = bar.cell();
    start = bar.downbeat + static_cast<int>(time - bar.downbeat) / length * length;
  }
};

/// The simplest grid that is near to a cell's onsets, and keeps successive notes apart.
int step_for(std::span<const Tone> tones, Cell cell, double bpm) {
  constexpr std::pair<int, double> grids[] = {{48, 0}, {24, 0.5}, {12, 2}, {16, 4.5},
                                              {8, 8},  {6, 9},    {4, 18}, {3, 20}};
  const double deviation = std::clamp(0.025 * bpm / 60, 0.035, 0.06) * quarter;
  int best = cell.length;
  double least = 1e300;
  for (auto [step, cost] : grids) {
    if (cell.length % step != 0) continue;
    bool is_exact = true;
    for (std::size_t n = 0; n < tones.size(); ++n) {
      const Tone &tone = tones[n], &before = tones[n > 0 ? n - 1 : 0];
      is_exact = is_exact && tone.is_typed && lies_on(tone.on - cell.start, step);
      if (n > 0 && before.on == tone.on) continue;
      const int start = nearest(tone.on, cell.start, step);
      cost += (tone.on - start) * (tone.on - start) / (2 * deviation * deviation);
      const bool follows = before.off < tone.on + (tone.on - before.on);
      if (n > 0 && start == nearest(before.on, cell.start, step)) cost += follows ? 10 : 1;
      if (start == cell.start + cell.length) cost += 2;
      // A long note seldom starts between the eighths.
      if ((start - cell.start) % 24 != 0 && step != 16)
        cost += std::min((tone.off - tone.on) / 16, 4.0);
    }
    if (is_exact) return step;
    if (cost >= least) continue;
    least = cost;
    best = step;
  }
  return best;
}

/// Players, and many programs, let go of a note before its written end. So it lasts until a later
/// note starts, if one is near, and else until the nearest point of a coarse grid.
int end_for(const Tone& tone, std::span<const Tone> tones, std::span<const Bar> bars,
            const std::map<int, int>& steps) {
  const auto step_in = [&](Cell cell) {
    const auto found = steps.find(cell.start);
    return found == steps.end() ? cell.length : found->second;
  };
  const double off = std::max(tone.off, tone.start + 1.0), length = off - tone.start;
  const Cell cell(bars, off);
  const int step = step_in(cell), halves = step % 24 == 0 ? 24 : step;
  if (tone.is_typed) {
    for (const int fine :
         {step % 12 == 0 ? 12 : step, step == quarter && tone.start % 3 != 0 ? 16 : step}) {
      const int end = nearest(off, cell.start, fine);
      if (lies_on(off - cell.start, fine) && end > tone.start) return end;
    }
  }
  const auto later = std::ranges::lower_bound(tones, off, {}, &Tone::start);
  const int earlier = later == tones.begin() ? tone.start : later[-1].start;
  const double gap = later == tones.end() ? 1e9 : later->start - off;
  if (earlier > tone.start && off - earlier < std::min({gap, length / 2, quarter / 2.0}))
    return earlier;
  // A typed note is shortened by a share of its length, whatever follows it.
  for (const int unit : {cell.length, halves}) {
    const int end = cell.start + unit * static_cast<int>(std::ceil((off - cell.start) / unit));
    if (tone.is_typed && gap > length / 3 && end - off <= length / 3) return end;
  }
  if (gap <= std::max(std::min(length / 2, 1.0 * quarter), tone.is_typed ? 18.0 : 36.0))
    return later->start;
  const int coarse = length > 0.7 * quarter ? cell.length : halves;
  const int end = nearest(off + coarse / 4.0, cell.start, coarse);
  return std::min(end > tone.start ? end : end + coarse,
                  later == tones.end() ? end + coarse : later->start);
}

}  // namespace

void quantize(std::span<Tone> tones, std::span<const Bar> bars) {
  std::map<int, int> steps;  // By the start of the cell.
  const auto cell_of = [&](const Tone& tone) {
    return Cell(bars, tone.on + (tone.is_typed ? 1 : 4));
  };
  for (std::size_t first = 0, end = 0; first < tones.size(); first = end) {
    const Cell cell = cell_of(tones[first]);
    while (end < tones.size() && cell_of(tones[end]).start <= cell.start) ++end;
    const std::span<Tone> own = tones.subspan(first, end - first);
    const int step = steps[cell.start] = step_for(own, cell, bars[bar_at(bars, cell.start)].bpm);
    for (Tone& tone : own) tone.start = std::max(nearest(tone.on, cell.start, step), cell.start);
  }
  for (Tone& tone : tones) tone.end = end_for(tone, tones, bars, steps);
}

Staff voices_of(std::span<const Tone> tones) {
  Staff staff;
  for (std::size_t first = 0, end = 0; first < tones.size(); first = end) {
    const int now = tones[first].start;
    while (end < tones.size() && tones[end].start == now) ++end;
    std::vector<Tone> struck(tones.begin() + first, tones.begin() + end);
    std::ranges::stable_sort(struck, {},
                             [](const Tone& tone) { return std::pair(-tone.pitch, -tone.end); });
    std::size_t above = 0;  // The voice of the tone before.
    for (std::size_t n = 0; n < struck.size(); ++n) {
      const Tone& tone = struck[n];
      if (n > 0 && tone.pitch == struck[n - 1].pitch) continue;
      const auto first_that = [&](const auto& suits) -> std::size_t {
        return std::ranges::find_if(staff,
                                    [&](const Voice& voice) { return suits(voice.back()); }) -
               staff.begin();
      };
      // The fingers of a played chord do not come up together, but it is one chord.
      std::size_t voice = first_that([&](const Chord& chord) {
        const int shorter = std::min(chord.end, tone.end) - now;
        return chord.start == now &&
               std::abs(chord.end - tone.end) <= (tone.is_typed ? 0 : shorter);
      });
      if (voice == staff.size())
        voice = first_that([&](const Chord& chord) { return chord.end <= now; });
      if (voice == staff.size() && staff.size() >= (tone.is_typed ? 4 : 2)) {
        // With no voice free, it joins a chord, or cuts short the one that would end first.
        const auto ending = [](const Voice& each) { return each.back().end; };
        voice = n > 0 ? above : std::ranges::min_element(staff, {}, ending) - staff.begin();
        if (n == 0) staff[voice].back().end = now;
      }
      if (voice == staff.size()) staff.emplace_back();
      if (staff[voice].empty() || staff[voice].back().start != now)
        staff[voice].push_back({now, tone.end});
      staff[voice].back().tones.push_back(tone);
      above = voice;
    }
  }
  return staff;
}

}  // namespace neuma::midi::notation
