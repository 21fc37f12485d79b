#include <neuma/base/random.h>
#include <neuma/tasks/chorale/progression.h>

#include <algorithm>
#include <cstdlib>

namespace neuma::chorale {
namespace {

constexpr double never = 1e6;
constexpr double binding = 30;  // A cost that the network cannot outweigh.

/// A given note, in one slot.
struct Tone {
  int pitch;
  double weight;  // What it costs a chord not to have it.
  bool is_bass;   // And it sounds at the slot's start.
};

/// Notes weigh by their length and accent, and little if they pass or lean by step.
std::vector<std::vector<Tone>> tones_of(const Plan& plan, const Sketch& sketch) {
  const Timeline& timeline = sketch.timeline;
  std::vector<std::vector<Tone>> tones(plan.slots.size());
  for (int voice = 0; voice < voice_count; ++voice) {
    Voice line = sketch.notes;
    std::erase_if(line, [&](const midi::Note& note) { return note.track != voice + 1; });
    for (std::size_t n = 0; n < line.size(); ++n) {
      const auto is_step_from = [&](std::size_t other) {
        const int interval = other < line.size() ? std::abs(line[other].pitch - line[n].pitch) : 0;
        return interval == 1 || interval == 2;
      };
      const double start = start_of(line[n]) + 0.5;
      const double stop = n + 1 < line.size() ? start_of(line[n + 1]) : 1e300;
      const auto after = std::ranges::upper_bound(timeline.ticks, start);
      const int first =
          std::min(static_cast<int>(after - timeline.ticks.begin()), timeline.steps()) - 1;
      for (int step = first; step < timeline.steps() && timeline.ticks[step] < stop - 1; ++step) {
        if (step > first && sketch.grid[{step, voice}] != hold) break;
        const int slot = plan.slot_at[step];
        if (slot < 0 || (step > first && plan.slots[slot].step != step)) continue;
        const int opening = plan.slots[slot].step;
        const Metadata& about = timeline.metadata[opening];
        const double from = timeline.ticks[opening];
        const double to = timeline.ticks[std::min(timeline.steps(), opening + 4 - about.in_beat())];
        const double share =
            std::max(0.0, std::min(stop, to) - std::max(start, from)) / (to - from);
        const bool is_accented = start < from + 1.5;
        double weight = 4.5 * share;
        if (is_accented) weight += step > first ? 0 : about.position == 0 ? 2 : 1.2;
        if (is_accented && is_step_from(n + 1) && share < 0.6) weight *= 0.6;
        if (!is_accented && is_step_from(n + 1)) weight *= is_step_from(n - 1) ? 0.15 : 0.6;
        tones[slot].push_back({line[n].pitch % 12, weight, voice == bass && is_accented});
      }
    }
  }
  return tones;
}

/// The chords of slots that are in one key. Beside the key's triads there is one more state, the
/// close: the tonic, which the piece does not leave again.
class Progression {
 public:
  Progression(const Sketch& sketch, const Tonality& tonality, std::span<Slot> slots,
              std::span<const std::vector<Tone>> tones, double quickness)
      : sketch_(sketch),
        tonality_(tonality),
        slots_(slots),
        tones_(tones),
        quickness_(quickness),
        close_(tonality.triads.size()),
        states_(close_ + 1) {
    for (std::size_t n = 0; n < states_ * states_; ++n) {
      const std::size_t from = n / states_, to = n % states_;
      moves_.push_back(from == to       ? 0
                       : from == close_ ? never
                       : to == close_   ? tonality.cost_of_closing(triad(from))
                                        : tonality.cost_of_moving(triad(from), triad(to)));
    }
  }

  void choose(bool ends_piece) {
    const std::size_t count = slots_.size();
    const bool closes =
        ends_piece && (tones_.back().empty() || triad(0).has(tones_.back().back().pitch));
    if (ends_piece) slots_.back().ends_phrase = true;
    std::vector<double> own, forward(count * states_, never), backward(count * states_);
    for (std::size_t n = 0; n < count; ++n) {
      Random random(sketch_.seed, slots_[n].step);
      for (std::size_t state = 0; state < close_; ++state) {
        const double whim = tones_[n].empty() ? random.uniform(0, 2.5) : 0;
        own.push_back(closes && n + 1 == count ? never : cost_of(n, triad(state)) + whim);
      }
      own.push_back(closes && n + 5 >= count ? cost_of(n, triad(0)) + 0.8 : never);
    }
    for (std::size_t n = 0; n < count; ++n) {
      for (std::size_t to = 0; to < states_; ++to) {
        const double before =
            n == 0 ? (triad(to).degree == 0 ? 0 : 1) : cheapest_way(forward, n, to).first;
        forward[n * states_ + to] = before + own[n * states_ + to];
      }
    }
    for (std::size_t n = count - 1; n > 0; --n) {
      for (std::size_t from = 0; from < states_; ++from) {
        double& least = backward[(n - 1) * states_ + from] = 1e300;
        for (std::size_t to = 0; to < states_; ++to)
          least = std::min(least,
                           move(n, from, to) + own[n * states_ + to] + backward[n * states_ + to]);
      }
    }

    fill_slots(forward, backward, ends_piece);
  }

 private:
  /// Walks the best path backwards.
  void fill_slots(std::span<const double> forward, std::span<const double> backward,
                  bool ends_piece) {
    const std::size_t count = slots_.size();
    const auto last = forward.end() - static_cast<std::ptrdiff_t>(states_);
    std::size_t state = std::min_element(last, forward.end()) - last;
    const double best = last[static_cast<std::ptrdiff_t>(state)];
    for (std::size_t n = count, next = state; n-- > 0;) {
      Slot& slot = slots_[n];
      const bool is_final = ends_piece && (n + 1 == count || next == close_);
      const bool prepares = n + 1 < count && slots_[n + 1].ends_phrase;
      slot.key = tonality_.key;
      slot.scale = tonality_.scale | triad(state).tones() | triad(next).tones();
      slot.is_calm = slot.is_calm || state == close_;
      slot.firmness = state == close_ || slot.ends_phrase ? 5 : 1;
      if (n == 0 || (prepares && triad(state).is_dominant_of(triad(next)))) slot.inversion = 1.5;
      if (slot.ends_phrase) slot.inversion = 5;
      if (is_final) slot.inversion = binding;
      const double insistence = tones_[n].empty() ? 0.7 : slot.is_calm ? 4 : 1.2 + 2.8 * quickness_;
      const double surcharge = slot.ends_phrase ? 3 : prepares ? 1 : 0;
      for (std::size_t other = 0; other < states_; ++other) {
        const double regret = forward[n * states_ + other] + backward[n * states_ + other] - best;
        const double cost = insistence * regret + surcharge;
        if (other == state || (!is_final && cost < 10))
          slot.choices.push_back({triad(other), other == state ? 0 : cost});
      }
      next = state;
      if (n > 0) state = cheapest_way(forward, n, state).second;
    }
  }

  const Triad& triad(std::size_t state) const { return tonality_.triads[state % close_]; }

  double cost_of(std::size_t n, const Triad& triad) const {
    double cost = triad.cost + (slots_[n].ends_phrase ? triad.cadence_cost : 0);
    for (const Tone& tone : tones_[n]) {
      if (!triad.has(tone.pitch)) {
        const bool is_seventh = tone.pitch == triad.seventh && !slots_[n].ends_phrase;
        cost += tone.weight * (is_seventh ? 0.3 : slots_[n].ends_phrase ? 2 : 1);
      } else if (tone.is_bass && tone.pitch != triad.root) {
        cost += tone.pitch == triad.fifth || slots_[n].ends_phrase ? 2 : 0.3;
      }
    }
    for (std::size_t near = n > 0 ? n - 1 : 0; near <= n + 1 && near < slots_.size(); ++near) {
      midi::PitchClasses heard = 0;
      for (const Tone& tone : tones_[near]) heard |= class_set(tone.pitch);
      if (tonality_.contradicts(triad, heard)) cost += near == n ? 4 : 1;
    }
    return cost;
  }

  /// The harmonic rhythm lies here. A hymn likes a new chord on each beat, and a dance in each bar.
  double move(std::size_t n, std::size_t from, std::size_t to) const {
    if (from == to) return 0;
    const Metadata& about = sketch_.grid.metadata[slots_[n].step];
    const double cost = moves_[from * states_ + to];
    if (slots_[n].ends_phrase || to == close_)
      return cost - (triad(from).is_dominant_of(triad(to)) ? 1.3 : 0.6) +
             (about.position == 0 ? 0 : 0.5);
    // A new phrase may start anywhere.
    if (slots_[n - 1].ends_phrase) return cost / 3;
    // Any music changes chords more often on the way into a cadence.
    const double quickness = n + 1 < slots_.size() && slots_[n + 1].ends_phrase ? 0 : quickness_;
    if (about.position == 0) return cost - 1 + 0.3 * quickness;
    const bool is_middle = 2 * about.position == about.bar;
    return cost + (is_middle ? -0.7 + 1.1 * quickness : -0.4 + 1.8 * quickness);
  }

  /// The least cost of reaching a state in slot n, and the state before it.
  std::pair<double, std::size_t> cheapest_way(std::span<const double> forward, std::size_t n,
                                              std::size_t to) const {
    std::pair<double, std::size_t> best{1e300, 0};
    for (std::size_t from = 0; from < states_; ++from)
      best = std::min(best, {forward[(n - 1) * states_ + from] + move(n, from, to), from});
    return best;
  }

  const Sketch& sketch_;
  const Tonality& tonality_;
  std::span<Slot> slots_;
  std::span<const std::vector<Tone>> tones_;
  double quickness_;
  std::size_t close_, states_;
  std::vector<double> moves_;
};

}  // namespace

void choose_chords(Plan& plan, const Sketch& sketch, double quickness) {
  const std::vector<std::vector<Tone>> tones = tones_of(plan, sketch);
  std::size_t first = 0;
  auto note = sketch.notes.begin();
  for (std::size_t n = 0; n < sketch.keys.size(); ++n) {
    const int end = n + 1 < sketch.keys.size() ? sketch.keys[n + 1].step : sketch.grid.steps();
    const std::size_t last =
        std::ranges::lower_bound(plan.slots, end, {}, &Slot::step) - plan.slots.begin();
    const auto stop =
        std::ranges::lower_bound(sketch.notes, sketch.timeline.ticks[end], {}, start_of);
    const Tonality tonality(sketch.keys[n].key, {note, stop});
    if (last > first) {
      Progression(sketch, tonality, std::span(plan.slots).subspan(first, last - first),
                  std::span(tones).subspan(first, last - first), quickness)
          .choose(last == plan.slots.size());
    }
    first = last;
    note = stop;
  }
}

}  // namespace neuma::chorale
