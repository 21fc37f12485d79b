#include <neuma/audio/key.h>
#include <neuma/base/math.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace neuma::audio {
namespace {

double squared_length(std::span<const double> x) {
  return std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
}

/// Scales a clear chroma to a length of 1. A faint one stays short.
std::array<double, 12> normalised(std::array<double, 12> chroma) {
  const double length = std::sqrt(squared_length(chroma) + 0.25);
  for (double& value : chroma) value /= length;
  return chroma;
}

/// 0 up to `from`, and 1 from `to` on.
double ramp(double x, double from, double to) {
  return std::clamp((x - from) / (to - from), 0.0, 1.0);
}

}  // namespace

KeyCues from_tonic(KeyCues cues, int tonic) {
  for (double* chroma = cues.data(); chroma < &cues[12 * key_chromas]; chroma += 12)
    std::rotate(chroma, chroma + (tonic % 12 + 12) % 12, chroma + 12);
  return cues;
}

std::array<double, 24> key_probabilities(const KeyCues& cues, const KeyWeights& weights) {
  std::array<double, 24> scores{};
  for (int tonic = 0; tonic < 12; ++tonic) {
    const KeyCues x = from_tonic(cues, tonic);
    for (int mode = 0; mode < 2; ++mode)
      scores[12 * mode + tonic] =
          std::inner_product(x.begin(), x.end(), weights[mode].begin(), 0.0);
  }
  const double highest = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = math::exp(score - highest);
  for (double& score : scores) score /= total;
  return scores;
}

void KeyFinder::push(std::span<const float> samples) {
  pitches_.push(samples, [&](const PitchFrame& frame) { add(frame); });
}

void KeyFinder::add(const PitchFrame& frame) {
  std::array<Chroma, 3>& newest = latest_[frames_++ % latest_.size()] = {};
  for (int i = 0; i < PitchFrame::count; ++i) {
    // A note is in two frames running, and a drum's peaks or a glide's are not.
    const double lasting = std::sqrt(frame.salience[i] * previous_.salience[i]);
    const int pitch = PitchFrame::lowest + i;
    const double above[] = {ramp(pitch, 23, 28), ramp(pitch, 45, 57), ramp(pitch, 69, 81),
                            ramp(pitch, 93, 105)};
    for (int r = 0; r < 3; ++r) newest[r][pitch % 12] += lasting * (above[r] - above[r + 1]);
  }
  previous_ = frame;

  std::array<Chroma, key_chromas> now{};
  Chroma whole{};
  for (int r = 0; r < 3; ++r) {
    for (int c = 0; c < 12; ++c) {
      now[r][c] = (latest_[0][r][c] + latest_[1][r][c] + latest_[2][r][c]) / 3;
      whole[c] += now[r][c];
    }
    now[r] = normalised(now[r]);
  }
  // The root of the level lets a quiet verse count, but hardly the hiss around the music.
  const double clarity = std::sqrt(squared_length(whole));
  const double weight = std::sqrt(frame.level) * clarity / (clarity + 1);
  whole = normalised(whole);
  for (int c = 0; c < 12; ++c) {
    now[3][c] = 2 * whole[c] * whole[(c + 7) % 12];
    now[4][c] = 2 * whole[c] * whole[(c + 3) % 12];
    now[5][c] = 2 * whole[c] * whole[(c + 4) % 12];
    for (std::size_t n = 0; n < key_chromas; ++n) chromas_[n][c] += weight * now[n][c];
    whole_[c] += weight * whole[c];
  }
  whole_squares_ += weight * squared_length(whole);
  peaks_ += weight * frame.weight;
  in_tune_ += weight * frame.in_tune;
  weights_ += weight;
  squared_weights_ += weight * weight;
}

std::optional<KeyCues> KeyFinder::cues() const {
  if (peaks_ == 0) return std::nullopt;
  const double frames = weights_ * weights_ / squared_weights_;  // The effective number of them.
  const double purity = in_tune_ / peaks_;
  const double change = 1 - squared_length(whole_) / (weights_ * whole_squares_);
  // Speech, whose pitch never rests, is a little in tune by chance, and a few words more so.
  if (purity < 0.04 + 0.2 * change + 2 / frames || change < 0.01) return std::nullopt;

  KeyCues cues{};
  const double trust = std::sqrt(frames / (frames + 18));
  for (std::size_t n = 0; n < key_chromas; ++n) {
    const double mean = std::accumulate(chromas_[n].begin(), chromas_[n].end(), 0.0) / 12;
    for (int c = 0; c < 12; ++c) cues[12 * n + c] = trust * (chromas_[n][c] - mean) / weights_;
  }
  cues[12 * key_chromas] = 1;
  cues[12 * key_chromas + 1] = ramp(purity, 0.4, 0.15);
  return from_tonic(cues, -static_cast<int>(std::lround(pitches_.tuning())));
}

std::optional<KeyEstimate> KeyFinder::finish() {
  pitches_.finish([&](const PitchFrame& frame) { add(frame); });
  const std::optional<KeyCues> found = cues();
  // The effective number of pitch classes. A metronome has one or two, and music more than three.
  const double sum = std::accumulate(whole_.begin(), whole_.end(), 0.0);
  if (!found || sum * sum < 2.5 * squared_length(whole_)) return std::nullopt;
  const std::array<double, 24> chances = key_probabilities(*found, key_weights);
  const auto best = static_cast<int>(std::ranges::max_element(chances) - chances.begin());
  return KeyEstimate{best % 12, best >= 12, chances[best]};
}

}  // namespace neuma::audio
