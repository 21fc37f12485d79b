#include <neuma/base/math.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/tasks/beats/decoder.h>
#include <neuma/tasks/beats/features.h>

#include <algorithm>
#include <cmath>

namespace neuma::beats {
namespace {

// A step is half a frame. State k allows intervals of shortest_interval + k steps or of one more,
// so that any steady tempo keeps to one state, and pays for no change.
constexpr int step_rate = 2 * frame_rate;
constexpr int shortest_interval = 60 * step_rate / fastest_tempo;
constexpr int longest_interval = 60 * step_rate / slowest_tempo;
constexpr int interval_count = longest_interval - shortest_interval + 1;
constexpr std::size_t look_ahead = 30 * frame_rate, usual_reach = 3 * frame_rate;
constexpr float impossible = -1e30F, least_probability = 0.02F;

using Scores = std::array<float, interval_count>;
using Choices = std::array<std::uint8_t, interval_count>;

struct IntervalTables {
  Scores log_ratio;  // Of each interval to the one below it.
  Scores bin_share;  // Of the upper one of the two tempo bins around it.
  Choices lower_bin;

  IntervalTables() {
    constexpr double last_bin = Activation().tempo.size() - 1;
    for (int k = 0; k < interval_count; ++k) {
      const double interval = shortest_interval + k + 0.5;
      const double bin = std::clamp(tempo_bin(60 * step_rate / interval), 0.0, last_bin - 1e-6);
      log_ratio[k] = static_cast<float>(math::log(interval / (interval - 1)));
      lower_bin[k] = static_cast<std::uint8_t>(bin);
      bin_share[k] = static_cast<float>(bin - lower_bin[k]);
    }
  }

  /// The logarithm of each interval's probability, over that of the likeliest.
  Scores tempo_scores(const Activation& frame, float weight) const {
    auto logs = frame.tempo;
    for (float& p : logs) p += least_probability;
    nn::activate(nn::Function::log, logs.data(), logs.data(), logs.size());
    const float best = *std::max_element(logs.begin(), logs.end());
    Scores scores;
    for (int k = 0; k < interval_count; ++k) {
      const float low = logs[lower_bin[k]], high = logs[lower_bin[k] + 1];
      scores[k] = weight * (low + bin_share[k] * (high - low) - best);
    }
    return scores;
  }

  /// Turns the scores of arriving by each interval into those of leaving by each, and notes the
  /// best arrival for it. The cost of a change is a distance, so one pass up and one down find
  /// that.
  void change_tempo(Scores& scores, Choices& from, const DecoderOptions& options) const {
    const auto best = std::max_element(scores.begin(), scores.end());
    const float by_jump = *best - options.jump;
    const auto best_place = static_cast<std::uint8_t>(best - scores.begin());
    for (int k = 0; k < interval_count; ++k) {
      from[k] = scores[k] < by_jump ? best_place : static_cast<std::uint8_t>(k);
      scores[k] = std::max(scores[k], by_jump);
    }
    const auto relax = [&](int k, int neighbour, float ratio) {
      const float score = scores[neighbour] - options.stiffness * ratio;
      if (score <= scores[k]) return;
      scores[k] = score;
      from[k] = from[neighbour];
    };
    for (int k = 1; k < interval_count; ++k) relax(k, k - 1, log_ratio[k]);
    for (int k = interval_count - 2; k >= 0; --k) relax(k, k + 1, log_ratio[k + 1]);
  }
};

}  // namespace

/// For each frame, the mean of p within so many frames, plus some deviations.
std::vector<float> Decoder::usual(std::size_t reach) const {
  std::vector<float> p, squares;
  for (const Activation& frame : frames_) {
    p.push_back(frame.beat);
    squares.push_back(frame.beat * frame.beat);
  }
  p = moving_mean(p, reach);
  squares = moving_mean(squares, reach);
  for (std::size_t t = 0; t < p.size(); ++t)
    p[t] += options_.deviations * std::sqrt(std::max(squares[t] - p[t] * p[t], 0.0F));
  return p;
}

/// The steps of its beats. The first is the anchor, or lies before the start.
std::vector<int> Decoder::best_path() const {
  static const IntervalTables tables;
  const std::vector<float> wide = usual(usual_reach), near = usual(longest_interval / 4);
  const int steps = 2 * static_cast<int>(frames_.size()) - 1;
  constexpr int ring = 256;
  static_assert(ring > longest_interval + 1);
  // For each step, the scores of the beats that leave for it.
  std::vector<Scores> coming(ring);
  for (Scores& scores : coming) scores.fill(anchor_ < 0 ? 0 : impossible);
  std::vector<Choices> from(steps), is_late(steps);
  Scores tempo{}, waited = coming[0];
  float best = impossible;
  int last = anchor_, last_state = anchor_state_;
  for (int t = std::max(anchor_, 0); t < steps; ++t) {
    // Where the music has stopped, no tempo is better than another.
    const float level = std::min({wide[t / 2], 2 * near[t / 2], options_.most_usual});
    const float trust = std::min(level / 0.15F, 1.0F) * options_.tempo_weight / step_rate;
    if (t % 2 == 0 || t == anchor_) tempo = tables.tempo_scores(frames_[t / 2], trust);
    const float p = (frames_[t / 2].beat + frames_[(t + 1) / 2].beat) / 2;
    const auto salience =
        static_cast<float>(math::log((p + least_probability) / (level + least_probability)));
    Scores scores = coming[t % ring];
    for (int k = 0; k < interval_count; ++k) {
      is_late[t][k] = waited[k] > scores[k];
      scores[k] = std::max(scores[k], waited[k]) + salience +
                  tempo[k] * static_cast<float>(std::min(shortest_interval + k, t));
    }
    waited = coming[t % ring];
    if (t == anchor_) scores[anchor_state_] = 0;
    for (int k = std::max(steps - t - shortest_interval - 1, 0); k < interval_count; ++k) {
      const float ending = scores[k] + tempo[k] * static_cast<float>(steps - t);
      if (ending <= best) continue;
      best = ending;
      last = t;
      last_state = k;
    }
    tables.change_tempo(scores, from[t], options_);
    for (int k = 0; k < interval_count; ++k)
      coming[(t + shortest_interval + k) % ring][k] = scores[k];
  }

  std::vector<int> path = {last};
  for (int t = last, state = last_state; t > anchor_; path.push_back(t)) {
    t -= shortest_interval + state + is_late[t][state];
    if (t >= 0) state = from[t][state];
  }
  std::reverse(path.begin(), path.end());
  return path;
}

Tick Decoder::tick_at(int step, int interval) const {
  const auto for_frames = [&](double centre, double reach, const auto& visit) {
    const int end = std::min<int>(std::floor(centre + reach) + 1, frames_.size());
    for (int t = std::max<int>(std::ceil(centre - reach), 0); t < end; ++t) visit(t);
  };
  Tick tick;
  double centre = step / 2.0;
  // Mean shift climbs to the activation's peak, between frames.
  for (int round = 0; round < 4; ++round) {
    double moment = 0, mass = 1e-9;
    for_frames(centre, 3, [&](int t) {
      const double offset = t - centre, p = frames_[t].beat;
      const double weight = p * p * (1 - offset * offset / 9);
      moment += weight * offset;
      mass += weight;
    });
    centre = std::clamp(centre + moment / mass, step / 2.0 - 1.5, step / 2.0 + 1.5);
  }
  tick.time = (static_cast<double>(dropped_) + centre) / frame_rate;
  for_frames(centre, 1, [&](int t) {
    if (frames_[t].beat < tick.strength) return;
    tick.strength = frames_[t].beat;
    tick.downbeat = frames_[t].downbeat;
  });
  for_frames(centre + 1, 3, [&](int t) {
    tick.weight += loudness_[t];
    if (loudness_[t] < tick.loudness) return;
    tick.loudness = loudness_[t];
    tick.brightness = brightness_[t];
  });
  const auto clear_beat = static_cast<float>(beat_width * std::sqrt(2 * math::pi));
  for_frames(centre, interval / 4.0, [&](int t) { tick.presence += frames_[t].beat / clear_beat; });
  return tick;
}

/// Settles the beats within so many frames.
void Decoder::decide(std::size_t frames) {
  const std::vector<int> path = best_path();
  for (std::size_t n = 1; n < path.size() && path[n] < 2 * static_cast<int>(frames); ++n) {
    anchor_ = path[n];
    const int interval = path[n] - path[n - 1];
    anchor_state_ = std::min(interval - shortest_interval, interval_count - 1);
    ticks_.push_back(tick_at(anchor_, interval));
  }
}

void Decoder::push(std::span<const Activation> frames, std::span<const float> loudness,
                   std::span<const float> brightness) {
  frames_.insert(frames_.end(), frames.begin(), frames.end());
  loudness_.insert(loudness_.end(), loudness.begin(), loudness.end());
  brightness_.insert(brightness_.end(), brightness.begin(), brightness.end());
  if (frames_.size() < 4 * look_ahead) return;
  decide(frames_.size() - look_ahead);
  const int spent = anchor_ / 2 - static_cast<int>(usual_reach);
  frames_.erase(frames_.begin(), frames_.begin() + spent);
  loudness_.erase(loudness_.begin(), loudness_.begin() + spent);
  brightness_.erase(brightness_.begin(), brightness_.begin() + spent);
  dropped_ += spent;
  anchor_ -= 2 * spent;
}

std::vector<Tick> Decoder::finish() {
  if (!frames_.empty()) decide(frames_.size());
  return std::move(ticks_);
}

}  // namespace neuma::beats
