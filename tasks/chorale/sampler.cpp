#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/tasks/chorale/sampler.h>

#include <algorithm>

namespace neuma::chorale {
namespace {

// These were chosen on validation chorales.
/// Holds are the easiest symbols to predict, so without this the voices would settle into plain
/// quarter notes.
constexpr double note_bonus = 0.6;
/// The temperature at which a rewritten gap is judged, as a share of that at which it is written.
constexpr double judging = 0.25;
constexpr int longest_gap = 3;  // In beats.

/// A voice's part in the faults of a step: 1 for each parallel fifth or octave on the way into it,
/// and a half for each voice that it crosses there.
double faults_of(const Grid& grid, Place place) {
  if (place.step >= grid.steps()) return 0;
  const int to = grid.sounding(place);
  const int from = grid.sounding({place.step - 1, place.voice});
  double faults = 0;
  for (int voice = 0; voice < voice_count && is_pitch(to); ++voice) {
    const int other_to = grid.sounding({place.step, voice});
    if (voice == place.voice || !is_pitch(other_to)) continue;
    if (grid[place] == hold && grid[{place.step, voice}] == hold) continue;
    const int other_from = grid.sounding({place.step - 1, voice});
    if (is_pitch(from) && is_pitch(other_from) && are_parallel(from, to, other_from, other_to))
      faults += 1;
    if (voice < place.voice ? other_to < to : other_to > to) faults += 0.5;
  }
  return faults;
}

struct Gap {
  int begin, end;  // Steps.
};

class Writer {
 public:
  Writer(Network& network, Grid& grid, const Sampling& sampling)
      : random(sampling.seed), network_(network), grid_(grid), given_(grid), sampling_(sampling) {}

  Random random;

  bool is_free(Place place) const { return given_[place] == unknown; }

  bool allows(Place place, int symbol) const {
    // A rest cannot be held, and a given note must keep its length.
    if (symbol == hold) return place.step > 0 && is_free({place.step - 1, place.voice});
    return network_.ranges()[place.voice].has(symbol);
  }

  /// Draws the places' symbols, all from one state of the grid.
  void write(std::span<const Place> places, double temperature) {
    const std::span<const Distribution> answers = network_.predict(grid_, places);
    for (std::size_t i = 0; i < places.size(); ++i)
      grid_[places[i]] = draw(places[i], answers[i], temperature);
  }

  /// Erases the gaps' free places, and writes all gaps side by side, a place of each at a time.
  void fill(std::span<const Gap> gaps) {
    int longest = 0;
    for (const Gap& gap : gaps) {
      longest = std::max(longest, gap.end - gap.begin);
      for (int step = gap.begin; step < gap.end; ++step) {
        for (const int voice : writing_order) {
          if (is_free({step, voice})) grid_[{step, voice}] = unknown;
        }
      }
    }
    std::vector<Place> places;
    for (int offset = 0; offset < longest; ++offset) {
      for (const int voice : writing_order) {
        places.clear();
        for (const Gap& gap : gaps) {
          const Place place{gap.begin + offset, voice};
          if (place.step < gap.end && is_free(place)) places.push_back(place);
        }
        write(places, sampling_.temperature);
      }
    }
  }

  /// Fills the gaps anew. A new version stays if its energy is lower, and now and then if not.
  void revise(std::span<const Gap> gaps) {
    const std::vector<Chord> old = grid_.chords;
    const std::vector<double> before = energies(gaps);
    fill(gaps);
    const std::vector<double> after = energies(gaps);
    for (std::size_t n = 0; n < gaps.size(); ++n) {
      if (random.uniform() < math::exp((before[n] - after[n]) / (judging * sampling_.temperature)))
        continue;
      std::copy(old.begin() + gaps[n].begin, old.begin() + gaps[n].end,
                grid_.chords.begin() + gaps[n].begin);
    }
  }

 private:
  /// For each gap and a beat on each side: the network's surprise at every voice, the tune's too,
  /// each given all the rest; plus the faults; less a bonus for each note.
  std::vector<double> energies(std::span<const Gap> gaps) {
    std::vector<Place> places;
    std::vector<std::size_t> owners;
    for (std::size_t n = 0; n < gaps.size(); ++n) {
      const int end = std::min(grid_.steps(), gaps[n].end + steps_per_beat);
      for (int step = std::max(0, gaps[n].begin - steps_per_beat); step < end; ++step) {
        for (int voice = 0; voice < voice_count; ++voice) {
          // A hold between the eighths is all but certain, and not worth the time.
          const Symbol symbol = grid_[{step, voice}];
          if (symbol == rest || (symbol == hold && grid_.metadata[step].position % 2 == 1))
            continue;
          places.push_back({step, voice});
          owners.push_back(n);
        }
      }
    }
    const std::span<const Distribution> answers = network_.predict(grid_, places);
    std::vector<double> sums(gaps.size());
    for (std::size_t i = 0; i < places.size(); ++i) {
      const Symbol symbol = grid_[places[i]];
      sums[owners[i]] += sampling_.strictness * faults_of(grid_, places[i]) / 2 -
                         answers[i][symbol] - (is_pitch(symbol) ? note_bonus : 0);
    }
    return sums;
  }

  /// p(symbol) is proportional to exp(ln p_network / temperature - strictness x faults).
  Symbol draw(Place place, const Distribution& log_p, double temperature) {
    Place next{place.step + 1, place.voice};
    while (next.step < std::min(grid_.steps(), place.step + Excerpt::reach) && grid_[next] == hold)
      ++next.step;

    constexpr double negligible = 12;  // So far below the best, a symbol is not worth weighing.
    double scores[hold + 1];
    double best = -1e300;
    for (int symbol = hold; symbol >= 0; --symbol) {
      scores[symbol] = allows(place, symbol) ? log_p[symbol] / temperature : -1e301;
      if (scores[symbol] < best - negligible) continue;
      grid_[place] = static_cast<Symbol>(symbol);
      scores[symbol] -= sampling_.strictness * (faults_of(grid_, place) + faults_of(grid_, next));
      best = std::max(best, scores[symbol]);
    }
    double total = 0;
    for (double& score : scores) {
      total += score < best - negligible ? 0 : math::exp(score - best);
      score = total;
    }
    return static_cast<Symbol>(std::upper_bound(scores, scores + hold, random.uniform() * total) -
                               scores);
  }

  Network& network_;
  Grid& grid_;
  const Grid given_;
  const Sampling& sampling_;
};

}  // namespace

void fill_gaps(Network& network, Grid& grid, const Sampling& sampling) {
  Writer writer(network, grid, sampling);
  std::vector<Gap> gaps = {{0, grid.steps()}};
  writer.fill(gaps);

  std::vector<int> beats;  // The step at which each starts, and the end.
  for (int step = 0; step <= grid.steps(); ++step) {
    if (step == 0 || step == grid.steps() || grid.metadata[step].in_beat() == 0)
      beats.push_back(step);
  }
  const int last = static_cast<int>(beats.size()) - 1;
  for (std::size_t sweep = 0; sweep < sampling.sweeps; ++sweep) {
    // Gaps shrink from three beats to one. Those of a round are at least three beats apart.
    const int length = longest_gap - static_cast<int>(longest_gap * sweep / sampling.sweeps);
    const int rounds = 1 + (length + 2) / length;
    const int shift = static_cast<int>(writer.random.below(length));
    for (const std::size_t round : writer.random.permutation(rounds)) {
      gaps.clear();
      for (int beat = static_cast<int>(round) * length - shift; beat < last;
           beat += rounds * length) {
        gaps.push_back({beats[std::max(beat, 0)], beats[std::min(beat + length, last)]});
      }
      writer.revise(gaps);
    }
  }
}

void pseudo_gibbs(Network& network, Grid& grid, const Sampling& sampling) {
  Writer writer(network, grid, sampling);
  std::vector<Place> free[voice_count];
  for (int step = 0; step < grid.steps(); ++step) {
    for (int voice = 0; voice < voice_count; ++voice) {
      const Place place{step, voice};
      if (!writer.is_free(place)) continue;
      free[voice].push_back(place);
      while (!writer.allows(place, grid[place]))
        grid[place] = static_cast<Symbol>(writer.random.below(hold + 1));
    }
  }
  double heat = 1.5;
  std::vector<Place> places;
  for (std::size_t done = 0; done < sampling.iterations; done += voice_count * sampling.parallel) {
    places.clear();
    for (const std::vector<Place>& own : free) {
      for (std::size_t n = 0; n < sampling.parallel && !own.empty(); ++n)
        places.push_back(own[writer.random.below(own.size())]);
    }
    writer.write(places, heat * sampling.temperature);
    heat = std::max(1.0, heat * 0.9992);
  }
}

}  // namespace neuma::chorale
