#include <neuma/base/math.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/tasks/beats/decoder.h>
#include <neuma/tasks/beats/features.h>

#include <algorithm>
#include <cmath>

namespace neuma::beats {
namespace {

// A step is half a frame. In whole frames, a steady tempo would seem to change by 5% at a time.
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
      const double interval = shortest_interval + k;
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

/// ln(p / usual) at each step.
std::vector<float> Decoder::salience() const {
  std::vector<float> p, squares;
  for (const Activation& frame : frames_) {
    p.push_back(frame.beat);
    squares.push_back(frame.beat * frame.beat);
  }
  const std::vector<float> mean = moving_mean(p, usual_reach);
  squares = moving_mean(squares, usual_reach);
  std::vector<float> ratios(2 * p.size() - 1);
  for (std::size_t step = 0; step < ratios.size(); ++step) {
    const std::size_t t = step / 2, next = (step + 1) / 2;
    const float deviation = std::sqrt(std::max(squares[t] - mean[t] * mean[t], 0.0F));
    ratios[step] = ((p[t] + p[next]) / 2 + least_probability) /
                   (mean[t] + options_.deviations * deviation + least_probability);
  }
  nn::activate(nn::Function::log, ratios.data(), ratios.data(), ratios.size());
  return ratios;
}

/// The steps of its beats. The first is the anchor, or lies before the start.
std::vector<int> Decoder::best_path() const {
  static const IntervalTables tables;
  const std::vector<float> saliences = salience();
  const auto steps = static_cast<int>(saliences.size());
  constexpr int ring = 256;
  static_assert(ring > longest_interval);
  // For each coming step, the scores of the beats that leave for it.
  std::vector<Scores> coming(ring);
  for (Scores& scores : coming) scores.fill(anchor_ < 0 ? 0 : impossible);
  std::vector<Choices> from(steps);
  Scores tempo{};
  float best = impossible;
  int last = anchor_, last_interval = anchor_interval_;
  for (int t = std::max(anchor_, 0); t < steps; ++t) {
    if (t % 2 == 0) tempo = tables.tempo_scores(frames_[t / 2], options_.tempo_weight / step_rate);
    Scores scores = coming[t % ring];
    for (int k = 0; k < interval_count; ++k)
      scores[k] += saliences[t] + tempo[k] * static_cast<float>(std::min(shortest_interval + k, t));
    if (t == anchor_) scores[anchor_interval_ - shortest_interval] = 0;
    for (int k = std::max(steps - t - shortest_interval, 0); k < interval_count; ++k) {
      const float ending = scores[k] + tempo[k] * static_cast<float>(steps - t);
      if (ending <= best) continue;
      best = ending;
      last = t;
      last_interval = shortest_interval + k;
    }
    tables.change_tempo(scores, from[t], options_);
    for (int k = 0; k < interval_count; ++k)
      coming[(t + shortest_interval + k) % ring][k] = scores[k];
  }

  std::vector<int> path = {last};
  for (int interval = last_interval; path.back() > anchor_;) {
    const int t = path.emplace_back(path.back() - interval);
    if (t >= 0) interval = shortest_interval + from[t][interval - shortest_interval];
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
  for_frames(centre + 1, 3, [&](int t) { tick.loudness = std::max(tick.loudness, loudness_[t]); });
  const auto clear_beat = static_cast<float>(beat_width * std::sqrt(2 * math::pi));
  for_frames(centre, interval / 4.0, [&](int t) { tick.presence += frames_[t].beat / clear_beat; });
  return tick;
}

/// Settles the beats within so many frames.
void Decoder::decide(std::size_t frames) {
  const std::vector<int> path = best_path();
  for (std::size_t n = 1; n < path.size() && path[n] < 2 * static_cast<int>(frames); ++n) {
    anchor_ = path[n];
    anchor_interval_ = path[n] - path[n - 1];
    ticks_.push_back(tick_at(anchor_, anchor_interval_));
  }
}

void Decoder::push(std::span<const Activation> frames, std::span<const float> loudness) {
  frames_.insert(frames_.end(), frames.begin(), frames.end());
  loudness_.insert(loudness_.end(), loudness.begin(), loudness.end());
  if (frames_.size() < 4 * look_ahead) return;
  decide(frames_.size() - look_ahead);
  const int spent = anchor_ / 2 - static_cast<int>(usual_reach);
  frames_.erase(frames_.begin(), frames_.begin() + spent);
  loudness_.erase(loudness_.begin(), loudness_.begin() + spent);
  dropped_ += spent;
  anchor_ -= 2 * spent;
}

std::vector<Tick> Decoder::finish() {
  if (!frames_.empty()) decide(frames_.size());
  return std::move(ticks_);
}

}  // namespace neuma::beats
