#include <neuma/base/error.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/melody/features.h>
#include <neuma/tasks/melody/line.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace neuma::melody {
namespace {

/// How a channel is mixed, and how much expression its player adds.
struct Mix {
  double volume = 100, expression = 127, pan = 64, reverb = 40, chorus = 0;
  double bends = 0, modulations = 0, pedals = 0;
};

/// Settings are the highest that a channel has, since fades pass through all lower ones.
std::array<Mix, midi::channel_count> mixes_of(const midi::Score& score) {
  std::array<Mix, midi::channel_count> mixes;
  std::array<std::array<std::int16_t, 128>, midi::channel_count> highest;
  for (auto& values : highest) values.fill(-1);
  for (const midi::Control& control : score.controls) {
    Mix& mix = mixes[control.channel];
    mix.bends += control.kind == midi::Control::Kind::bend && control.value != 0;
    if (control.kind != midi::Control::Kind::controller) continue;
    mix.modulations += control.number == 1 && control.value != 0;
    mix.pedals += control.number == midi::Control::sustain && control.value >= 64;
    if (control.number == midi::Control::pan) mix.pan = control.value;
    std::int16_t& value = highest[control.channel][control.number % 128];
    value = std::max(value, control.value);
  }
  for (int channel = 0; channel < midi::channel_count; ++channel) {
    const auto take = [&](int controller, double& setting) {
      if (highest[channel][controller] >= 0) setting = highest[channel][controller];
    };
    take(midi::Control::volume, mixes[channel].volume);
    take(midi::Control::expression, mixes[channel].expression);
    take(91, mixes[channel].reverb);
    take(93, mixes[channel].chorus);
  }
  return mixes;
}

void add_mix(const Line& line, const Mix& mix, Features& features) {
  const double count = line.size();
  double velocities = 0;
  for (const Onset& onset : line) velocities += onset.velocity;
  features.add("volume", mix.volume);
  features.add("loudness", velocities / count * mix.volume * mix.expression / (127 * 127));
  features.add("off_centre", std::abs(mix.pan - 64));
  features.add("reverb", mix.reverb);
  features.add("chorus", mix.chorus);
  features.add("bends", std::sqrt(std::min(mix.bends / count, 9.0)));
  features.add("modulations", std::sqrt(std::min(mix.modulations / count, 9.0)));
  features.add("pedals", std::min(mix.pedals / count, 1.0));
}

/// What all the parts, and the lyrics, do in each sixteenth note.
class Ensemble {
 public:
  Ensemble(const midi::Score& score, const std::vector<Line>& lines, const Clock& clock)
      : cells_(std::min<double>(4 * clock.length + 1, Clock::most_cells)) {
    for (const Line& line : lines) {
      for (const Onset& onset : line) {
        Cell& cell = cells_[onset.cell];
        cell.onsets += 1;
        cell.top = std::max(cell.top, onset.top);
        cell.doubled |= cell.tops & 1U << onset.top % 12;
        cell.tops |= 1U << onset.top % 12;
      }
    }
    for (const midi::Text& text : score.texts) {
      const double time = clock.beats(text.time);
      const bool sung = text.kind == midi::Text::Kind::lyric || text.kind == midi::Text::Kind::text;
      // Karaoke files keep their titles and line breaks in the same events as their syllables.
      const bool spoken = text.bytes.find_first_not_of(" \r\n") != std::string::npos;
      if (!sung || !spoken || text.time.count == 0 || time < 0 || time >= clock.length) continue;
      Cell& cell = cells_[Clock::cell(time)];
      syllables_ += !cell.syllable;
      cell.syllable = true;
    }
  }

  void add_to(const Line& line, Features& features) const {
    double alone = 0, company = 0, highest = 0, doubled = 0, sung = 0;
    for (const Onset& onset : line) {
      const Cell& cell = cells_[onset.cell];
      alone += cell.onsets == 1;
      company += cell.onsets;
      highest += cell.top == onset.top;
      doubled += cell.doubled >> onset.top % 12 & 1;
      sung += cell.syllable;
    }
    const double count = line.size();
    const bool has_lyrics = syllables_ >= 20;
    features.add("alone", alone / count);
    features.add("company", company / count);
    features.add("highest", highest / count);
    features.add("doubled", doubled / count);
    features.add("with_syllable", has_lyrics ? sung / count : -1);
    features.add("lyric_match", has_lyrics ? 2 * sung / (count + syllables_) : -1);
  }

 private:
  struct Cell {
    std::uint32_t onsets = 0;
    std::uint16_t tops = 0, doubled = 0;  // Pitch classes that one line has, and that two have.
    std::uint8_t top = 0;
    bool syllable = false;
  };
  std::vector<Cell> cells_;
  double syllables_ = 0;
};

Features features_of(const midi::Score& score, const std::vector<midi::Part>& parts,
                     const std::vector<Channel>& channels) {
  const Clock clock(score);
  std::vector<Line> lines;
  lines.reserve(parts.size());
  for (const midi::Part& part : parts) lines.push_back(line_of(part, clock));
  const Ensemble ensemble(score, lines, clock);
  const auto mixes = mixes_of(score);

  Features features;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Channel& channel = channels[i];
    features.names.clear();
    features.add("program", channel.program);
    features.add("rpat", channel.rpat);
    features.add("zeros", channel.zeros);
    features.add("steps", channel.steps);
    features.add("jumps", channel.jumps);
    features.add("pavg", channel.pavg);
    features.add("activity", channel.activity);
    features.add("onsets", std::sqrt(lines[i].size()));
    features.add("single", static_cast<double>(lines[i].size()) / channel.notes);
    add_line_features(lines[i], clock, features);
    add_mix(lines[i], mixes[channel.channel], features);
    ensemble.add_to(lines[i], features);
  }
  return features;
}

}  // namespace

Measures measure(const midi::Score& score) {
  const std::vector<midi::Part> parts = pitched_parts(score);
  if (parts.empty()) return {};
  if (parts.size() > most_parts)
    fail("it has ", parts.size(), " pitched parts; the limit is ", most_parts);
  Measures measures{.channels = channels_of(score, parts)};
  const Features features = features_of(score, parts, measures.channels);
  measures.features = nn::Tensor({parts.size(), features.names.size()}, features.values);
  return measures;
}

Measures measure_file(const std::string& path) {
  Measures measures = measure(midi::read(path));
  if (measures.channels.empty()) fail("it has no pitched notes");
  return measures;
}

std::vector<std::string> feature_names() {
  const midi::Score score{.notes = {midi::Note{}}};
  const std::vector<midi::Part> parts = pitched_parts(score);
  const Features features = features_of(score, parts, channels_of(score, parts));
  return {features.names.begin(), features.names.end()};
}

}  // namespace neuma::melody
