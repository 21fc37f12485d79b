#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/tasks/chorale/sampler.h>

#include <algorithm>

namespace neuma::chorale {
namespace {

// These were chosen on validation chorales.
/// Holds are the easiest symbols to predict, so without this the voices would settle into plain
/// quarter notes.
constexpr double note_bonus = 0.9;
/// The temperature at which a rewritten gap is judged, as a share of that at which it is written.
constexpr double judging = 0.25;
constexpr int longest_gap = 3;  // In beats.

/// The faults of voice leading on the way into a step, where a parallel fifth or octave is 1. `now`
/// is what sounds there, after what sounds in the steps of a beat before.
double faults_of(const Chord* now, int in_beat) {
  constexpr double hidden_parallel = 0.4, crossing = 0.3, wide_gap = 0.6;
  double faults = 0;
  for (int upper = 0; upper < bass; ++upper) {
    for (int lower = upper + 1; lower < voice_count; ++lower) {
      const int high = now[0][upper], low = now[0][lower];
      if (!is_pitch(high) || !is_pitch(low)) continue;
      const auto since = [&](int steps) {
        const Chord& then = now[-steps];
        return is_pitch(then[upper]) && is_pitch(then[lower]) &&
               are_parallel(then[upper], high, then[lower], low);
      };
      // A passing note does not excuse parallels between eighths or beats.
      if (since(1)) {
        faults += 1;
      } else if (in_beat % 2 == 0 && (since(2) || (in_beat == 0 && since(steps_per_beat)))) {
        faults += hidden_parallel;
      }
      if (in_beat != 0 && high == now[-1][upper] && low == now[-1][lower]) continue;
      if (high < low) faults += upper == soprano ? 2 * crossing : crossing;
      if (lower == upper + 1 && lower != bass && high - low > 12 && in_beat % 2 == 0)
        faults += in_beat == 0 ? wide_gap : wide_gap / 2;
    }
  }
  return faults;
}

struct Gap {
  int begin, end;  // Steps.
};

class Writer {
 public:
  Writer(Network& network, Grid& grid, const Plan& plan, const Sampling& sampling)
      : random(sampling.seed),
        network_(network),
        grid_(grid),
        given_(grid),
        plan_(plan),
        sampling_(sampling) {}

  Random random;

  bool is_free(Place place) const { return given_[place] == unknown; }

  bool allows(Place place, int symbol) const {
    if (symbol == hold) return can_hold(place) && plan_.motion(place.step) != Motion::strike;
    return !must_hold(place) && plan_.ranges[place.voice].has(symbol);
  }

  /// Draws the places' symbols, all from one state of the grid.
  void write(std::vector<Place>& places, double temperature) {
    for (const Place place : places) grid_[place] = must_hold(place) ? hold : grid_[place];
    std::erase_if(places, [&](Place place) { return must_hold(place); });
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

  /// Fills the gaps anew. By Metropolis's rule, a new version stays if its energy is lower, and
  /// now and then if not.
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
  /// A rest cannot be held, and a given note must keep its length.
  bool can_hold(Place place) const {
    return place.step > 0 && is_free(place) && is_free({place.step - 1, place.voice});
  }
  bool must_hold(Place place) const {
    return plan_.motion(place.step) == Motion::stay && can_hold(place);
  }

  /// In nats, for the faults of these steps and for what they do against the plan.
  double penalty(int begin, int end) {
    // The ear joins the chords on both sides of a pause.
    constexpr int longest_pause = 4 * steps_per_beat;
    int first = std::max(0, begin - steps_per_beat);
    const int earliest = std::max(0, first - longest_pause);
    const int latest = std::min(grid_.steps(), end + longest_pause);
    while (first > earliest && grid_.chords[first] == silence) --first;
    while (end < latest && grid_.chords[end - 1] == silence) ++end;
    sounding_.assign(steps_per_beat + end - first, silence);
    Chord* const chords = sounding_.data() + steps_per_beat + (begin - first);
    for (int step = first; step < end; ++step) {
      for (int voice = 0; voice < voice_count; ++voice) {
        const Place place{step, voice};
        const bool holds =
            grid_[place] == hold || must_hold(place) || grid_.chords[step] == silence;
        chords[step - begin][voice] = step == first ? grid_.sounding(place)
                                      : holds       ? chords[step - begin - 1][voice]
                                                    : grid_[place];
      }
    }
    double sum = 0;
    for (int step = begin; step < end; ++step) {
      const Chord* const now = chords + (step - begin);
      const int in_beat = grid_.metadata[step].in_beat();
      if (in_beat == 0 || now[0] != now[-1]) sum += sampling_.strictness * faults_of(now, in_beat);
      sum += plan_.cost(step, now[-1], now[0], given_.chords[step]);
    }
    return sum;
  }

  /// For each gap and a beat on each side: the network's surprise at every voice, the tune's too,
  /// each given all the rest; plus the penalty; less a bonus for each note.
  std::vector<double> energies(std::span<const Gap> gaps) {
    std::vector<Place> places;
    std::vector<std::size_t> owners;
    std::vector<double> sums;
    for (const Gap& gap : gaps) {
      const int end = std::min(grid_.steps(), gap.end + steps_per_beat);
      for (int step = std::max(0, gap.begin - steps_per_beat); step < end; ++step) {
        for (int voice = 0; voice < voice_count; ++voice) {
          // A hold between the eighths is all but certain, and not worth the time. Nor is the
          // network a judge of a florid tune.
          const Place place{step, voice};
          const Symbol symbol = grid_[place];
          if (symbol == rest || (symbol == hold && grid_.metadata[step].position % 2 == 1) ||
              must_hold(place) || (!is_free(place) && plan_.is_calm(step)))
            continue;
          places.push_back(place);
          owners.push_back(sums.size());
        }
      }
      sums.push_back(penalty(gap.begin, end));
    }
    const std::span<const Distribution> answers = network_.predict(grid_, places);
    for (std::size_t i = 0; i < places.size(); ++i) {
      const Symbol symbol = grid_[places[i]];
      sums[owners[i]] -= answers[i][symbol] + (is_pitch(symbol) ? note_bonus : 0);
    }
    return sums;
  }

  /// p(symbol) is proportional to exp(ln p_network / temperature - penalty).
  Symbol draw(Place place, const Distribution& log_p, double temperature) {
    // The choice bears on the steps up to the next beat, and to the voice's next note.
    Place last{std::min(place.step + steps_per_beat, grid_.steps() - 1), place.voice};
    while (last.step < std::min(grid_.steps() - 1, place.step + 4 * steps_per_beat) &&
           grid_[last] == hold)
      ++last.step;

    constexpr double negligible = 9;  // So far below the best, a symbol is not worth weighing.
    double scores[hold + 1];
    for (int symbol = 0; symbol <= hold; ++symbol)
      scores[symbol] = allows(place, symbol) ? log_p[symbol] / temperature : -1e301;
    const int likeliest = static_cast<int>(std::ranges::max_element(scores) - scores);
    double best = -1e300;
    for (int n = 0; n <= hold; ++n) {
      const int symbol = (likeliest + n) % (hold + 1);
      if (scores[symbol] < best - negligible) continue;
      grid_[place] = static_cast<Symbol>(symbol);
      scores[symbol] -= penalty(place.step, last.step + 1);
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
  const Plan& plan_;
  const Sampling& sampling_;
  std::vector<Chord> sounding_;
};

}  // namespace

void fill_gaps(Network& network, Grid& grid, const Plan& plan, const Sampling& sampling) {
  Writer writer(network, grid, plan, sampling);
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

void pseudo_gibbs(Network& network, Grid& grid, const Plan& plan, const Sampling& sampling) {
  Writer writer(network, grid, plan, sampling);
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
