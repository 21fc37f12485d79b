#include <neuma/audio/downmix.h>
#include <neuma/audio/reader.h>
#include <neuma/audio/resampler.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/base/table.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/excerpt.h>
#include <neuma/train/report/players.h>

#include <algorithm>
#include <cmath>

namespace neuma {
namespace {

constexpr int excerpt_rate = 11'025;
constexpr std::size_t excerpt_seconds = 6, searched_seconds = 30;

std::vector<float> opening_of(const midi::Score& score) {
  const midi::TempoMap map(score);
  midi::Ticks first = score.notes_end();
  for (const midi::Note& note : score.notes) first = std::min(first, note.start);
  const midi::Ticks last = map.ticks(midi::Seconds(map.seconds(first).count + excerpt_seconds));
  std::vector<float> sound;
  midi::synthesise(midi::slice(score, first, last), excerpt_rate, [&](std::span<const float> both) {
    for (std::size_t n = 0; n < both.size(); n += 2) sound.push_back(both[n] + both[n + 1]);
  });
  sound.resize(std::min(sound.size(), excerpt_seconds * excerpt_rate));
  return sound;
}

std::vector<float> loudest_stretch(audio::Reader&& reader, double start) {
  const int rate = reader.format().rate;
  audio::Downmix downmix(rate, reader.format().channels);
  audio::Resampler resampler(rate, excerpt_rate, excerpt_rate / 2.0);
  std::vector<float> sound;
  const auto keep = [&](std::span<const float> x) {
    sound.insert(sound.end(), x.begin(), x.end());
  };
  const auto resample = [&](std::span<const float> mono) { resampler.push(mono, keep); };
  for (std::span<const float> block;
       sound.size() < searched_seconds * excerpt_rate && !(block = reader.read()).empty();) {
    if (static_cast<double>(reader.frames_read()) > start * rate) downmix.push(block, resample);
  }
  downmix.finish(resample);
  resampler.finish(keep);

  const std::size_t length = std::min(sound.size(), excerpt_seconds * excerpt_rate);
  std::size_t best = 0;
  double gained = 0, most = 0;  // Energy, over that of the first stretch.
  for (std::size_t i = length; i < sound.size(); ++i) {
    gained += sound[i] * sound[i] - sound[i - length] * sound[i - length];
    if (gained <= most) continue;
    most = gained;
    best = i - length + 1;
  }
  return {sound.data() + best, sound.data() + best + length};
}

}  // namespace

std::string excerpt_player(const std::string& path, double start) try {
  const bool is_midi = has_ending(path, midi::file_endings);
  if (is_table_path(path) || status_of(path).kind != FileStatus::Kind::file) return "";
  const std::vector<float> sound =
      is_midi ? opening_of(midi::read(path)) : loudest_stretch(audio::Reader(path), start);
  float peak = 0;
  for (const float sample : sound) peak = std::max(peak, std::abs(sample));
  return peak > 1e-6F ? train::player(sound, excerpt_rate, 0.9F / peak) : "";
} catch (const Error&) {
  return "";  // The report is worth more than one of its players.
}

}  // namespace neuma
