#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/base/ranking.h>
#include <neuma/tasks/pianist/feeds.h>
#include <neuma/tasks/pianist/improvise.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace neuma::pianist {
namespace {

constexpr float never = -std::numeric_limits<float>::infinity();
/// The network's state forgets long before this, so it hears only the end of a long prompt. The
/// listener hears it all.
constexpr std::size_t steps_heard = 1024;

/// Notices a figure of up to 64 notes that goes round and round.
class LoopGuard {
 public:
  /// After each new note.
  void follow(std::span<const Strike> notes) {
    barred_.fill(false);
    const int last = static_cast<int>(notes.size()) - 1;
    for (int period = 1; period <= std::min(longest_figure, last); ++period) {
      int& run = runs_[period];
      run = notes[last].pitch == notes[last - period].pitch ? run + 1 : 0;
      if (run >= std::max(24, 2 * period)) barred_[notes[last + 1 - period].pitch] = true;
    }
  }
  bool bars(int pitch) const { return barred_[pitch]; }

 private:
  static constexpr int longest_figure = 64;
  std::array<int, longest_figure + 1> runs_{};  // Notes in a row that repeat the one a period back.
  std::array<bool, midi::pitch_count> barred_{};
};

/// The network remembers some seconds, so left alone its pace and key wander. This compares the new
/// notes with those that the last 30 s of the prompt lead one to expect, and leans against the
/// difference: with too many notes, long waits gain; a pitch class that is overdue gains.
class Anchor {
 public:
  Anchor(std::span<const Strike> prompt, int from, double strength) : strength_(strength) {
    const int begin = std::max(prompt.front().start, prompt.back().start - span);
    double count = 0;
    for (const Strike& note : prompt) {
      if (note.start < begin) continue;
      ++shares_[note.pitch % 12];
      ++count;
    }
    for (double& share : shares_) share /= count;
    const int end = std::min(from, prompt.back().start + longest_pause);
    rate_ = count / std::max(end - begin, ticks_per_second / 2);
    strength_ *= std::min(count / 24, 1.0);  // A few notes say little about either.
  }

  /// Older notes fade, so that a long continuation is held as firmly as a short one.
  void follow(Event event) {
    if (event.kind() == Event::Kind::on) ++played_[event.value() % 12];
    if (event.kind() != Event::Kind::wait) return;
    const double fade = 1 - static_cast<double>(event.value()) / span;
    for (double& count : played_) count *= fade;
    expected_ = expected_ * fade + rate_ * event.value();
  }

  void lean(std::span<float> logits) const {
    double count = 0;
    for (const double each : played_) count += each;
    // Both sides start with some notes, so that the first few new ones do not swing it.
    const double slack = 4 * ticks_per_second * rate_;
    const double haste =
        std::clamp(3 * math::log((count + slack) / (expected_ + slack)), -1.0, 1.0);
    for (int ticks = 1; ticks <= longest_wait; ++ticks)
      logits[Event::wait(ticks).id] += static_cast<float>(strength_ * haste * math::log(ticks));
    for (int name = 0; name < 12; ++name) {
      const double due = 2 * math::log((shares_[name] * count + 4) / (played_[name] + 4));
      for (int pitch = name; pitch < midi::pitch_count; pitch += 12)
        logits[Event::on(pitch).id] += static_cast<float>(strength_ * due);
    }
  }

 private:
  static constexpr int span = 30 * ticks_per_second;
  double strength_, rate_;  // Notes a tick.
  double expected_ = 0;
  std::array<double, 12> shares_{}, played_{};
};

/// Rules out what the encoding forbids, and what would hang, stall or loop. Something always stays.
void apply_rules(const Listener& at, const LoopGuard& guard, int from, std::span<float> logits) {
  const auto keep_only = [&](const auto& wanted) {
    for (int id = 0; id < event_count; ++id) {
      if (!wanted(Event::numbered(id))) logits[id] = never;
    }
  };
  // The prompt is known to have nothing more before `from`.
  if (at.now() < from) {
    const int least = std::min(from - at.now(), longest_wait);
    return keep_only([&](Event e) { return e.kind() == Event::Kind::wait && e.value() >= least; });
  }
  const auto can_strike = [&](int pitch) {
    return is_piano_key(pitch) && at.allows(Event::on(pitch)) && !guard.bars(pitch);
  };
  bool has_strike = false, silent = true;
  for (int pitch = 0; pitch < midi::pitch_count; ++pitch) {
    if (at.allows(Event::off(pitch)) && at.since_strike(pitch) >= longest_note - longest_wait)
      return keep_only([&](Event e) { return e == Event::off(pitch); });
    has_strike |= can_strike(pitch);
    silent &= !at.sounds(pitch);
  }
  const int idle = std::min(at.since_strike(), at.now() - from);
  const int patience = (silent ? longest_silence : longest_pause) - idle;
  keep_only([&](Event e) {
    switch (e.kind()) {
      case Event::Kind::on: return can_strike(e.value());
      case Event::Kind::off: return at.allows(e);
      case Event::Kind::velocity: return at.allows(e) && has_strike;
      case Event::Kind::wait: break;
    }
    return !has_strike || (at.allows(e) && e.value() <= patience);
  });
}

void show_progress(train::Monitor& monitor, int now, int from, int to) {
  monitor.progress("playing", std::clamp(now, from, to) - from, to - from, "");
}

void improvise_events(const Pianist& pianist, std::vector<Event>& events, int from, int to,
                      const Sampling& sampling, train::Monitor& monitor) {
  Player player(pianist);
  std::array<float, event_count> logits;
  const auto keep = [&](std::size_t /*place*/, std::span<const float> next) {
    std::copy(next.begin(), next.end(), logits.begin());
  };
  const std::size_t skimmed = events.size() - std::min(events.size(), steps_heard);
  for (std::size_t i = 0; i < skimmed; ++i) player.skim(events[i]);
  player.hear(std::span(events).subspan(skimmed), keep);

  const Listener& at = player.listener();
  Random random(sampling.seed);
  LoopGuard guard;
  Anchor anchor(player.notes(), from, sampling.anchor);
  while (at.now() < to) {
    anchor.lean(logits);
    apply_rules(at, guard, from, logits);
    Event event = Event::numbered(draw_event(logits, sampling, random.uniform()));
    if (event.kind() == Event::Kind::wait) {
      event = Event::wait(std::min(event.value(), to - at.now()));
      show_progress(monitor, at.now() + event.value(), from, to);
    }
    if (at.now() >= from) anchor.follow(event);
    player.hear({&events.emplace_back(event), 1}, keep);
    if (event.kind() == Event::Kind::on) guard.follow(player.notes());
  }
}

/// Turns frames into events, at the last velocity of the prompt.
class FrameWriter {
 public:
  explicit FrameWriter(std::vector<Event>& events) : events_(events) {
    for (const Event event : events) hear(event);
  }
  const Listener& at() const { return listener_; }

  void wait_until(int tick) {
    while (at().now() < tick) add(Event::wait(std::min(tick - at().now(), longest_wait)));
  }
  void write(std::span<const float> keys) {
    for (int pitch = 0; pitch < midi::pitch_count; ++pitch) {
      if (at().sounds(pitch) != (keys[pitch] > 0))
        add(at().sounds(pitch) ? Event::off(pitch) : Event::on(pitch));
    }
  }

 private:
  void hear(Event event) {
    memory_.add(event);
    listener_.hear(event);
  }
  void add(Event event) { hear(events_.emplace_back(event)); }

  std::vector<Event>& events_;
  Memory memory_;
  Listener listener_{memory_};
};

/// Each key by itself. After `idle` ticks without a strike, the likeliest free key may be forced.
void draw_frame(std::span<const float> logits, const Listener& at, int idle, double temperature,
                Random& random, std::span<float> keys) {
  int likeliest = -1;
  bool struck = false;
  for (int pitch = 0; pitch < midi::pitch_count; ++pitch) {
    const bool held = at.sounds(pitch);
    const bool drawn = random.uniform() * (1 + math::exp(-logits[pitch] / temperature)) < 1;
    const bool allowed =
        held ? at.since_strike(pitch) < longest_note - longest_wait : is_piano_key(pitch);
    keys[pitch] = drawn && allowed ? 1 : 0;
    if (held || !allowed) continue;
    struck |= drawn;
    if (likeliest < 0 || logits[pitch] > logits[likeliest]) likeliest = pitch;
  }
  if (!struck && likeliest >= 0 && idle >= longest_silence) keys[likeliest] = 1;
}

void improvise_frames(const Pianist& pianist, std::vector<Event>& events, int from, int to,
                      const Sampling& sampling, train::Monitor& monitor) {
  FrameWriter writer(events);
  writer.wait_until(from);
  const midi::PianoRoll prompt = midi::piano_roll(to_score(events), pianist.frame_rate);
  const double frame_ticks = ticks_per_second / pianist.frame_rate;
  const auto frames = std::max<std::size_t>(static_cast<std::size_t>(from / frame_ticks), 1);
  nn::Stream stream(pianist.network);
  std::array<float, midi::pitch_count> keys;
  for (std::size_t frame = frames - std::min(frames, steps_heard); frame < frames; ++frame) {
    write_frame(prompt, frame, 0, keys.data());
    if (frame + 1 < frames) stream.step(keys);
  }
  Random random(sampling.seed);
  const Listener& at = writer.at();
  for (int frame = 1; at.now() < to; ++frame) {
    const int next = std::min(from + static_cast<int>(std::lround(frame * frame_ticks)), to);
    const int idle = std::min(at.since_strike(), at.now() - from) + next - at.now();
    draw_frame(stream.step(keys), at, idle, sampling.temperature, random, keys);
    writer.write(keys);
    writer.wait_until(next);
    show_progress(monitor, next, from, to);
  }
}

}  // namespace

int draw_event(std::span<const float> logits, const Sampling& sampling, double uniform) {
  const float top = *std::max_element(logits.begin(), logits.end());
  if (!std::isfinite(top)) fail("the model's output is not finite");
  std::vector<double> odds(logits.size(), NAN);
  double total = 0;
  for (std::size_t id = 0; id < logits.size(); ++id) {
    if (logits[id] > never)
      total += odds[id] = math::exp((logits[id] - top) / sampling.temperature);
  }
  const std::vector<std::size_t> order = largest_first(odds);
  std::size_t kept = 0;
  double mass = 0;
  while (kept < order.size() && (kept == 0 || mass < sampling.top_p * total))
    mass += odds[order[kept++]];
  double left = uniform * mass;
  std::size_t chosen = 0;
  while (chosen + 1 < kept && (left -= odds[order[chosen]]) >= 0) ++chosen;
  return static_cast<int>(order[chosen]);
}

void check(const Sampling& sampling) {
  if (!(sampling.temperature > 0))
    fail("the temperature must be above 0, not ", sampling.temperature);
}

void improvise(const Pianist& pianist, std::vector<Event>& events, int from, int to,
               const Sampling& sampling, train::Monitor& monitor) {
  check(sampling);
  (pianist.encoding == Encoding::roll ? improvise_frames : improvise_events)(pianist, events, from,
                                                                             to, sampling, monitor);
}

}  // namespace neuma::pianist
