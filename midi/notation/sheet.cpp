#include <neuma/base/error.h>
#include <neuma/base/text.h>
#include <neuma/midi/key.h>
#include <neuma/midi/metre.h>
#include <neuma/midi/notation/sheet.h>
#include <neuma/midi/programs.h>
#include <neuma/midi/pulse.h>
#include <neuma/midi/tempo_map.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <map>

namespace neuma::midi::notation {
namespace {

constexpr int most_quarters = 100'000, most_bars = 500'000;

double time_of(const Score& score, Ticks time) {
  return std::min<double>(score.beats(time), 2 * most_quarters) * quarter;
}

void check_length(const Score& score) {
  if (score.beats(score.notes_end()) > most_quarters)
    fail("sheet music holds at most ", most_quarters, " quarter notes, and this music is longer");
}

/// Whether the notes keep to the score's own beat, or nothing if they keep to none.
std::optional<bool> keeps_own_beat(const Score& score) {
  const double seconds = 60 / TempoMap(score).main_bpm(score.notes_end());
  std::vector<double> onsets;
  for (const Note& note : score.notes) {
    const double onset = score.beats(note.start);
    if (onsets.empty() || onset > onsets.back() + 0.06) onsets.push_back(onset);
  }
  const std::optional<Pulse> pulse = find_pulse(onsets, std::clamp(seconds, 0.1, 6.0));
  return pulse ? std::optional(pulse->has_own_tempo) : std::nullopt;
}

/// Its metre is found from a copy in which every note starts on a sixteenth.
Score free_playing_in_bars(const Score& played) {
  Score score = without_rubato(played), typed = score;
  const int step = score.ppq / 4;
  for (Note& note : typed.notes) {
    note.start.count = (note.start.count + step / 2) / step * step;
    note.end = std::max(note.end, note.start);
  }
  const std::vector<TimeSignature> found = find_metre(typed);
  if (found.back().denominator == 4) score.time_signatures = found;
  return score;
}

/// A missing signature is found from the notes. So is a C major that they contradict, since many
/// programs write it whatever the key.
std::vector<KeySignature> keys_of(const Score& score) {
  const std::vector<KeySignature>& said = score.key_signatures;
  if (std::ranges::any_of(said, [](const KeySignature& key) { return key.sharps != 0; }))
    return said;
  const std::optional<KeyEstimate> found = find_key(score);
  if (!found) return said;
  const auto outside = [&](Key key) {
    return std::ranges::count_if(score.notes,
                                 [&](const Note& note) { return !key.has(note.pitch); });
  };
  if (!said.empty() && outside(Key()) <= 1.5 * static_cast<double>(outside(found->key)))
    return said;
  KeySignature key{Ticks(0), found->key.minor ? -6 : -5, found->key.minor};
  while (key.tonic() != found->key.tonic) ++key.sharps;
  return {key};
}

/// Whole bars, to past the last note. A short first bar is the end of one in the next signature,
/// whose downbeat lies before time 0.
std::vector<Bar> bars_of(const Score& score) {
  std::map<int, Bar> changes = {{0, Bar()}};
  for (const TimeSignature& said : score.time_signatures) {
    if (said.numerator < 1 || said.denominator < 1 || 32 % said.denominator != 0) continue;
    changes[6 * static_cast<int>(std::lround(time_of(score, said.time) / 6))] = {
        .numerator = said.numerator, .denominator = said.denominator};
  }
  int time = 0;
  if (const auto second = std::next(changes.begin()); second != changes.end() &&
                                                      second->first <= changes[0].length() &&
                                                      second->first < second->second.length()) {
    time = second->first - second->second.length();
    changes[time] = second->second;
    changes.erase(0);
  }
  const std::vector<KeySignature> keys = keys_of(score);
  const TempoMap map(score);
  std::vector<Bar> bars;
  for (const double end = time_of(score, score.notes_end()) + 2 * quarter; time < end;) {
    const auto next = changes.upper_bound(time);
    Bar bar = std::prev(next)->second;
    if (next != changes.end() && next->first < time + bar.length()) {
      while ((next->first - time) * bar.denominator % (4 * quarter) != 0) bar.denominator *= 2;
      bar.numerator = (next->first - time) * bar.denominator / (4 * quarter);
    }
    bar.downbeat = bar.start = time;
    bar.end = time += bar.length();
    const Ticks middle(std::int64_t{std::max((bar.start + bar.end) / 2, 0)} * score.ppq / quarter);
    const auto key = std::ranges::upper_bound(keys, middle, {}, &KeySignature::time);
    if (!keys.empty()) bar.key = key == keys.begin() ? *key : key[-1];
    bar.bpm = map.bpm_at(middle);
    bars.push_back(bar);
  }
  return bars;
}

/// Drops the silence at both ends. A first bar whose first beat is silent becomes a pick-up.
void trim_bars(std::vector<Bar>& bars, std::span<const Tone> tones) {
  const int start = std::ranges::min(tones, {}, &Tone::start).start;
  const int end = std::ranges::max(tones, {}, &Tone::end).end;
  std::erase_if(bars, [&](const Bar& bar) { return bar.end <= start || bar.start >= end; });
  Bar &first = bars.front(), &last = bars.back();
  if (bars.size() == 1 ||
      (first.downbeat >= 0 && start - first.downbeat < std::min(first.beat(), quarter)))
    return;
  const int cell = start - (start - first.downbeat) % first.cell();
  const auto is_in_triplet = [&](int time) { return time < cell + first.cell() && time % 3 != 0; };
  const bool has_triplet = std::ranges::any_of(tones, [&](const Tone& tone) {
    return is_in_triplet(tone.start) || is_in_triplet(tone.end);
  });
  first.start = has_triplet ? cell : start;
  if (last.end - end == first.end - first.start && (end - last.start) % last.cell() == 0)
    last.end = end;
}

/// Notes of one part that start within 40 ms are a chord, unless they were typed.
std::vector<Tone> tones_of(const Score& score, const TempoMap& map, const Part& part,
                           bool is_free) {
  const auto exact = std::ranges::count_if(part.notes, [&](const Note& note) {
    const double time = time_of(score, note.start);
    return std::min(std::abs(std::remainder(time, 4)), std::abs(std::remainder(time, 3))) < 0.15;
  });
  const bool is_typed = !is_free && 4 * exact >= 3 * std::ssize(part.notes);
  std::vector<Tone> tones;
  Ticks chord = part.notes[0].start;
  for (const Note& note : part.notes) {
    if (is_typed || (map.seconds(note.start) - map.seconds(chord)).count > 0.04) chord = note.start;
    tones.push_back({.on = time_of(score, chord),
                     .off = time_of(score, note.end),
                     .pitch = note.pitch,
                     .is_typed = is_typed});
  }
  return tones;
}

void put_in_order(std::vector<Tone>& tones) {
  std::ranges::stable_sort(tones, {},
                           [](const Tone& tone) { return std::pair(tone.on, tone.pitch); });
}

double mean_pitch(const Part& part) {
  double sum = 0;
  for (const Note& note : part.notes) sum += note.pitch;
  return sum / static_cast<double>(part.notes.size());
}

std::string name_of(const Score& score, const Part& part) {
  return part.track < std::ssize(score.tracks) ? std::string(trim(score.tracks[part.track].name))
                                               : "";
}

bool stands_alone(const Score& score, const Part& part, Staves layout) {
  return layout == Staves::by_part || std::ranges::count(singers, name_of(score, part)) > 0;
}

/// The parts of each player. All pianos are one.
std::vector<std::vector<Part>> players_of(const Score& score, Staves layout) {
  std::map<int, std::vector<Part>> by_number;
  for (Part& part : parts_of(score)) {
    const int program = part.notes[0].program;
    const int instrument = program < 8 ? 128 : program;
    const int number = stands_alone(score, part, layout)
                           ? INT_MIN + static_cast<int>(by_number.size())
                           : instrument;
    by_number[number].push_back(std::move(part));
  }
  std::vector<std::vector<Part>> players;
  for (auto& [number, parts] : by_number) players.push_back(std::move(parts));
  return players;
}

/// Whether the last part starts when the others have played their last notes.
bool last_takes_over(std::span<const Part> parts) {
  return parts.size() > 1 &&
         std::ranges::all_of(parts.first(parts.size() - 1), [&](const Part& part) {
           return part.notes.back().start < parts.back().notes[0].start;
         });
}

/// Two parts that play together are taken for the two hands.
std::vector<Tone> tones_for(const Score& score, std::span<const Part> parts, bool is_free) {
  const TempoMap map(score);
  const bool has_hands = parts.size() - (last_takes_over(parts) ? 1 : 0) == 2;
  std::vector<Tone> tones;
  for (std::size_t n = 0; n < parts.size(); ++n) {
    Tone::Hand hand = Tone::Hand::unknown;
    if (has_hands && n < 2)
      hand = mean_pitch(parts[n]) < mean_pitch(parts[1 - n]) ? Tone::Hand::left : Tone::Hand::right;
    for (const Tone& tone : tones_of(score, map, parts[n], is_free))
      tones.emplace_back(tone).hand = hand;
  }
  put_in_order(tones);
  return tones;
}

/// A keyboard does, and so does whatever else plays far to both sides of middle C.
bool needs_two_staves(int program, std::span<const Tone> tones) {
  const auto low = std::ranges::count_if(tones, [](const Tone& tone) { return tone.pitch < 52; });
  const auto high = std::ranges::count_if(tones, [](const Tone& tone) { return tone.pitch > 68; });
  return program < 8 || 12 * std::min(low, high) > std::ssize(tones);
}

/// A marker "fermata" goes to what sounds then, and a lyric to the top voice.
void add_texts(Sheet& sheet, const Score& score) {
  for (const Text& text : score.texts) {
    const double time = time_of(score, text.time) + 2;
    const auto chord_in = [&](Staff& staff) -> Chord* {
      if (staff.empty()) return nullptr;
      const auto chord = std::ranges::upper_bound(staff[0], time, {}, &Chord::end);
      return chord != staff[0].end() && chord->start <= time ? &*chord : nullptr;
    };
    if (text.kind == Text::Kind::lyric) {
      if (Chord* chord = chord_in(sheet.players[0].staves[0])) chord->lyric += trim(text.bytes);
    } else if (text.kind == Text::Kind::marker && lower(trim(text.bytes)) == "fermata") {
      for (Player& player : sheet.players) {
        for (Staff& staff : player.staves) {
          if (Chord* chord = chord_in(staff)) chord->has_fermata = true;
        }
      }
    }
  }
}

}  // namespace

std::size_t bar_at(std::span<const Bar> bars, double time) {
  return std::ranges::upper_bound(bars.first(bars.size() - 1), time, {}, &Bar::end) - bars.begin();
}

Sheet sheet_of(const Score& given, Staves layout) {
  Score score = given;
  score.notes = pitched_notes(given);
  // MusicXML has no octave below 0. Such notes are inaudible, and mostly switch a sampler's sound.
  std::erase_if(score.notes, [](const Note& note) { return note.pitch <= 12; });
  if (score.notes.empty()) fail("there are no pitched notes to write");
  check_length(score);
  const std::optional<bool> is_on_beat = keeps_own_beat(score);
  if (!is_on_beat) {
    score = free_playing_in_bars(score);
  } else if (!*is_on_beat || score.time_signatures.empty()) {
    score = in_bars(score).value_or(score);
  }
  check_length(score);

  Sheet sheet{bars_of(score)};
  std::vector<Tone> tones;
  int staves = 0;
  for (const std::vector<Part>& parts : players_of(score, layout)) {
    std::vector<Tone> own = tones_for(score, parts, !is_on_beat);
    Player player{name_of(score, parts[0]), parts[0].notes[0].program};
    // In format 0, the one track's name is the song's.
    const auto shares_track = [&](const Note& note) {
      return note.track == parts[0].track && !parts[0].has(note);
    };
    if (parts.size() > 1 || player.name.empty() || std::ranges::any_of(score.notes, shares_track))
      player.name = player.program < 4 ? "Piano" : program_name(player.program);
    const bool is_grand =
        !stands_alone(score, parts[0], layout) && needs_two_staves(player.program, own);
    if (is_grand) share_between_hands(own);
    for (int n = 0; n < (is_grand ? 2 : 1); ++n, ++staves) {
      const std::size_t first = tones.size();
      for (const Tone& tone : own) {
        if (!is_grand || (tone.hand == Tone::Hand::left) == (n == 1))
          tones.emplace_back(tone).staff = staves;
      }
      quantize(std::span(tones).subspan(first), sheet.bars);
      player.staves.emplace_back();
    }
    if (staves * std::ssize(sheet.bars) > most_bars)
      fail("sheet music holds at most ", most_bars, " bars on all staves, and this music has more");
    sheet.players.push_back(std::move(player));
  }
  trim_bars(sheet.bars, tones);
  put_in_order(tones);
  spell(tones, sheet.bars);

  std::vector<std::vector<Tone>> by_staff(staves);
  for (const Tone& tone : tones) by_staff[tone.staff].push_back(tone);
  auto next = by_staff.begin();
  for (Player& player : sheet.players) {
    for (Staff& staff : player.staves) staff = voices_of(*next++);
  }
  add_texts(sheet, score);
  if (!is_on_beat) sheet.bars[0].words = "Freely ";
  if (const std::vector<Part> parts = parts_of(score); last_takes_over(parts)) {
    const double entry = time_of(score, parts.back().notes[0].start);
    sheet.bars[bar_at(sheet.bars, entry + 2)].words += name_of(score, parts.back());
  }
  return sheet;
}

}  // namespace neuma::midi::notation
