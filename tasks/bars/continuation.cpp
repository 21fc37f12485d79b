#include <neuma/base/error.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/metre.h>
#include <neuma/midi/plausible_key.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/bars/continuation.h>
#include <neuma/tasks/bars/transcription.h>
#include <neuma/tasks/pianist/prompt.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace neuma::bars {
namespace {

using midi::Ticks;

double bar_ticks(const midi::Score& score) {
  return midi::bar_length(score.time_signatures.back()) * score.ppq;
}

/// A piece that is cut off may well have left its key, so its opening and its first bass note count
/// too; and so does its signature, though many files say C major whatever they hold.
midi::Key home_key(const midi::Score& score, std::span<const midi::Note> notes) {
  const auto chances_in = [](const midi::Score& part) {
    return midi::key_probabilities(midi::key_cues(part), midi::key_profiles);
  };
  // After a change of signature, the new key is home.
  int sharps = 0;
  bool has_changed = false;
  for (const midi::KeySignature& signature : score.key_signatures) {
    if (std::exchange(sharps, signature.sharps) == signature.sharps) continue;
    has_changed |= signature.time > notes[0].start;
    while (notes.size() > 1 && notes[0].start < signature.time) notes = notes.subspan(1);
  }
  const Ticks start = notes[0].start, phrase(std::llround(4 * bar_ticks(score)));
  const auto whole = chances_in(has_changed ? midi::slice(score, start, score.end()) : score);
  const auto opening = chances_in(midi::slice(score, start, start + phrase));
  midi::Key best;
  double most = 0;
  for (int index = 0; index < 24; ++index) {
    const midi::Key key{index % 12, index >= 12};
    const bool as_signed = (sharps != 0 || has_changed) &&
                           midi::KeySignature{{}, sharps, key.minor}.tonic() == key.tonic;
    const double chance = (whole[index] + 0.01) * (opening[index] + 0.01) * (as_signed ? 30 : 1) *
                          (key.tonic == notes[0].pitch % 12 ? 3 : 1);
    if (chance <= most) continue;
    most = chance;
    best = key;
  }
  const bool has_cues = midi::key_cues(score) != midi::KeyCues{};
  return midi::plausible_key(score, has_cues ? std::optional(best) : std::nullopt);
}

/// A signature that has the key's scale stays, for its spelling.
void sign_key(midi::Score& score, midi::Key key, Ticks cut) {
  std::vector<midi::KeySignature>& signatures = score.key_signatures;
  if (signatures.size() < 2) signatures.resize(1);
  midi::KeySignature wanted{cut, signatures.back().sharps, key.minor};
  for (int sharps = -5; wanted.tonic() != key.tonic; ++sharps) wanted.sharps = sharps;
  if (signatures.size() == 1) {
    signatures[0] = {Ticks(0), wanted.sharps, wanted.minor};
  } else if (wanted.tonic() != signatures.back().tonic() || key.minor != signatures.back().minor) {
    signatures.push_back(wanted);
  }
}

/// As the prompt's last notes were struck, and most of all those near this one in pitch and at its
/// place in the bar.
int velocity_for(const Note& note, const Piece& prompt) {
  double sum = 0, total = 0;
  for (const Note& old :
       std::span(prompt.notes).last(std::min<std::size_t>(prompt.notes.size(), 128))) {
    const int distance = old.pitch - note.pitch;
    const double weight =
        ((note.start - old.start) % prompt.heading.bar == 0 ? 6.0 : 1) / (9 + distance * distance);
    sum += weight * old.velocity;
    total += weight;
  }
  return static_cast<int>(std::lround(sum / total));
}

/// Whether the sustain pedal went down in most of the last eight bars.
bool is_pedalled(const midi::Score& score, Ticks cut) {
  const double bar = bar_ticks(score), bars = std::min(static_cast<double>(cut.count) / bar, 8.0);
  unsigned pressed = 0;
  for (const midi::Control& move : score.controls) {
    const double back = static_cast<double>((cut - move.time).count) / bar;
    if (move.is(midi::Control::sustain) && move.value >= 64 && back >= 0 && back < 8)
      pressed |= 1U << static_cast<int>(back);
  }
  return 2 * std::popcount(pressed) > bars;
}

/// Where the pedal is changed: in each bar, and on each beat with a new bass.
std::vector<int> pedal_changes(std::span<const Note> notes, const Heading& heading) {
  std::vector<int> changes;
  int bass = 0;
  for (std::size_t n = 0; n < notes.size(); ++n) {
    const Note& note = notes[n];
    if (n + 1 < notes.size() && notes[n + 1].start == note.start) continue;
    const bool in_new_bar =
        changes.empty() || note.start / heading.bar > changes.back() / heading.bar;
    const bool is_new_bass = note.start % heading.bar % heading.beat == 0 &&
                             note.pitch < bass + 7 && (note.pitch - bass) % 12 != 0;
    if (!in_new_bar && !is_new_bass) continue;
    changes.push_back(note.start);
    bass = note.pitch;
  }
  return changes;
}

}  // namespace

double Prompt::seconds_of(std::size_t bars) const {
  const double bar = bar_ticks(score);
  const double done = static_cast<double>((cut - score.time_signatures.back().time).count) / bar;
  const double quarters =
      (std::ceil(done - 1e-3) - done + static_cast<double>(bars)) * bar / score.ppq;
  return quarters * 60 / midi::TempoMap(score).bpm_at(cut);
}

std::optional<Prompt> prompt_in_bars(const midi::Score& piece, std::optional<double> at) {
  const Ticks given_cut = pianist::find_cut(piece, at);
  std::optional<midi::Score> score = midi::in_bars(pianist::prompt_of(piece, given_cut));
  if (!score) return std::nullopt;
  const midi::TempoMap map(*score);
  const std::vector<midi::Note> notes = midi::pitched_notes(*score);
  Ticks cut = map.ticks(midi::TempoMap(piece).seconds(given_cut));
  if (!at) {
    // A last note that is let go a little late does not cost the next beat.
    const Ticks past((cut - score->time_signatures.back().time).count % (score->ppq / 2));
    if (past.count < score->ppq / 6 && (cut - past - notes.back().start).count > score->ppq / 6)
      cut = cut - past;
  }
  cut = std::max(cut, notes.back().start + Ticks(1));

  midi::Tempo tempo = midi::prevailing_tempo(*score, notes.back().start + Ticks(1));
  std::erase_if(score->tempos, [&](const midi::Tempo& later) { return later.time > cut; });
  tempo.time = cut;
  if (tempo.bpm() != midi::TempoMap(*score).bpm_at(cut)) score->tempos.push_back(tempo);
  const midi::Key key = home_key(*score, notes);
  sign_key(*score, key, cut);
  return Prompt{std::move(*score), cut, key};
}

pianist::Continuation play_on(const Writer& writer, const Prompt& prompt,
                              const PlayOptions& options) {
  const double seconds = options.bars > 0 ? prompt.seconds_of(options.bars) : options.seconds;
  if (!(seconds > 0 && seconds <= pianist::longest_piece.count))
    fail("expected up to ", pianist::longest_piece.count, " seconds to play, found ", seconds);
  midi::Score score = prompt.score;
  const midi::TempoMap map(score);
  const midi::Seconds at = map.seconds(prompt.cut);

  // Whatever the earlier tempos were, ticks of the piece must fit an int.
  std::vector<midi::Note> heard = midi::pitched_notes(score);
  const Ticks earliest = heard.back().start - Ticks(std::int64_t{100'000} * score.ppq);
  std::erase_if(heard, [&](const midi::Note& note) { return note.start < earliest; });
  const Transcription made =
      transcribe(score, heard, score.time_signatures.back(), prompt.key, /*goes_on=*/true);
  const Piece& piece = made.piece;
  const auto tick_of = [&](Ticks time) {
    const double tick = (static_cast<double>(time.count) - made.origin) / made.scale;
    if (tick > 1e8) fail("the silence after the last note is too long to go on from");
    return static_cast<int>(std::ceil(tick - 0.5 / made.scale));
  };
  const auto place = [&](double tick) {
    return Ticks(std::llround(made.origin + tick * made.scale));
  };
  if (piece.notes.empty()) fail("there are only ornaments to go on from");

  const int bar = piece.heading.bar;
  Ticks end = map.ticks(at + midi::Seconds(seconds));
  Stretch stretch{std::max(tick_of(prompt.cut), piece.notes.back().start + 1), tick_of(end),
                  options.ending};
  // A note that had only begun when the time is up would be a click.
  const int last_beat = stretch.to - stretch.to % piece.heading.beat;
  if (options.bars == 0 && !options.ending && last_beat > stretch.from) stretch.to = last_beat;
  if (options.bars > 0) stretch.to = (stretch.to + bar / 2) / bar * bar;
  if (options.ending)
    stretch.to = std::max(stretch.to / bar, (stretch.from + bar - 1) / bar + 1) * bar;
  if (options.bars > 0 || options.ending) end = place(stretch.to);
  const std::vector<Note> notes =
      improvise(writer, piece, stretch, options.sampling, *options.monitor);

  // Old notes keep their lengths, but drums stop, and nothing sounds into the last chord.
  const Ticks silence = options.ending ? place(stretch.to - bar) : end;
  for (midi::Note& note : score.notes)
    note.end = std::max(std::min(note.end, note.is_drum() ? prompt.cut : silence), note.start);
  const bool pedals = is_pedalled(score, prompt.cut);
  Ticks lift = notes.empty() ? end : place(notes[0].start);
  for (const midi::Control& control : score.controls) lift = std::max(lift, control.time);
  pianist::lift_pedals(score, lift);

  midi::Note voice = pianist::new_voice(score);
  pianist::prepare_channel(score, voice, prompt.cut);
  for (const Note& note : notes) {
    voice.start = place(note.start);
    voice.end = std::max(std::min(place(note.end()), end), voice.start + Ticks(1));
    voice.pitch = static_cast<std::uint8_t>(note.pitch - made.semitones);
    voice.velocity = static_cast<std::uint8_t>(velocity_for(note, piece));
    score.notes.push_back(voice);
  }
  if (pedals) {
    const auto pedal = [&](Ticks time, std::int16_t value) {
      score.controls.push_back({std::min(time, end), midi::Control::Kind::controller,
                                midi::Control::sustain, value, voice.channel, voice.track,
                                voice.port});
    };
    for (const int tick : pedal_changes(notes, piece.heading)) {
      pedal(place(tick), 0);
      pedal(place(tick + 1.5), 127);
    }
    pedal(end, 0);
  }
  score.tracks.push_back({"Continuation", end});
  return {std::move(score), at.count, notes.size()};
}

}  // namespace neuma::bars
