#include <neuma/base/math.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/beats/augmentation.h>
#include <neuma/tasks/beats/feed.h>
#include <neuma/tasks/beats/sounds.h>

#include <algorithm>
#include <cmath>

namespace neuma::beats {
namespace {

constexpr std::size_t crop_frames = 12 * frame_rate;
constexpr double pool_shares[] = {0.5, 0.29, 0.11, 0.1};

double mean_power(std::span<const Frame> frames) {
  double sum = 0;
  for (const Frame& frame : frames) {
    for (std::size_t b = 0; b < bands; ++b) sum += frame[b];
  }
  return frames.empty() ? 0 : sum / static_cast<double>(frames.size() * bands);
}

Activation no_beat() {
  Activation target{.downbeat = -1};
  target.tempo.fill(-1);
  return target;
}

/// For each frame of a stretch, where it lies in its example. The speed wavers by up to `rubato`.
std::vector<double> time_warp(std::size_t most, double available, double speed, double rubato,
                              Random& random) {
  const double slow = random.uniform(0.1, 0.4) / frame_rate, phase = random.uniform(0, 2);
  const double fast = random.uniform(0.5, 1.5) / frame_rate;
  std::vector<double> places;
  double step = speed;
  for (double place = 0; places.size() < most && place < available; place += step) {
    if (const auto t = static_cast<double>(places.size()); places.size() % 8 == 0)
      step = speed * (1 + rubato * (math::sin_pi(slow * t + phase) + math::sin_pi(fast * t) / 2));
    places.push_back(place);
  }
  // Beginnings and endings get a share of their own.
  const double start =
      std::clamp(random.uniform(-0.1, 1.2), 0.0, 1.0) * (available - places.back());
  for (double& place : places) place += start;
  return places;
}

/// Adds the frames at those places, with their mel bands moved up by `shift`.
void add_warped(std::span<const Frame> source, std::span<const double> places, double gain,
                int shift, std::span<Frame> out) {
  constexpr int room = 4;
  std::array<float, bands + 2 * room> padded{};
  for (std::size_t t = 0; t < places.size() && gain > 0; ++t) {
    const std::size_t first = std::min(static_cast<std::size_t>(places[t]), source.size() - 2);
    const auto late = static_cast<float>(gain * (places[t] - static_cast<double>(first)));
    const float early = static_cast<float>(gain) - late;
    for (std::size_t b = 0; b < bands; ++b)
      padded[room + b] = std::abs(early * source[first][b] + late * source[first + 1][b]);
    for (std::size_t b = 0; b < bands; ++b) out[t][b] += padded[room - shift + b];
    for (std::size_t b = bands; b < frame_size; ++b)
      out[t][b] += std::abs(early * source[first][b] + late * source[first + 1][b]);
  }
}

void write_targets(std::span<const Beat> beats, std::span<const double> places,
                   std::span<Activation> targets) {
  // The beats within the stretch, timed in its frames.
  std::vector<Beat> within;
  for (const Beat& beat : beats) {
    const double place = beat.time * frame_rate;
    const auto next = std::upper_bound(places.begin(), places.end(), place);
    if (next == places.begin() || next == places.end()) continue;
    const auto frame = static_cast<double>(next - places.begin());
    within.push_back({frame - (*next - place) / (*next - next[-1]), beat.position});
  }
  for (std::size_t n = 0; n < within.size(); ++n) {
    const double time = within[n].time;
    const auto nearest = static_cast<std::size_t>(std::lround(time));
    const std::size_t end = std::min(nearest + 5, places.size());
    for (std::size_t t = nearest - std::min<std::size_t>(nearest, 4); t < end; ++t) {
      const double distance = (static_cast<double>(t) - time) / beat_width;
      targets[t].beat = static_cast<float>(math::exp(-distance * distance / 2));
      if (within[n].position > 0 && std::abs(distance) < 2)
        targets[t].downbeat = within[n].position == 1 ? 1 : 0;
    }
    if (n + 1 == within.size()) break;
    const double bin = tempo_bin(60 * frame_rate / (within[n + 1].time - time));
    auto tempo = Activation().tempo;
    for (std::size_t k = 0; k < tempo.size(); ++k) {
      const double distance = static_cast<double>(k) - bin;
      if (std::abs(distance) < 4)
        tempo[k] = static_cast<float>(math::exp(-distance * distance / 2));
    }
    for (std::size_t t = nearest; static_cast<double>(t) < within[n + 1].time; ++t)
      targets[t].tempo = tempo;
  }
}

}  // namespace

BeatFeed::BeatFeed(std::size_t batch, std::size_t steps, std::uint64_t seed)
    : seed_(seed),
      features_(batch * crop_frames * feature_count),
      targets_(batch * crop_frames),
      input_(features_.data(), batch, crop_frames, feature_count) {
  batches = steps;
  samples = batch;
  time = crop_frames;
}

void BeatFeed::add(Example example, Pool pool) {
  if (example.sound.size() < 4) return;
  std::vector<std::size_t>& members = pools_[example.beats.empty() ? pulseless : pool];
  // Collections of songs have little music in three.
  std::size_t weight = 1 + example.sound.size() / (4 * frame_rate);
  if (pool == songs && !example.beats.empty() &&
      std::ranges::max(example.beats, {}, &Beat::position).position == 3)
    weight *= 2;
  members.insert(members.end(), weight, entries_.size());
  const double sound_power = mean_power(example.sound), drum_power = mean_power(example.drums);
  entries_.push_back({std::move(example), sound_power, drum_power});
}

BeatFeed::Pool BeatFeed::draw_pool(Random& random) const {
  int chosen = 0;
  double total = 0;
  for (int pool = 0; pool < pool_count; ++pool) {
    if (pools_[pool].empty()) continue;
    total += pool_shares[pool];
    if (random.uniform(0, total) < pool_shares[pool]) chosen = pool;
  }
  return static_cast<Pool>(chosen);
}

/// Adds as much of an example as fits, and returns how many frames that is.
std::size_t BeatFeed::paint(const Entry& entry, Pool pool, double level, Canvas canvas,
                            Random& random) {
  const Example& example = entry.example;
  const bool drops_drums = pool == songs && random.below(5) == 0;
  const double drums = example.drums.empty() || drops_drums ? 0 : 0.4 * random_factor(10, random);
  // A style's tempo tells which pulse is its beat, so it is not moved far.
  const double speed = random_factor(pool == synthetic   ? 1.04
                                     : pool == pulseless ? 1.5
                                                         : 1.18,
                                     random);
  const double rubato = random.uniform();
  const std::vector<double> places =
      time_warp(canvas.powers.size(), static_cast<double>(example.sound.size() - 1), speed,
                rubato * rubato * (pool == songs && drums == 0 ? 0.13 : 0.02), random);
  const int shift = static_cast<int>(random.below(7)) - 3;
  const double gain = level / (1 + drums);
  add_warped(example.sound, places, gain / (entry.sound_power + 1e-12), shift, canvas.powers);
  add_warped(example.drums, places, gain * drums / (entry.drum_power + 1e-12), shift / 2,
             canvas.powers);
  if (!canvas.targets.empty()) write_targets(example.beats, places, canvas.targets);
  return places.size();
}

/// Mostly with one example; at times with silence around it, or with a cut to another.
void BeatFeed::fill(Pool pool, double level, Canvas canvas, Random& random) const {
  const std::size_t size = canvas.powers.size();
  std::size_t member = random.below(pools_[pool].size());
  for (std::size_t t = random.below(5) == 0 ? random.below(2 * frame_rate) : 0; t < size;) {
    const std::size_t most = random.below(6) == 0 ? 2 * frame_rate + random.below(size) : size;
    const std::size_t count = std::min(most, size - t);
    t += paint(entries_[pools_[pool][member]], pool, level * random_factor(2, random),
               {canvas.powers.subspan(t, count),
                canvas.targets.empty() ? canvas.targets : canvas.targets.subspan(t, count)},
               random);
    if (pool == pulseless) {
      // Neighbours are of a kind, so that single words join to speech.
      member = (member + random.below(200)) % pools_[pool].size();
      t += random.below(random.below(4) == 0 ? frame_rate / 2 : 4);
      continue;
    }
    if (random.below(3) > 0) t += random.below(5 * frame_rate);
    pool = draw_pool(random);
    member = random.below(pools_[pool].size());
  }
}

train::Batch BeatFeed::batch(std::size_t epoch, std::size_t step) {
  parallel_for(samples, [&](std::size_t n) {
    Random random(seed_, (epoch * batches + step) * samples + n);
    std::vector<Frame> powers(time);
    const std::span<Activation> targets = std::span(targets_).subspan(n * time, time);
    std::fill(targets.begin(), targets.end(), no_beat());
    const Pool pool = draw_pool(random);
    fill(pool, 1, {powers, targets}, random);
    if (pool == recordings && random.below(4) == 0) soften(powers, random);
    // A voice or a noise over the music keeps time no better than a singer does.
    if (!pools_[pulseless].empty() && random.below(pool == songs ? 2 : 6) == 0)
      fill(pulseless, 0.12 * random_factor(8, random), {powers, {}}, random);
    if (random.below(pool == songs ? 10 : 3) > 0) degrade(powers, random);
    describe(std::move(powers), &features_[n * time * feature_count]);
  });
  return {{&input_, 1}, {{&targets_[0].beat, targets_.size() * output_count}}};
}

}  // namespace neuma::beats
