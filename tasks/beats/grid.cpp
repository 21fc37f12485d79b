#include <neuma/base/ranking.h>
#include <neuma/tasks/beats/bars.h>
#include <neuma/tasks/beats/grid.h>

#include <algorithm>
#include <cmath>

namespace neuma::beats {
namespace {

using Ticks = std::span<const Tick>;

constexpr double least_presence = 0.25, least_loudness = 0.05;
constexpr double cost_of_run = 1.5;  // In beats' presence, so that a short rest does not end one.
constexpr double cost_of_new_bars = 12;
constexpr std::size_t fewest_beats = 3, beats_in_span = 16;

bool is_audible(const Tick& tick) { return tick.loudness > least_loudness && tick.time > -0.035; }

double median_of(Ticks ticks, float Tick::*field) {
  std::vector<double> values;
  for (const Tick& tick : ticks) values.push_back(tick.*field);
  return quantile(sorted(std::move(values)), 0.5);
}

/// Without a faint beat or two at either end, such as the release of the last chord. Empty if it is
/// too faint for its length, since chance gives noise a few beats in a row.
Ticks trimmed(Ticks run) {
  const double usual = median_of(run, &Tick::strength);
  const double quiet = median_of(run, &Tick::loudness) / 2;
  const auto is_faint = [&](const Tick& tick) {
    return tick.strength < (tick.loudness < quiet ? 0.75 : 0.5) * usual || !is_audible(tick);
  };
  for (int n = 0; n < 2 && run.size() > 1 && is_faint(run.back()); ++n)
    run = run.first(run.size() - 1);
  for (int n = 0; n < 2 && run.size() > 1 && is_faint(run.front()); ++n) run = run.subspan(1);
  double strength = 0;
  for (const Tick& tick : run) strength += tick.strength - 0.18;
  return run.size() >= fewest_beats && strength >= 1.5 ? run : Ticks();
}

/// The stretches with a pulse: those whose presence above the least, less a cost for each stretch,
/// has the largest sum.
std::vector<Ticks> runs_of(Ticks ticks) {
  // How much better it is to be within a run than outside, at each tick.
  std::vector<double> leads;
  for (const Tick& tick : ticks) {
    const double gain = is_audible(tick) ? std::min(tick.presence, 1.0F) - least_presence : -0.5;
    leads.push_back(std::clamp(leads.empty() ? -cost_of_run : leads.back(), -cost_of_run, 0.0) +
                    gain);
  }
  std::vector<Ticks> runs;
  for (std::size_t end = ticks.size(); end > 0; --end) {
    if (leads[end - 1] <= 0) continue;
    std::size_t first = end - 1;
    while (first > 0 && leads[first - 1] > -cost_of_run) --first;
    if (const Ticks run = trimmed(ticks.subspan(first, end - first)); !run.empty())
      runs.push_back(run);
    end = first + 1;
  }
  std::reverse(runs.begin(), runs.end());
  return runs;
}

/// A metronome's clicks stand alone, and the network hears no harmony or backbeat to count them by.
/// Their downbeats are those that are louder than the others, or of another pitch.
std::vector<Count> counts_of(Ticks run, std::span<const double> attacks) {
  std::vector<Tick> ticks(run.begin(), run.end());
  // Most pieces and loops whose first sound is a beat start with a bar.
  if (!attacks.empty() && std::abs(attacks[0] - run[0].time) < 0.015)
    ticks[0].downbeat = std::max(ticks[0].downbeat, 0.9F);
  const double loudness = median_of(run, &Tick::loudness);
  const double brightness = median_of(run, &Tick::brightness);
  const double downbeat = median_of(run, &Tick::downbeat);
  const auto stands_out = [&](const Tick& tick) {
    return std::abs(tick.downbeat - downbeat) > 0.25;
  };
  if (loudness > 3 && 5 * std::count_if(run.begin(), run.end(), stands_out) < std::ssize(run)) {
    for (std::size_t n = 0; n < run.size(); ++n) {
      const float before = run[n > 0 ? n - 1 : 1].weight,
                  after = run[n + 1 < run.size() ? n + 1 : n - 1].weight;
      const bool differs = run[n].weight > 1.3F * std::max(before, after) ||
                           std::abs(run[n].brightness - brightness) > 2;
      ticks[n].downbeat = differs ? 0.9F : 0.1F;
    }
  }
  return count_bars(ticks, cost_of_new_bars);
}

std::vector<Tick> on_attacks(Ticks run, std::span<const double> attacks) {
  std::vector<Tick> ticks(run.begin(), run.end());
  std::size_t moved = 0;
  for (Tick& tick : ticks) {
    // The network is late, if anything: it may settle on the middle of a beep.
    const auto attack = std::lower_bound(attacks.begin(), attacks.end(), tick.time - 0.045);
    if (attack == attacks.end() || *attack > tick.time + 0.015) continue;
    tick.time = *attack;
    ++moved;
  }
  if (10 * moved < 9 * run.size()) ticks.assign(run.begin(), run.end());
  return ticks;
}

/// Where the beats around one lie on a line to within the network's own error, as a sequencer's do,
/// the line tells its time better than it does itself.
double steadied(Ticks run, std::size_t n) {
  // The first and the last beat lack half their context, and are the least exact.
  const std::size_t edge = run.size() >= 6 ? 1 : 0,
                    size = std::min(beats_in_span + 1, run.size() - 2 * edge);
  const std::size_t first = std::clamp(n - std::min(n, size / 2), edge, run.size() - edge - size);
  const double middle = static_cast<double>(size - 1) / 2;
  double mean = 0, moment = 0, spread = 0, squares = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const double x = static_cast<double>(i) - middle;
    mean += run[first + i].time / static_cast<double>(size);
    moment += x * run[first + i].time;
    spread += x * x;
  }
  const auto line = [&](std::size_t i) {
    return mean + (static_cast<double>(i) - static_cast<double>(first) - middle) * moment / spread;
  };
  for (std::size_t i = first; i < first + size; ++i)
    squares += (run[i].time - line(i)) * (run[i].time - line(i));
  constexpr double error = 0.006;
  const bool is_steady = squares < error * error * static_cast<double>(size);
  return is_steady && std::abs(line(n) - run[n].time) < 5 * error ? line(n) : run[n].time;
}

/// The mean interval of each span of beats.
std::vector<double> periods_of(std::span<const double> beats) {
  std::vector<double> periods;
  const std::size_t span = std::min(beats_in_span, beats.size() / 2);
  for (std::size_t n = span; n < beats.size(); ++n)
    periods.push_back((beats[n] - beats[n - span]) / static_cast<double>(span));
  return periods;
}

/// Of the periods near their median, so that neither a slip nor another song's tempo moves it.
/// How near depends on how much they wander from one span to the next.
double tempo_of(const std::vector<double>& periods) {
  const double median = sorted(periods)[periods.size() / 2];
  const std::size_t lag = std::min(beats_in_span, periods.size() / 2);
  std::vector<double> changes;
  for (std::size_t n = lag; n < periods.size(); ++n)
    changes.push_back(std::abs(periods[n] - periods[n - lag]));
  const double reach =
      std::clamp(3 * quantile(sorted(changes), 0.5), 0.001 * median, 0.04 * median);
  double sum = 0, count = 0;
  for (const double period : periods) {
    if (std::abs(period - median) > reach) continue;
    sum += period;
    ++count;
  }
  return 60 * count / sum;
}

/// The beat with which one tempo before and another after fit the intervals best. Zero if there
/// are too few for two parts.
std::size_t best_cut(std::span<const double> beats) {
  const std::size_t last = beats.size() - 1;
  std::size_t cut = 0;
  double best = -1;
  for (std::size_t n = 2 * beats_in_span; n + 2 * beats_in_span <= last; ++n) {
    const auto left = static_cast<double>(n), right = static_cast<double>(last - n);
    const double change = (beats[n] - beats[0]) / left - (beats[last] - beats[n]) / right;
    const double gain = change * change * left * right;
    if (gain > best) cut = n;
    best = std::max(best, gain);
  }
  return cut;
}

/// Cuts a run until its parts are short, and joins the neighbours that have about the same tempo.
void add_sections(std::span<const double> beats, std::vector<Section>& sections) {
  using Beats = std::span<const double>;
  const auto section_of = [](Beats part) {
    return Section{part.front(), part.back(), tempo_of(periods_of(part))};
  };
  // A player's tempo wanders, so it must change by more than a machine's to count.
  std::vector<double> wobbles;
  for (std::size_t n = 2; n < beats.size(); ++n)
    wobbles.push_back(std::abs((beats[n] - beats[n - 1]) / (beats[n - 1] - beats[n - 2]) - 1));
  const double least_change = std::clamp(5 * quantile(sorted(wobbles), 0.5), 0.005, 0.15);

  std::vector<Beats> waiting = {beats};
  Beats open = beats.first(1);
  double tempo = 0;  // Of the first part of the open section.
  while (!waiting.empty()) {
    const Beats part = waiting.back();
    waiting.pop_back();
    if (const std::size_t cut = best_cut(part); cut > 0) {
      waiting.insert(waiting.end(), {part.subspan(cut), part.first(cut + 1)});
      continue;
    }
    const double next = section_of(part).tempo;
    if (std::abs(next - tempo) > least_change * tempo) {
      if (tempo > 0) sections.push_back(section_of(open));
      open = part;
      tempo = next;
    }
    open = {open.begin(), part.end()};
  }
  sections.push_back(section_of(open));
}

/// The tempo that lasts longest. A median of the beats would favour fast sections, and could lie
/// between two.
double prevailing_tempo(std::span<const Section> sections) {
  double tempo = 0, longest = 0;
  for (const Section& section : sections) {
    double seconds = 0;
    for (const Section& other : sections) {
      const double likeness = 1 - std::abs(other.tempo / section.tempo - 1) / 0.04;
      seconds += std::max(likeness, 0.0) * (other.end - other.start);
    }
    if (seconds > longest) tempo = section.tempo;
    longest = std::max(longest, seconds);
  }
  return tempo;
}

}  // namespace

Grid grid_of(Ticks ticks, std::span<const double> attacks) {
  Grid grid;
  std::array<std::size_t, 8> beats_by_metre{};
  for (const Ticks heard : runs_of(ticks)) {
    const std::vector<Tick> run = on_attacks(heard, attacks);
    const std::vector<Count> counts = counts_of(run, attacks);
    for (std::size_t n = 0; n < run.size(); ++n) {
      grid.beats.push_back(steadied(run, n));
      grid.positions.push_back(counts[n].position);
      ++beats_by_metre.at(counts[n].beats_per_bar);
    }
    add_sections(std::span(grid.beats).last(run.size()), grid.sections);
  }
  if (!grid.has_pulse()) return grid;
  grid.beats[0] = std::max(grid.beats[0], 0.0);
  grid.sections[0].start = grid.beats[0];
  for (std::size_t n = 0; n < grid.beats.size(); ++n) {
    if (grid.positions[n] == 1) grid.downbeats.push_back(grid.beats[n]);
  }
  grid.tempo = prevailing_tempo(grid.sections);
  grid.beats_per_bar = static_cast<int>(
      std::max_element(beats_by_metre.begin(), beats_by_metre.end()) - beats_by_metre.begin());
  return grid;
}

}  // namespace neuma::beats
