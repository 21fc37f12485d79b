#include <neuma/base/error.h>
#include <neuma/midi/roll.h>
#include <neuma/midi/tempo_map.h>

#include <algorithm>
#include <cmath>

namespace neuma::midi {

PianoRoll piano_roll(const Score& score, double frames_per_second) {
  if (!(frames_per_second > 0)) fail("expected a frame rate above 0, found ", frames_per_second);
  const TempoMap map(score);
  // The nudge keeps a note that starts exactly on a frame from rounding into the one before.
  const auto frame_at = [&](Ticks time) {
    return std::floor(map.seconds(time).count * frames_per_second + 1e-7);
  };
  const std::vector<Note> notes = pitched_notes(score);
  if (notes.empty()) return {};
  Ticks end;
  for (const Note& note : notes) end = std::max(end, note.end);
  const double frames = std::max(frame_at(end), frame_at(notes.back().start) + 1);
  if (!(frames <= most_frames)) {
    fail("a piano roll of ", fixed(map.seconds(end).count, 0), " seconds at ", frames_per_second,
         " frames a second is over the limit of ", most_frames, " frames");
  }

  PianoRoll roll{.frames = static_cast<std::size_t>(frames)};
  roll.velocities.resize(roll.frames * pitch_count);
  // A note is drawn once the next of its pitch is known, so no cell is written twice.
  struct Stroke {
    std::size_t begin = 0, end = 0;
    std::uint8_t velocity = 0;
    Ticks start;
  };
  std::array<Stroke, pitch_count> strokes;
  const auto draw = [&](int pitch, std::size_t limit) {
    const Stroke stroke = strokes[pitch];
    for (std::size_t frame = stroke.begin; frame < std::min(stroke.end, limit); ++frame) {
      roll.velocities[frame * pitch_count + pitch] = stroke.velocity;
    }
  };
  for (const Note& note : notes) {
    const auto first = static_cast<std::size_t>(frame_at(note.start));
    const auto last = std::max(static_cast<std::size_t>(frame_at(note.end)), first + 1);
    draw(note.pitch, first);
    Stroke& stroke = strokes[note.pitch];
    // Of notes in unison the loudest shows, whichever track has it.
    const std::uint8_t unison = stroke.start == note.start ? stroke.velocity : 0;
    stroke = {first, std::max(stroke.end, last), std::max(note.velocity, unison), note.start};
  }
  for (int pitch = 0; pitch < pitch_count; ++pitch) draw(pitch, roll.frames);
  return roll;
}

std::vector<float> chroma(const PianoRoll& roll) {
  std::vector<float> sums(roll.frames * 12);
  for (std::size_t frame = 0; frame < roll.frames; ++frame) {
    for (int pitch_class = 0; pitch_class < 12; ++pitch_class) {
      int sum = 0;
      for (int pitch = pitch_class; pitch < pitch_count; pitch += 12) sum += roll.at(frame, pitch);
      sums[frame * 12 + pitch_class] = static_cast<float>(sum);
    }
  }
  return sums;
}

std::array<double, 12> pitch_class_shares(const Score& score) {
  std::array<std::size_t, 12> counts{};
  std::size_t total = 0;
  for (const Note& note : score.notes) {
    counts[note.pitch % 12] += !note.is_drum();
    total += !note.is_drum();
  }
  std::array<double, 12> shares{};
  for (int i = 0; i < 12 && total > 0; ++i) shares[i] = static_cast<double>(counts[i]) / total;
  return shares;
}

}  // namespace neuma::midi
