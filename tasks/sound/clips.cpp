#include <neuma/audio/beat_matrix.h>
#include <neuma/base/error.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/listening.h>
#include <neuma/tasks/sound/clips.h>

#include <algorithm>
#include <map>
#include <optional>

namespace neuma::sound {
namespace {

constexpr std::size_t windows_in_block = 32;
constexpr std::size_t most_surveyed = 48;
constexpr double loudest_room = -40;  // Decibels.

/// The time, within the first two seconds of sound, that lies within 30 dB of its loudest moment.
double seconds_of_sound(audio::Reader& reader) {
  constexpr std::size_t per_second = 50;
  const std::size_t size = reader.format().channels * (reader.format().rate / per_second + 32);
  std::vector<float> waiting, powers;
  for (std::span<const float> x; powers.size() < 2 * per_second && !(x = reader.read()).empty();) {
    waiting.insert(waiting.end(), x.begin(), x.end());
    std::size_t used = 0;
    for (; used + size <= waiting.size(); used += size) {
      const float power = kernels<audio::SampleKernels>().spread(&waiting[used], size).power;
      if (power > nothing) powers.push_back(power);
    }
    waiting.erase(waiting.begin(), waiting.begin() + static_cast<std::ptrdiff_t>(used));
  }
  const float least = powers.empty() ? 0 : std::ranges::max(powers) / 1000;
  const auto count = std::ranges::count_if(powers, [&](float power) { return power > least; });
  return static_cast<double>(count * size) / reader.format().channels / reader.format().rate;
}

/// Its tables cost more than a short clip does, so they wait for the first second to pass.
class LazyFingerprinter {
 public:
  explicit LazyFingerprinter(int rate) : rate_(rate) {}

  void push(std::span<const float> mono) {
    waiting_.insert(waiting_.end(), mono.begin(), mono.end());
    if (waiting_.size() < static_cast<std::size_t>(rate_)) return;
    if (!resampler_) {
      resampler_.emplace(rate_, audio::beat::rate, audio::highest_band);
      words_.emplace();
    }
    pass_on();
  }
  audio::Fingerprint finish() {
    if (!words_) return {};
    pass_on();
    return words_->finish();
  }

 private:
  void pass_on() {
    resampler_->push(waiting_, [&](std::span<const float> x) { words_->push(x); });
    waiting_.clear();
  }

  int rate_;
  std::vector<float> waiting_;
  std::optional<audio::Resampler> resampler_;
  std::optional<audio::Fingerprinter> words_;
};

}  // namespace

void hear(const Content& input, const FrontEnd& front_end,
          FunctionRef<void(const Window&, double start)> take, audio::Fingerprint* fingerprint) {
  audio::Reader reader = reader_of(input);
  const int rate = reader.format().rate;
  Windows windows = at_place(input.name, [&] { return Windows(front_end, rate); });
  const auto timed = [&](const Window& window) { take(window, windows.seconds_before(window)); };
  LazyFingerprinter fingerprinter(rate);
  audio::stream_mono(reader, rate, rate, [&](std::span<const float> mono) {
    windows.push(mono, timed);
    if (fingerprint != nullptr) fingerprinter.push(mono);
  });
  windows.finish(timed);
  if (fingerprint != nullptr) *fingerprint = fingerprinter.finish();
}

std::vector<train::Clip> blocks_of(const Content& input, const FrontEnd& front_end,
                                   audio::Fingerprint* fingerprint) {
  const Tables tables = front_end.tables();
  std::vector<train::Clip> blocks;
  std::uint64_t first = 0, latest = 0;  // The numbers of the last block's windows.
  const auto add = [&](const Window& window, double start) {
    std::size_t fresh = (window.number - latest) * tables.stride();
    if (blocks.empty() || fresh > tables.frames || window.number - first >= windows_in_block) {
      blocks.push_back({.start = start, .weight = 0});
      first = window.number;
      fresh = tables.frames;
    }
    latest = window.number;
    const std::span<const float> rows = window.powers.last(fresh * tables.bands());
    blocks.back().x.insert(blocks.back().x.end(), rows.begin(), rows.end());
    blocks.back().weight += window.weight;
  };
  hear(input, front_end, add, fingerprint);
  for (train::Clip& block : blocks) block.x.shrink_to_fit();
  return blocks;
}

std::vector<Window> windows_in(const Tables& tables, std::span<const float> block) {
  const std::size_t step = tables.stride() * tables.bands();
  std::vector<Window> windows;
  for (std::size_t n = 0; n * step + tables.window_size() <= block.size(); ++n) {
    const std::span<const float> powers = block.subspan(n * step, tables.window_size());
    const float weight = weight_of(tables, powers.data());
    if (weight > 0) windows.push_back({powers, weight, n});
  }
  return windows;
}

Survey survey(const train::Dataset& files) {
  std::vector<Survey> seen(std::min(files.sources.size(), most_surveyed));
  parallel_job(seen.size(), [&](std::size_t n) {
    try {
      audio::Reader reader(files.sources[n * files.sources.size() / seen.size()].path);
      seen[n] = {reader.format().rate, seconds_of_sound(reader)};
    } catch (const Error&) {
      seen[n].window = 0;  // It is reported when it is read in earnest.
    }
  });
  std::erase_if(seen, [](const Survey& file) { return file.window == 0; });
  if (seen.empty()) return {};

  // Bands that only some files have would tell their source, so the rate is that of the poorer
  // ones.
  std::ranges::sort(seen, {}, &Survey::rate);
  const int rate = std::min(seen[seen.size() / 10].rate, Survey().rate);
  std::ranges::sort(seen, {}, &Survey::window);
  const double usual = seen[seen.size() / 2].window;
  return {rate, usual < 0.2 ? 0.4 : usual < 0.7 ? 0.8 : Survey().window};
}

bool has_steady_label(const Tables& tables, const train::Dataset& blocks) {
  // Each file has a vote, by its heaviest window.
  std::map<std::size_t, std::pair<int, Window>> heaviest;
  for (const train::Sample& block : blocks.samples) {
    auto& [label, best] = heaviest[block.source];
    label = block.label;
    for (const Window& window : windows_in(tables, block.x)) {
      if (window.weight > best.weight) best = window;
    }
  }
  std::map<int, int> surplus;  // Above zero if over a tenth of the label's files are steady.
  for (const auto& [source, file] : heaviest)
    surplus[file.first] += is_steady(tables, file.second.powers.data()) ? 9 : -1;
  return std::ranges::any_of(surplus, [](const auto& label) { return label.second > 0; });
}

void ignore_room_noise(train::Dataset& blocks, train::Monitor& monitor) {
  blocks.features.set("background", loudest_room);
  const FrontEnd front_end(blocks.features);
  const Tables tables = front_end.tables();
  std::vector<bool> sounds;
  for (train::Sample& block : blocks.samples.edit()) {
    block.weight = 0;
    for (const Window& window : windows_in(tables, block.x)) block.weight += window.weight;
    sounds.push_back(block.weight > 0);
  }
  train::keep_samples(blocks, sounds, monitor);
}

}  // namespace neuma::sound
