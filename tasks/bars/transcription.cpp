#include <neuma/base/math.h>
#include <neuma/midi/metre.h>
#include <neuma/midi/order.h>
#include <neuma/tasks/bars/transcription.h>

#include <algorithm>
#include <cmath>

namespace neuma::bars {
namespace {

double nearest(double ticks, double step) { return std::round(ticks / step) * step; }
double miss(double ticks, double step) { return std::abs(ticks - nearest(ticks, step)); }

/// How the notes lie in their bars.
struct Timing {
  bool is_typed;    // Then a note off the grid is an ornament, and else it is early or late.
  bool is_ternary;  // Whether triplets fit better than sixteenths.
  bool is_fine;     // Whether many notes are 32nds or sextuplets.
};

Timing timing_of(std::span<const double> positions) {
  double exact = 0, fine = 0, ternary = 0;
  for (const double position : positions) {
    ternary += math::cos_pi(position / 2) - math::cos_pi(position / 1.5);
    if (std::min(miss(position, 1), miss(position, 1.5)) > 0.2) continue;
    ++exact;
    const bool is_finer = std::min(miss(position, 1.5), miss(position, 2)) <= 0.2;
    if (is_finer && std::min(miss(position, 3), miss(position, 4)) > 0.4) ++fine;
  }
  const auto count = static_cast<double>(positions.size());
  return {exact > 0.75 * count, ternary > 0, exact > 0.75 * count && fine > 0.12 * count};
}

double snapped(double position, const Timing& timing) {
  const bool is_triplet = timing.is_typed
                              ? miss(position, 4) < 0.3
                              : timing.is_ternary && miss(position, 4) < miss(position, 6);
  return nearest(position, is_triplet ? 4 : timing.is_ternary && !timing.is_typed ? 6 : 3);
}

/// Typed notes often stop a little short. One that ends about where another starts lasts until
/// then. The lengths come in as hundredths of a tick.
void round_lengths(std::vector<Note>& notes, int beat, bool goes_on) {
  for (auto note = notes.begin(); note != notes.end(); ++note) {
    const double length = std::min<double>(note->length / 100.0, longest_span);
    const auto next = std::partition_point(note, notes.end(), [&](const Note& other) {
      return other.start - note->start < std::max(length - 0.9, 1.0);
    });
    int gap = next == notes.end() ? 2 * longest_span : next->start - note->start;
    const auto is_near = [&] { return gap - length <= 0.2 * gap + 0.3; };
    // Where the next note will start is not known yet, so the strongest place that is near stands
    // for it.
    for (const int grid : {beat, 6, 3, 4}) {
      if (next != notes.end() || !goes_on || is_near()) break;
      gap = grid * static_cast<int>(std::ceil((note->start + std::max(length - 0.9, 1.0)) / grid)) -
            note->start;
    }
    const int unit = gap % 3 != 0 ? 4 : 3;
    note->length = is_near() || gap <= unit
                       ? gap
                       : std::max(unit, static_cast<int>(nearest(1.08 * length, unit)));
    note->length = std::min(note->length, longest_span);
  }
}

int pace_of(double quarter_seconds) {
  const double steps = 2 * math::log(0.5 / quarter_seconds) / math::ln2;
  return std::clamp(static_cast<int>(std::lround(steps)) + 4, 0, Heading::paces - 1);
}

bool is_for_piano(const Transcription& made) {
  return made.exact >= 0.8 && made.playable >= 0.85 && made.piece.notes.size() >= 64;
}

}  // namespace

Transcription transcribe(const midi::Score& score, std::span<const midi::Note> notes,
                         const midi::TimeSignature& signature, midi::Key key, bool goes_on) {
  Transcription made{.scale = static_cast<double>(score.ppq) / ticks_per_quarter,
                     .semitones = 5 - (key.tonic + 5) % 12};
  Heading& heading = made.piece.heading;
  heading.minor = key.minor;
  heading.bar = static_cast<int>(midi::bar_length(signature) * ticks_per_quarter);
  if (signature.denominator >= 8 && signature.numerator % 3 == 0)
    heading.beat = 3 * 4 * ticks_per_quarter / signature.denominator;

  const double bar = heading.bar * made.scale;
  const auto first = static_cast<double>((notes[0].start - signature.time).count);
  made.origin = static_cast<double>(signature.time.count) + std::floor(first / bar + 0.02) * bar;
  const auto tick_of = [&](midi::Ticks time) {
    return (static_cast<double>(time.count) - made.origin) / made.scale;
  };
  const auto find_timing = [&] {
    std::vector<double> positions;
    for (const midi::Note& note : notes)
      positions.push_back(std::fmod(tick_of(note.start), heading.bar));
    return timing_of(positions);
  };
  Timing timing = find_timing();
  if (timing.is_fine && 2 * heading.bar <= longest_bar) {
    made.scale /= 2;
    heading.bar *= 2;
    if (heading.beat != ticks_per_quarter) heading.beat *= 2;
    timing = find_timing();
  }
  const double seconds = midi::prevailing_tempo(score, notes.back().start).microseconds / 1e6;
  heading.pace = pace_of(seconds * made.scale * ticks_per_quarter / score.ppq);

  std::vector<Note> all;
  for (const midi::Note& note : notes) {
    const double tick = std::max(tick_of(note.start), 0.0), position = std::fmod(tick, heading.bar);
    const double error = snapped(position, timing) - position;
    const double length = std::min<double>(tick_of(note.end) - tick, longest_bar);
    if (std::abs(error) < 0.6) made.exact += 1.0 / static_cast<double>(notes.size());
    const bool is_ornament = timing.is_typed && std::abs(error) > (length < 1.2 ? 0.3
                                                                   : length < 3 ? 0.9
                                                                                : 1.6);
    const int pitch = note.pitch + made.semitones;
    if (pitch < 0 || pitch >= midi::pitch_count || is_ornament) continue;
    all.push_back({static_cast<int>(std::lround(tick + error)),
                   static_cast<int>(100 * std::max(length - error, 0.0)), pitch, note.velocity});
  }
  // Of two notes in unison, the longer stays.
  midi::sort_by(all, [](const Note& note) {
    return (std::int64_t{note.start} * midi::pitch_count - note.pitch) * 0x8000 - note.length;
  });
  const auto in_unison = [](const Note& a, const Note& b) {
    return a.start == b.start && a.pitch == b.pitch;
  };
  all.erase(std::unique(all.begin(), all.end(), in_unison), all.end());
  round_lengths(all, heading.beat, goes_on);
  made.piece.notes = for_two_hands(all);
  made.playable = static_cast<double>(made.piece.notes.size()) / std::max<double>(all.size(), 1);
  return made;
}

std::vector<Piece> piano_pieces(const midi::Score& given) {
  const std::optional<midi::Score> score = midi::in_bars(given);
  if (!score) return {};
  std::vector<midi::Note> notes = midi::pitched_notes(*score);
  const bool is_band = notes.size() < score->notes.size();
  const midi::Key key = midi::find_key(*score).value_or(midi::KeyEstimate()).key;
  const auto passages = [&] {
    std::vector<Piece> pieces;
    auto end = notes.end();
    for (std::size_t n = score->time_signatures.size(); n-- > 0;) {
      const midi::TimeSignature& signature = score->time_signatures[n];
      const bool has_pick_up = n == 1 && score->beats(signature.time) < midi::bar_length(signature);
      const auto begin = std::partition_point(notes.begin(), end, [&](const midi::Note& note) {
        return !has_pick_up && note.start < signature.time;
      });
      // Silences of hours would fill the data with waits.
      if (begin != end && midi::is_plausible(signature) &&
          score->beats(end[-1].start - begin->start) < 4.0 * static_cast<double>(end - begin)) {
        Transcription made = transcribe(*score, {begin, end}, signature, key);
        if (is_for_piano(made)) pieces.push_back(std::move(made.piece));
      }
      end = begin;
    }
    return pieces;
  };
  if (!is_band) {
    if (std::vector<Piece> pieces = passages(); !pieces.empty()) return pieces;
  }
  constexpr int last_piano = 5;  // Of the General MIDI programs, with the electric ones.
  std::erase_if(notes, [](const midi::Note& note) { return note.program > last_piano; });
  return passages();
}

}  // namespace neuma::bars
