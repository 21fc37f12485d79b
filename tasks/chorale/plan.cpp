#include <neuma/tasks/chorale/plan.h>
#include <neuma/tasks/chorale/progression.h>

#include <algorithm>
#include <cmath>

namespace neuma::chorale {
namespace {

void divide_into_slots(Plan& plan, const Sketch& sketch) {
  const Grid& grid = sketch.grid;
  const auto starts_note = [&](const Chord& chord) { return std::ranges::any_of(chord, is_pitch); };
  for (int step = 0; step < grid.steps(); ++step) {
    const Metadata& about = grid.metadata[step];
    const Chord& chord = grid.chords[step];
    const bool is_silent = chord == silence;
    const bool enters = step == 0 || plan.slot_at.back() < 0;
    const bool arrives = about.fermata && (step == 0 || !grid.metadata[step - 1].fermata);
    const bool pauses = !enters && !arrives && plan.slots.back().ends_phrase &&
                        !starts_note(chord) && std::ranges::count(chord, hold) > 0;
    const bool opens = !is_silent && !pauses &&
                       (enters || about.in_beat() == 0 || (arrives && about.in_beat() == 2));
    if (opens) {
      const int end = std::min(grid.steps(), step + steps_per_beat - about.in_beat());
      const double seconds =
          (sketch.timeline.ticks[end] - sketch.timeline.ticks[step]) * sketch.seconds;
      // The voices complement the tune: they have passing notes only where it leaves room.
      const bool is_florid =
          std::count_if(&grid.chords[step], grid.chords.data() + end, starts_note) > 2;
      plan.slots.push_back({.step = step, .is_calm = is_florid || seconds < 0.45});
    }
    if (arrives && !is_silent) plan.slots.back().ends_phrase = true;
    plan.slot_at.push_back(is_silent ? -1 : static_cast<int>(plan.slots.size()) - 1);
    const bool strikes =
        opens &&
        (arrives || ((about.position == 0 || plan.slots.back().is_calm) && starts_note(chord)));
    plan.motions.push_back(strikes ? Motion::strike : pauses ? Motion::stay : Motion::any);
  }
}

/// From 0 for a hymn to 1 for a dance, by the notes in a beat and by its speed.
double quickness_of(const Sketch& sketch) {
  const Grid& grid = sketch.grid;
  double density = 0;
  for (int voice = 0; voice < voice_count; ++voice) {
    double notes = 0, steps = 1;
    for (const Chord& chord : grid.chords) {
      notes += is_pitch(chord[voice]) ? 1 : 0;
      steps += chord[voice] <= hold ? 1 : 0;
    }
    density = std::max(density, steps_per_beat * notes / steps);
  }
  const std::vector<double>& ticks = sketch.timeline.ticks;
  const double beat = (ticks.back() - ticks[0]) * sketch.seconds * steps_per_beat / grid.steps();
  const double by_notes = std::clamp((density - 1.2) / 1.3, 0.0, 1.0);
  return std::min(
      1.0, by_notes * std::clamp((1.3 - beat) / 0.7, 0.3, 1.0) + std::max(0.0, 0.55 - beat) * 6);
}

/// Of notes that are not the chord's, of unisons, and of a chord that is hollow or inverted.
double cost_as(const Triad& triad, const Slot& slot, const Chord& before, const Chord& now,
               const Chord& given) {
  double cost = 0;
  midi::PitchClasses heard = 0;
  const int leading = triad.degree == Triad::applied ? triad.third : (slot.key.tonic + 11) % 12;
  int leading_notes = 0;
  for (int voice = 0; voice < voice_count; ++voice) {
    if (!is_pitch(now[voice])) continue;
    const int tone = now[voice] % 12;
    leading_notes += tone == leading ? 1 : 0;
    heard |= class_set(tone);
    if (voice > 0 && now[voice] == now[voice - 1]) cost += 1.5;
    if (given[voice] != unknown) continue;
    if (!triad.has(tone)) {
      // A suspension or an accented passing note needs time to resolve, and must not blur the tune.
      const bool blurs =
          is_pitch(now[soprano]) &&
          (class_set(now[soprano]) & (class_set(tone - 1) | class_set(tone + 1))) != 0;
      const int leap =
          slot.is_calm || slot.firmness > 1 || blurs || (slot.scale & class_set(tone)) == 0
              ? 3
              : std::abs(now[voice] - before[voice]);
      cost += slot.firmness * (leap == 0 ? 0 : tone == triad.seventh ? 1 : leap <= 2 ? 1 : 6);
      if (leap <= 2 && tone != triad.seventh) heard |= class_set(tone - 1) | class_set(tone - 2);
    }
    if (voice == bass && tone != triad.root)
      cost += slot.inversion + (tone == triad.fifth ? 4.5 : 0);
  }
  if (leading_notes > 1) cost += 4;
  if (!std::ranges::all_of(now, is_pitch)) return cost;
  return cost + ((heard & class_set(triad.third)) == 0 ? 3 * slot.firmness : 0) +
         ((heard & class_set(triad.root)) == 0 ? 2 : 0);
}

}  // namespace

double Plan::cost(int step, const Chord& before, const Chord& now, const Chord& given) const {
  if (slots.empty() || slot_at[step] < 0) return 0;
  const Slot& slot = slots[slot_at[step]];
  double sum = 0;
  if (step == slot.step) {
    sum = 1e300;
    for (const Choice& choice : slot.choices) {
      if (choice.cost < sum)
        sum = std::min(sum, choice.cost + cost_as(choice.triad, slot, before, now, given));
    }
  }
  for (int voice = 0; voice < voice_count; ++voice) {
    const int from = before[voice], to = now[voice];
    if (given[voice] != unknown || !is_pitch(to)) continue;
    // The ends of a range are tiring.
    if (step == slot.step)
      sum += 0.6 * std::max({0, to - (ranges[voice].high - (voice == bass ? 6 : 3)),
                             ranges[voice].low + 2 - to});
    // While a chord lasts, the bass moves through it.
    if (step == slot.step && voice == bass && from == to && slot.inversion == 0) sum += 2;
    if (from == to || !is_pitch(from)) continue;
    // Leaps that are hard to sing, and the augmented second of the minor scale.
    const int leap = std::abs(to - from);
    if (leap == 6 || (leap > (voice == bass ? 9 : 7) && (leap != 12 || voice != bass))) sum += 3;
    if (leap == 3 && slot.key.minor && pitch_class(std::max(from, to) - slot.key.tonic) == 11)
      sum += 4;
    if (step == slot.step) continue;
    // A note between beats is the chord's or comes by step, stays in the scale, does not rub
    // against another, and spares a cadence's bass.
    if (leap > 2 && std::ranges::none_of(before, [&](int other) { return other % 12 == to % 12; }))
      sum += 2.5;
    if ((slot.scale & class_set(to)) == 0) sum += 4;
    if (voice == bass && to % 12 != from % 12) sum += slot.inversion;
    for (int other = 0; other < voice_count; ++other) {
      const bool starts = is_pitch(now[other]) && now[other] != before[other];
      const int interval = pitch_class(now[other] - to);
      if (starts && (interval == 1 || interval == 2 || interval == 10 || interval == 11))
        sum += 1.5;
    }
  }
  return sum;
}

Plan plan_for(const Sketch& sketch, const Ranges& ranges) {
  Plan plan{ranges};
  divide_into_slots(plan, sketch);
  const double quickness = quickness_of(sketch);
  choose_chords(plan, sketch, quickness);
  for (int step = 0; step < sketch.grid.steps(); ++step) {
    if (plan.slot_at[step] < 0 || plan.slots[plan.slot_at[step]].step == step) continue;
    // Only a hymn in even beats has time for sixteenths.
    const std::vector<double>& ticks = sketch.timeline.ticks;
    const auto is_midway = [&](int n, int reach) {
      return n < reach || n + reach >= std::ssize(ticks) ||
             std::abs(ticks[n - reach] + ticks[n + reach] - 2 * ticks[n]) < 1;
    };
    const bool is_even =
        is_midway(step, 1) && is_midway(step - sketch.grid.metadata[step].in_beat() + 2, 2);
    const bool is_sixteenth = sketch.grid.metadata[step].position % 2 == 1;
    if (plan.is_calm(step) || (is_sixteenth && (quickness > 0.1 || !is_even)))
      plan.motions[step] = Motion::stay;
  }
  return plan;
}

}  // namespace neuma::chorale
