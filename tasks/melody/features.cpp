#include <neuma/base/error.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/melody/features.h>
#include <neuma/tasks/melody/line.h>
#include <neuma/tasks/melody/strands.h>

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
std::vector<Mix> mixes_of(const midi::Score& score) {
  std::vector<Mix> mixes(score.address_count());
  std::vector<std::array<std::int16_t, 128>> highest(mixes.size());
  for (auto& values : highest) values.fill(-1);
  for (const midi::Control& control : score.controls) {
    Mix& mix = mixes[control.address()];
    mix.bends += control.kind == midi::Control::Kind::bend && control.value != 0;
    if (control.kind != midi::Control::Kind::controller) continue;
    mix.modulations += control.number == 1 && control.value != 0;
    mix.pedals += control.number == midi::Control::sustain && control.value >= 64;
    if (control.number == midi::Control::pan) mix.pan = control.value;
    std::int16_t& value = highest[control.address()][control.number % 128];
    value = std::max(value, control.value);
  }
  for (std::size_t channel = 0; channel < mixes.size(); ++channel) {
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

/// The relative scale's. At this tempo no usual length falls on a threshold of the features.
constexpr int standard_ppq = 480, standard_pitch = 60, standard_bpm = 110;

midi::Ticks rescaled(midi::Ticks time, int from_ppq, int to_ppq) {
  if (from_ppq == to_ppq) return time;
  return midi::Ticks((2 * time.count * to_ppq + from_ppq) / (2 * std::int64_t{from_ppq}));
}

/// What all the parts, and the lyrics, do in each sixteenth note.
class Ensemble {
 public:
  Ensemble(const midi::Score& score, const std::vector<Line>& lines, const Clock& clock, int ppq)
      : cells_(std::min<double>(4 * clock.length + 1, Clock::most_cells)) {
    for (const Line& line : lines) {
      for (const Onset& onset : line) {
        Cell& cell = cells_[onset.cell];
        onsets_ += cell.onsets == 0;
        cell.onsets += 1;
        cell.top = std::max(cell.top, onset.top);
        cell.doubled |= cell.tops & 1U << onset.top % 12;
        cell.tops |= 1U << onset.top % 12;
      }
    }
    for (const midi::Text& text : score.texts) {
      const double time = clock.beats(rescaled(text.time, score.ppq, ppq));
      const bool sung = text.kind == midi::Text::Kind::lyric || text.kind == midi::Text::Kind::text;
      // Karaoke files keep their titles and line breaks in the same events as their syllables.
      const bool spoken = text.bytes.find_first_not_of(" \r\n") != std::string::npos;
      if (!sung || !spoken || text.time.count == 0 || time < 0 || time >= clock.length) continue;
      Cell& cell = cells_[Clock::cell(time)];
      syllables_ += !cell.syllable;
      cell.syllable = true;
    }
  }

  /// The sixteenths in which any part starts a note.
  double onsets() const { return onsets_; }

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
  double onsets_ = 0, syllables_ = 0;
};

/// What stands in for a fixed pitch and tempo: the lowest part, and the pace of the whole piece.
void add_bearings(const Channel& channel, double lowest, const Line& line, const Ensemble& ensemble,
                  const Clock& clock, Features& features) {
  features.add("above_lowest", channel.pavg - lowest);
  features.add("piece_pace", ensemble.onsets() / clock.length);
  features.add("onset_share", line.size() / ensemble.onsets());
  features.add("piece_beats", std::sqrt(clock.length));
}

/// On the relative scale, the `parts` are already standardized, and the score is not.
Features features_of(const midi::Score& score, const std::vector<midi::Part>& parts,
                     const std::vector<Channel>& channels, const Clock& clock, Scale scale) {
  const int ppq = scale == Scale::relative ? standard_ppq : score.ppq;
  const double lowest = std::ranges::min(channels, {}, &Channel::pavg).pavg;
  std::vector<Line> lines;
  lines.reserve(parts.size());
  for (const midi::Part& part : parts) lines.push_back(line_of(part, clock));
  const Ensemble ensemble(score, lines, clock, ppq);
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
    add_mix(lines[i], mixes[channel.address()], features);
    ensemble.add_to(lines[i], features);
    if (scale == Scale::relative)
      add_bearings(channel, lowest, lines[i], ensemble, clock, features);
  }
  return features;
}

/// One part for each strand, on the relative scale.
std::vector<midi::Part> standardized(std::vector<midi::Part> parts, std::span<const Strand> strands,
                                     int ppq) {
  std::vector<midi::Part> joined;
  std::int64_t sum = 0, count = 0;
  for (const Strand& strand : strands) {
    if (strand.size() > 1) parts[strand[0]].notes = notes_of(parts, strand);
    joined.push_back(std::move(parts[strand[0]]));
    for (const midi::Note& note : joined.back().notes) sum += note.pitch;
    count += std::ssize(joined.back().notes);
  }
  const int shift = standard_pitch - static_cast<int>(sum / std::max<std::int64_t>(count, 1));
  for (midi::Part& part : joined) {
    for (midi::Note& note : part.notes) {
      note.pitch = std::clamp(note.pitch + shift, 0, midi::pitch_count - 1);
      note.start = rescaled(note.start, ppq, standard_ppq);
      note.end = rescaled(note.end, ppq, standard_ppq);
    }
  }
  return joined;
}

/// Fills `channels`, and gives their features row by row.
Features measure_parts(const midi::Score& score, Scale scale, std::vector<Channel>& channels) {
  std::vector<midi::Part> parts = pitched_parts(score);
  if (parts.empty()) return {};
  if (parts.size() > most_parts)
    fail("it has ", parts.size(), " pitched parts; the limit is ", most_parts);
  midi::Ticks first = midi::latest_tick, last, end;
  for (const midi::Note& note : score.notes) {
    first = std::min(first, note.start);
    last = std::max(last, note.start);
    end = std::max(end, note.end);
  }
  channels = channels_of(parts, score.ppq, midi::Ticks(0), end);
  if (scale == Scale::absolute) {
    const Clock clock(first, last, score.ppq, midi::TempoMap(score).main_bpm(last));
    return features_of(score, parts, channels, clock, scale);
  }

  const auto standard = [&](midi::Ticks time) { return rescaled(time, score.ppq, standard_ppq); };
  const std::vector<Strand> strands = strands_of(parts, score.ppq);
  parts = standardized(std::move(parts), strands, score.ppq);
  const Clock clock(standard(first), standard(last), standard_ppq, standard_bpm);
  const Features whole = features_of(
      score, parts, channels_of(parts, standard_ppq, standard(first), standard(end)), clock, scale);
  const std::size_t width = whole.names.size();
  Features features{whole.names, std::vector<float>(channels.size() * (width + 1))};
  features.names.push_back("follower");
  for (std::size_t k = 0; k < strands.size(); ++k) {
    for (const std::size_t i : strands[k]) {
      float* row = &features.values[i * (width + 1)];
      std::copy_n(&whole.values[k * width], width, row);
      row[width] = i != strands[k][0];
    }
  }
  return features;
}

}  // namespace

bool has_enough_notes(const midi::Score& score) {
  midi::Ticks first = midi::latest_tick, last;
  for (const midi::Note& note : score.notes) {
    if (note.is_drum()) continue;
    first = std::min(first, note.start);
    last = std::max(last, note.start);
    if (8 * (last - first).count > score.ppq) return true;
  }
  return false;
}

Measures measure(const midi::Score& score, Scale scale) {
  Measures measures;
  const Features features = measure_parts(score, scale, measures.channels);
  if (!measures.channels.empty()) {
    measures.features =
        nn::Tensor({measures.channels.size(), features.names.size()}, features.values);
  }
  return measures;
}

std::vector<std::string> feature_names(Scale scale) {
  std::vector<Channel> channels;
  const Features features = measure_parts({.notes = {midi::Note{}}}, scale, channels);
  return {features.names.begin(), features.names.end()};
}

}  // namespace neuma::melody
