#include <neuma/audio/descriptors.h>
#include <neuma/audio/front_end.h>
#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/key.h>
#include <neuma/midi/order.h>
#include <neuma/tasks/composer/features.h>
#include <neuma/tasks/map/piece_features.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace neuma::map {
namespace {

/// Those of the composer features that describe the music, and not who typed it in.
constexpr std::string_view texture[] = {
    "note_density",           "rhythmic_density", "average_note_duration", "polyphony",
    "average_pitch_interval", "pitch_variance",   "chord_density",         "pitch_transitions"};
constexpr std::string_view intervals[] = {"unison",    "minor 2nd", "major 2nd", "minor 3rd",
                                          "major 3rd", "4th",       "tritone",   "5th",
                                          "minor 6th", "major 6th", "minor 7th", "major 7th"};
/// General MIDI's families of eight programs, and then the drums.
constexpr std::string_view families[] = {
    "piano",         "mallets", "organ",      "guitar",  "bass",       "strings",
    "ensemble",      "brass",   "reeds",      "pipes",   "synth lead", "synth pad",
    "synth effects", "ethnic",  "percussive", "effects", "drums"};

/// The square root of each count's share, under which rare and common things vary about alike.
void add_shares(std::span<const std::size_t> counts, std::vector<float>& row) {
  double total = 0;
  for (const std::size_t count : counts) total += count;
  for (const std::size_t count : counts) row.push_back(std::sqrt(count / std::max(total, 1.0)));
}

std::vector<float> midi_features(const midi::Score& piece) {
  composer::require_pitched_notes(piece);
  // Silence before the music would thin its texture.
  const midi::Ticks start = midi::pitched_notes(piece).front().start;
  const midi::Score score = midi::slice(
      {.ppq = piece.ppq, .notes = piece.notes, .tempos = piece.tempos}, start, midi::latest_tick);
  std::vector<float> row;
  static const std::vector<std::string> names = composer::feature_names();
  const composer::Features all = composer::features_of(score);
  for (const std::string_view name : texture) {
    // Twice as dense is the same step, however dense the start.
    row.push_back(
        math::log(all[std::find(names.begin(), names.end(), name) - names.begin()] + 0.1));
  }

  const int tonic = midi::find_key(piece).value_or(midi::KeyEstimate{}).key.tonic;
  std::size_t degrees[12] = {};
  std::size_t chords[12] = {};  // Intervals between notes of a part that start together,
  std::size_t steps[12] = {};   // and from each of its notes to the next that starts later.
  std::size_t instruments[std::size(families)] = {};
  for (midi::Part& part : midi::parts_of(piece)) {
    // A file may list a chord's notes in any order.
    midi::sort_by(part.notes, [](const midi::Note& note) {
      return note.start.count * midi::pitch_count + note.pitch;
    });
    const midi::Note* latest = nullptr;
    for (const midi::Note& note : part.notes) {
      ++instruments[note.is_drum() ? std::size(families) - 1 : note.program / 8];
      if (note.is_drum()) continue;
      ++degrees[(note.pitch + 12 - tonic) % 12];
      const midi::Note* before = std::exchange(latest, &note);
      if (before == nullptr) continue;
      const bool together = 16 * (note.start - before->start).count <= score.ppq;
      auto& counts = together ? chords : steps;
      ++counts[std::abs(note.pitch - before->pitch) % 12];
    }
  }
  add_shares(degrees, row);
  add_shares(chords, row);
  add_shares(steps, row);
  add_shares(instruments, row);
  return row;
}

std::vector<float> audio_features(const std::string& path) {
  std::vector<float> mean(audio::descriptor_count());
  float weights = 0;
  const auto take = [&](std::span<const float> samples, const audio::Block& block) {
    const std::vector<float> values = audio::descriptors_of(samples).values;
    weights += block.weight();
    for (std::size_t i = 0; i < mean.size(); ++i)
      mean[i] += (values[i] - mean[i]) * (block.weight() / weights);
  };
  audio::FrontEnd(audio::FrontEnd::Kind::samples).play(audio::Reader(path), take);
  if (weights == 0) return {};
  return mean;
}

}  // namespace

FeatureLayout layout_of(Kind kind) {
  if (kind == Kind::audio) return {audio::descriptors_of({}).group_ends};
  FeatureLayout layout;
  const auto add_group = [&](std::string_view before, std::span<const std::string_view> words,
                             std::string_view after) {
    for (const std::string_view word : words) layout.names.push_back(cat(before, word, after));
    layout.group_ends.push_back(layout.names.size());
  };
  add_group("", texture, "");
  add_group("", intervals, " above the tonic");
  add_group("", intervals, " in chords");
  add_group("", intervals, " in lines");
  add_group("share of ", families, "");
  return layout;
}

std::vector<float> features_of(const std::string& path, Kind kind) {
  if (kind == Kind::audio) return audio_features(path);
  const midi::Score score = midi::read(path);
  return at_place(path, [&] { return midi_features(score); });
}

}  // namespace neuma::map
