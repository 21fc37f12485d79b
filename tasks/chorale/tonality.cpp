#include <neuma/tasks/chorale/tonality.h>

#include <algorithm>

namespace neuma::chorale {
namespace {

/// For each degree, in major and in minor: of a beat on its chord, and of a phrase's end there.
constexpr double beat_costs[2][7] = {{0, 0.5, 1.1, 0.2, 0.1, 0.5, 1.2},
                                     {0, 1.1, 0.5, 0.3, 0.1, 0.6, 0.6}};
constexpr double cadence_costs[2][7] = {{0, 2, 3, 1.2, 0, 1.5, 3}, {0, 4, 0.3, 1.5, 0, 2, 1}};
/// From the row's degree to the column's: roots like to fall by a fifth or third, or rise a step.
constexpr double move_costs[7][7] = {
    {0, 0.4, 1.0, 0, 0, 0.3, 0.5},   {1.2, 0, 1.5, 1.5, 0, 1.2, 0.5},
    {1.0, 1.2, 0, 0.2, 1.0, 0, 0.8}, {0.3, 0.4, 1.5, 0, 0, 1.2, 0.4},
    {0, 2.0, 1.2, 2.0, 0, 0.5, 2.0}, {1.2, 0.1, 0.8, 0.1, 0.4, 0, 0.8},
    {0, 2.0, 0.2, 2.0, 1.0, 1.0, 0}};
constexpr int dominant = 4, subdominant = 3, seventh_degree = 6;

/// The degree whose letter a pitch has.
int degree_of(int pitch, midi::Key key) {
  constexpr int degrees[2][12] = {{0, 0, 1, 2, 2, 3, 3, 4, 4, 5, 6, 6},
                                  {0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6}};
  return degrees[key.minor ? 1 : 0][pitch_class(pitch - key.tonic)];
}

}  // namespace

Tonality::Tonality(midi::Key home, std::span<const midi::Note> notes) : key(home) {
  int counts[12] = {};
  for (const midi::Note& note : notes) ++counts[pitch_class(note.pitch - key.tonic)];
  // A tune that has the lower seventh and seldom the leading note wants no major dominant.
  const bool is_modal = counts[10] > (key.minor ? 4 : 1) * counts[11] &&
                        (key.minor || 50 * counts[10] > std::ssize(notes));
  int steps[7] = {
      0, 2, key.minor ? 3 : 4, 5, 7, key.minor ? 8 : 9, key.minor || is_modal ? 10 : 11};
  if (key.minor && counts[1] > counts[2]) steps[1] = 1;
  if (key.minor && is_modal && counts[9] > counts[8]) steps[5] = 9;
  const auto at = [&](int step) { return pitch_class(key.tonic + step); };
  const auto add = [&](int degree, int root, int third, int fifth, double cost) -> Triad& {
    const int seventh = degree == 1 || degree == dominant ? at(steps[(degree + 6) % 7]) : -1;
    const double cadence = fifth - root == 6 ? 8 : cadence_costs[key.minor ? 1 : 0][degree];
    return triads.emplace_back(
        Triad{at(root), at(third), at(fifth), degree, seventh, cost, cadence});
  };
  for (int degree = 0; degree < 7; ++degree) {
    const int root = steps[degree], third = steps[(degree + 2) % 7];
    const int fifth = root + pitch_class(steps[(degree + 4) % 7] - root);
    double cost = fifth - root == 6 ? 1.3 : beat_costs[key.minor ? 1 : 0][degree];
    if (degree == seventh_degree && is_modal && fifth - root == 7) cost = 0.2;
    if (degree == dominant && steps[6] == 10) cost += is_modal ? 0.3 : 1;
    add(degree, root, third, fifth, cost);
    scale |= class_set(at(root));
  }
  if (steps[6] == 10) {
    add(dominant, 7, 11, 14,
        is_modal ? std::min(2.5, 0.2 + 25.0 * counts[10] / std::ssize(notes)) : 0.1);
    add(seventh_degree, 11, 14, 17, is_modal ? 3 : 1.3);
    if (!is_modal) scale |= class_set(at(11));
  }
  if (key.minor && steps[5] == 8) add(subdominant, 5, 9, 12, 1.5);

  const std::vector<Triad> native = triads;
  for (int root = 0; root < 12; ++root) {
    for (const int third : {4, 3}) {
      Triad triad{at(root), at(root + third), at(root + 7)};
      if (std::ranges::any_of(native, [&](auto& own) { return own.tones() == triad.tones(); }))
        continue;
      if (std::ranges::any_of(native, [&](const Triad& own) {
            return triad.is_dominant_of(own) && pitch_class(own.fifth - own.root) == 7 &&
                   (scale & class_set(triad.root)) != 0;
          }))
        triad = {triad.root, triad.third, triad.fifth, Triad::applied, at(root + 10), 1.3, 1.5};
      triads.push_back(triad);
    }
  }
}

double Tonality::cost_of_moving(const Triad& from, const Triad& to) const {
  if (from.degree == Triad::applied) return from.is_dominant_of(to) ? 0 : 3;
  if (from.degree == Triad::foreign || to.degree >= Triad::applied) return 0.5;
  const double cost = move_costs[from.degree][to.degree];
  // Without the leading note, a chord is in no hurry to reach the tonic.
  const bool leads = from.has(key.tonic + 11);
  return contradicts(from, to.tones()) ? 2.5 : key.minor && !leads ? 0.6 * cost : cost;
}

double Tonality::cost_of_closing(const Triad& from) const {
  if (from.degree == dominant) return pitch_class(from.fifth - from.root) == 7 ? 0 : 6;
  if (from.degree == seventh_degree && (scale & class_set(key.tonic + 11)) == 0) return 2;
  return from.degree == subdominant ? 4.5 : from.degree == 0 ? 12 : 8;
}

bool Tonality::contradicts(const Triad& triad, midi::PitchClasses notes) const {
  for (const int tone : {triad.root, triad.third, triad.fifth}) {
    for (const int other : {tone - 1, tone + 1}) {
      if ((notes & class_set(other)) != 0 && degree_of(other, key) == degree_of(tone, key))
        return true;
    }
  }
  return false;
}

std::vector<KeyChange> find_keys(const Voice& notes, const Timeline& timeline, midi::Key home) {
  // The Viterbi algorithm gives each bar a transposition of the home scale. Costs are in beats of
  // notes outside it.
  constexpr double change = 4, abroad = 0.01;
  midi::PitchClasses scale = Tonality(home, notes).scale;
  if (home.minor) scale |= class_set(home.tonic + 8) | class_set(home.tonic + 9);
  struct Bar {
    int step;
    std::size_t note;  // Its first.
    std::array<int, 12> before{};
  };
  std::vector<Bar> bars;
  std::array<double, 12> costs{};
  std::size_t n = 0;
  for (int step = 0; step < timeline.steps(); ++step) {
    if (step == 0 || timeline.metadata[step].position == 0) {
      const auto best = static_cast<int>(std::ranges::min_element(costs) - costs.begin());
      Bar& bar = bars.emplace_back(Bar{step, n});
      // A new key tends to start after a long note.
      const double pause =
          n > 0 ? std::min(8, step - timeline.step_at(notes[n - 1].start)) / 16.0 : 0;
      const double moved = costs[best] + change - pause;
      for (int shift = 0; shift < 12; ++shift) {
        bar.before[shift] = costs[shift] > moved ? best : shift;
        costs[shift] = std::min(costs[shift], moved);
        if (step == 0 && shift > 0) costs[shift] = change / 2;
      }
    }
    for (; n < notes.size() && start_of(notes[n]) < timeline.ticks[step + 1]; ++n) {
      const double beats = std::clamp(timeline.step_at(notes[n].end) - step, 1, 4) / 4.0;
      for (int shift = 0; shift < 12; ++shift) {
        const bool fits = (scale & class_set(notes[n].pitch - shift)) != 0;
        costs[shift] += beats * ((fits ? 0 : 1) + (shift > 0 ? abroad : 0));
      }
    }
  }

  costs[0] -= change / 2;
  std::vector<KeyChange> keys;
  auto shift = static_cast<int>(std::ranges::min_element(costs) - costs.begin());
  auto end = notes.end();
  for (auto bar = bars.rbegin(); bar != bars.rend(); shift = bar++->before[shift]) {
    if (bar->step > 0 && bar->before[shift] == shift) continue;
    const auto first = notes.begin() + static_cast<std::ptrdiff_t>(bar->note);
    const bool is_all = bar->step == 0 && keys.empty();
    const auto found = is_all ? std::nullopt : midi::find_key({.notes = {first, end}});
    const midi::Key key = is_all ? home
                          : found && found->confidence > (shift > 0 ? 0 : 0.8)
                              ? found->key
                              : midi::Key{(home.tonic + shift) % 12, home.minor};
    if (!keys.empty() && keys.back().key == key) keys.pop_back();
    keys.push_back({bar->step, key});
    end = first;
  }
  std::ranges::reverse(keys);
  return keys;
}

}  // namespace neuma::chorale
