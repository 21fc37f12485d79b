#include <neuma/audio/reader.h>
#include <neuma/audio/resampler.h>
#include <neuma/base/files.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/effect/delay.h>
#include <neuma/tasks/effect/pair.h>

#include <algorithm>
#include <cmath>

namespace neuma::effect {
namespace {

constexpr std::size_t most_frames = 1 << 26;

struct Sound {
  std::vector<float> samples;
  int rate;
};

/// One channel, at `rate` unless that is 0. A mean would halve a guitar that is on one side only,
/// and distortion depends on the level.
Sound read_sound(const std::string& path, int rate, train::Monitor& monitor) {
  audio::Reader reader(path);
  const audio::Format& format = reader.format();
  std::vector<std::vector<float>> channels(format.channels);
  const std::size_t most = most_frames / std::max<std::size_t>(channels.size() / 2, 1);
  for (auto block = reader.read(); !block.empty(); block = reader.read()) {
    if (reader.frames_read() > most)
      fail(path, ": it is longer than the limit of ", most / format.rate, " s; three minutes do");
    for (std::size_t i = 0; i < block.size(); i += channels.size()) {
      for (std::size_t c = 0; c < channels.size(); ++c) channels[c].push_back(block[i + c]);
    }
  }
  std::size_t chosen = 0;
  for (std::size_t c = 1; c < channels.size(); ++c) {
    if (energy_of(channels[c]) > 100 * energy_of(channels[chosen])) chosen = c;
  }
  if (std::ranges::count(channels, channels[chosen]) < format.channels)
    monitor.note(
        cat(path, ": its channels differ, and a capture has one; this uses channel ", chosen + 1));
  const auto [low, high] = std::ranges::minmax(channels[chosen]);
  if (high - low < 1e-4F) fail(path, ": it is silent");
  if (reader.frames_read() < static_cast<std::size_t>(format.rate))
    audio::fail_as_too_short(reader, 1);
  if (rate == 0 || rate == format.rate) return {std::move(channels[chosen]), format.rate};
  monitor.note(cat(path, ": resampled from ", format.rate, " to ", rate, " Hz"));
  if (reader.frames_read() * rate / format.rate > most_frames)
    fail(path, ": it is longer than the limit of ", most_frames / rate, " s; three minutes do");
  return {at_place(path, [&] { return audio::resample(channels[chosen], format.rate, rate); }),
          rate};
}

/// For a model to score, it also gives `processed` that model's polarity.
std::int64_t align(const DataRequest& request, const Sound& clean, Sound& processed,
                   const Run& run) {
  const std::string target = run.settings.text("target"), given = run.settings.text("delay");
  const auto unrelated = cat(target, ": it does not sound like ", request.path, " at any delay");
  if (request.model != nullptr) {
    const std::vector<float> played =
        play(network_of(*request.model), {.x = clean.samples, .y = clean.samples});
    const std::optional<Match> match = find_match(played, processed.samples, clean.rate);
    if (!match) fail(unrelated, ", as this model plays it");
    if (match->is_inverted) {
      run.monitor->note(target + ": its polarity is opposite to the model's, so it is inverted");
      for (float& sample : processed.samples) sample = -sample;
    }
    return match->delay;
  }
  if (!given.empty()) {
    const std::optional<std::int64_t> delay = parse_integer(given);
    if (!delay || *delay < -1'000'000'000 || *delay > 1'000'000'000)
      fail("`delay` takes a whole number of samples, not \"", given, '"');
    return *delay;
  }
  const std::optional<Delay> delay = find_delay(clean.samples, processed.samples, clean.rate);
  if (!delay) {
    fail(unrelated, ", or it is too short or too regular to tell. They must be one performance, ",
         "before and after the effect; if they are, give the `delay` in samples, which is 0 if "
         "they are aligned");
  }
  if (std::abs(delay->drift) > 2) {
    run.monitor->note(cat(target, ": its delay changes by ", delay->drift,
                          " samples from one half to the other, which no capture can follow; play "
                          "and record through one interface, and turn off chorus and the like"));
  }
  return delay->samples;
}

}  // namespace

train::Dataset load_pair(const DataRequest& request, const Run& run) {
  const std::string target = run.settings.text("target");
  if (is_folder(request.path)) fail(request.path, ": expected the clean recording, found a folder");
  if (target.empty())
    fail("`target=FILE` is needed: ", request.path, " as it comes out of the effect");
  if (run.settings.is_given("test")) fail("`test` takes no pair; score another pair with eval");
  if (same_file(target, request.path)) fail(target, ": this is the clean recording itself");
  const int model_rate =
      request.model == nullptr
          ? 0
          : static_cast<int>(
                request.model->info["features"]["sample_rate"].count(audio::highest_rate));
  Sound clean = read_sound(request.path, model_rate, *run.monitor);
  const int rate = clean.rate;
  Sound processed = read_sound(target, rate, *run.monitor);
  const std::int64_t delay = align(request, clean, processed, run);

  // Rounded, so that a slightly different delay gives the same stretches, and they are recognised.
  constexpr std::int64_t grid = 256;
  const std::int64_t begin = (std::max<std::int64_t>(-delay, 0) + grid - 1) / grid * grid;
  const std::int64_t end =
      std::min(std::ssize(clean.samples), std::ssize(processed.samples) - delay) / grid * grid;
  if (end - begin < rate * 9 / 10)
    fail(target, ": at a delay of ", delay, " samples, it shares less than a second with ",
         request.path);

  train::Dataset data;
  data.shape = {nn::any_length, 1};
  data.features = Json::object({{"sample_rate", rate}, {"delay", delay}});
  const std::size_t lead = rate / 4;
  clean.samples.insert(clean.samples.begin(), lead, 0.0F);
  const std::span<const float> x = data.keep(std::move(clean.samples));
  const std::span<const float> y = data.keep(std::move(processed.samples));
  const std::size_t length = end - begin;
  for (std::size_t n = 0; n < stretches; ++n) {
    const std::size_t from = begin + length * n / stretches,
                      to = begin + length * (n + 1) / stretches;
    const double start = static_cast<double>(from) / rate;
    data.samples.push_back({.x = x.subspan(from, lead + to - from),
                            .y = y.subspan(from + delay, to - from),
                            .source = data.add_source(request.path, cat(n + 1)),
                            .start = start});
  }
  return data;
}

const nn::Model& network_of(const nn::ModelFile& model) {
  return model.part_as<nn::Model>("network");
}

int rate_of(const train::Dataset& data) {
  return static_cast<int>(data.features["sample_rate"].count());
}

std::vector<float> play(const nn::Model& network, const train::Sample& sample) {
  std::vector<float> y(sample.x.size());
  nn::Stream(network).process(sample.x, y);
  y.erase(y.begin(), y.end() - std::ssize(sample.y));
  return y;
}

double energy_of(std::span<const float> samples) {
  return nn::sum_of_squares(samples.data(), samples.size());
}

}  // namespace neuma::effect
