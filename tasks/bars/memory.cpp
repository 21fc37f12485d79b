#include <neuma/tasks/bars/memory.h>

#include <algorithm>

namespace neuma::bars {
namespace {

/// Echoes find what lies further back.
constexpr int most_bars_back = 48;
constexpr int beat_lags = 2;

}  // namespace

Memory::Memory(const Heading& heading) : heading_(heading) {
  for (int beats = 1; beats <= beat_lags; ++beats) lags_.push_back({beats * heading.beat});
  for (int bars = 1; bars <= most_bars_back; ++bars) lags_.push_back({bars * heading.bar});
}

void Memory::add(int event) {
  Step step = steps_.empty() ? Step{} : steps_.back();
  step.event = event;
  switch (kind_of(event)) {
    case Kind::wait: step.now += value_of(event); break;
    case Kind::length: notes_.back().length = value_of(event); break;
    case Kind::pitch:
      ++step.notes;
      notes_.push_back({step.now, 0, event});
      pitches_.add(pianist::Event::on(event));
      compare_last_note();
      step.lowest = std::min<std::uint8_t>(step.lowest, event);
      step.highest = std::max<std::uint8_t>(step.highest, event);
      step.most_keys = std::max<std::uint8_t>(step.most_keys, keys_down());
  }
  steps_.push_back(step);
}

int Memory::keys_down() const {
  const auto last = std::span(notes_).last(std::min<std::size_t>(notes_.size(), recent_notes));
  const int now = notes_.back().start;
  return 1 + static_cast<int>(std::count_if(last.begin(), last.end(),
                                            [&](const Note& note) { return note.end() > now; }));
}

/// Each lag keeps two running means of its luck: full marks for the same pitch at the same time,
/// and a third for the time alone.
void Memory::compare_last_note() {
  constexpr int full = 3072;
  const Note& note = notes_.back();
  for (Lag& lag : lags_) {
    const int then = note.start - lag.ticks;
    if (then < 0) continue;
    while (notes_[lag.cursor].start < then) ++lag.cursor;
    int marks = 0;
    for (std::size_t n = lag.cursor; notes_[n].start == then && marks < full; ++n)
      marks = notes_[n].pitch == note.pitch ? full : full / 3;
    lag.lately += (marks - lag.lately) / 5;
    lag.steadily += (marks - lag.steadily) / 24;
    lag.streak = marks == full ? std::min(lag.streak + 1, 255) : 0;
  }
  const auto repeat_of = [&](const Lag& lag) {
    constexpr int least[Repeat::grades - 1] = {800, 1200, 1700, 2300, 2900};
    const auto grade = std::upper_bound(least, std::end(least), lag.lately) - least;
    return Repeat{static_cast<std::int16_t>(lag.ticks), static_cast<std::uint8_t>(grade),
                  static_cast<std::uint8_t>(lag.streak)};
  };
  const std::span<const Lag> bars = std::span(lags_).subspan(beat_lags);
  const Lag *best = bars.data(), *steadiest = &bars[7];
  for (const Lag& lag : bars) {
    if (3 * lag.lately + lag.steadily > 3 * best->lately + best->steadily) best = &lag;
  }
  for (const Lag& lag : bars) {
    if (&lag != best && (steadiest == best || lag.steadily > steadiest->steadily)) steadiest = &lag;
  }
  repeats_.push_back({repeat_of(lags_[0]), repeat_of(lags_[1]), repeat_of(bars[0]),
                      repeat_of(bars[1]), repeat_of(bars[3]), repeat_of(*best),
                      repeat_of(*steadiest)});
}

}  // namespace neuma::bars
