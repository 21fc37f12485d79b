#include <neuma/base/math.h>
#include <neuma/base/ratio.h>
#include <neuma/tasks/melody/relay.h>

#include <algorithm>
#include <utility>

namespace neuma::melody {
namespace {

using midi::Note;
using Passage = std::span<const Note>;

/// From a line's first note to its last, without the rests of more than two beats.
double beats_of(Passage notes, int ppq) {
  std::int64_t ticks = notes.back().duration().count;
  for (std::size_t i = 1; i < notes.size(); ++i) {
    const bool pauses = (notes[i].start - notes[i - 1].end).count > 2 * std::int64_t{ppq};
    ticks += ((pauses ? notes[i - 1].end : notes[i].start) - notes[i - 1].start).count;
  }
  return ratio(ticks, ppq);
}

/// Each run of four intervals, but for those that only repeat one note or two.
std::vector<std::uint32_t> motifs_of(Passage notes) {
  std::vector<std::uint32_t> motifs;
  std::uint32_t motif = 0;
  for (std::size_t i = 1; i < notes.size(); ++i) {
    motif = motif << 8 | static_cast<std::uint8_t>(notes[i].pitch - notes[i - 1].pitch);
    if (i >= 4 && motif >> 16 != (motif & 0xFFFF)) motifs.push_back(motif);
  }
  return motifs;
}

/// The share of the motifs of `other` that `line` has too, at any pitch.
double familiar_share(Passage other, Passage line) {
  std::vector<std::uint32_t> known = motifs_of(line);
  std::ranges::sort(known);
  const std::vector<std::uint32_t> motifs = motifs_of(other);
  const auto is_known = [&](std::uint32_t m) { return std::ranges::binary_search(known, m); };
  return ratio(std::ranges::count_if(motifs, is_known), motifs.size() + 1);
}

double log_odds(float score) { return math::log((score + 0.005) / (1.005 - score)); }

/// The runs of `other` that lie in the rests of `line`. One may start under the last note before
/// the rest.
std::vector<Passage> passages_of(const Notes& other, const Notes& line, int ppq) {
  const auto is_before = [&](midi::Ticks a, midi::Ticks b) { return 8 * (b - a).count > ppq; };
  std::vector<Passage> passages;
  auto end = other.begin();
  for (std::size_t i = 0; i <= line.size(); ++i) {
    auto first = end;
    while (end != other.end() && (i == line.size() || is_before(end->start, line[i].start))) ++end;
    for (; i > 0 && first != end; ++first) {
      const Note &last = line[i - 1], &next = first + 1 == end ? *first : first[1];
      if (is_before(last.start, first->start) && !is_before(next.start, last.end)) break;
    }
    if (first != end) passages.emplace_back(first, end);
  }
  return passages;
}

}  // namespace

Relay::Relay(const midi::Score& score, Notes main, float main_score)
    : ppq_(score.ppq),
      main_score_(main_score),
      line_(std::move(main)),
      main_beats_(beats_of(line_, ppq_)) {
  const midi::TimeSignature metre = score.time_signature_at(line_[line_.size() / 2].start);
  bar_ = std::max<std::int64_t>(std::int64_t{4} * ppq_ * metre.numerator / metre.denominator, ppq_);
}

bool Relay::is_rival(float score) const { return log_odds(score) > log_odds(main_score_) - 2; }

std::vector<Passage> Relay::passages_taken(const Notes& other, const Notes& line,
                                           float score) const {
  std::vector<Passage> passages = passages_of(other, line, ppq_);
  double free = 0, beats = 0;
  for (const Passage passage : passages) {
    // A phrase may share its first note or its last with the other player.
    free =
        std::min(free + ratio(passage.size() + (passage.size() >= 6 ? 1 : 0), other.size()), 1.0);
    beats += beats_of(passage, ppq_);
  }
  // A player who takes the tune over scores nearly as well, plays nothing else, has a fair share of
  // the notes, and plays what has been heard before. The weights are near those of a logistic
  // regression on songs whose melody was shared out. Two who take equal turns need less of the
  // rest.
  const bool takes_turns = free > 0.9 && beats > 0.45 * main_beats_;
  const double size = std::clamp(ratio(other.size(), line.size()), 0.05, 1.0);
  const double lacking = 2.7 - 0.9 * std::min(log_odds(score) - log_odds(main_score_), 0.0) -
                         5 * free * free * free * free - math::log(size) - (takes_turns ? 3.5 : 0);
  if (passages.empty() || lacking > 5) return {};
  const double familiar = familiar_share(other, line);
  if (5 * familiar < lacking) return {};
  // Short passages are fills, unless the two players answer each other as equals.
  const bool equals = takes_turns || (free > 0.9 && familiar > 0.5);
  std::erase_if(passages, [&](Passage passage) {
    const bool at_an_end = passage[0].start < line[0].start || passage[0].start > line.back().start;
    return !equals && beats_of(passage, ppq_) < (at_an_end && passages.size() == 1 ? 2 : 6);
  });
  return passages;
}

/// A line is idle where for two bars it only holds, repeats or breaks chords: it takes no step.
Notes Relay::without_idle_bars(const Notes& notes) const {
  const auto bar_of = [&](const Note& note) { return (note.start.count + ppq_ / 8) / bar_; };
  std::vector<std::int64_t> lively;
  for (std::size_t i = 1; i < notes.size(); ++i) {
    const Note &before = notes[i - 1], &note = notes[i];
    const int interval = std::abs(note.pitch - before.pitch);
    if (interval > 0 && interval <= 2 &&
        4 * (note.start - before.start).count < 7 * std::int64_t{ppq_} &&
        (bar_of(before) == bar_of(note) || (!lively.empty() && lively.back() == bar_of(before))))
      lively.push_back(bar_of(note));
  }
  Notes kept;
  for (const Note& note : notes) {
    const auto next = std::ranges::lower_bound(lively, bar_of(note));
    const std::int64_t from = next == lively.begin() ? bar_of(notes[0]) - 1 : next[-1];
    const std::int64_t to = next == lively.end() ? bar_of(notes.back()) + 1 : *next;
    if (to == bar_of(note) || to - from <= 2) kept.push_back(note);
  }
  return kept;
}

void Relay::offer(const Notes& other, float score) {
  std::vector<Passage> passages = passages_taken(other, line_, score);
  // Two players may also change places, each accompanying while the other has the tune.
  Notes lively;
  if (passages.empty()) {
    if (!is_rival(score)) return;
    lively = without_idle_bars(other);
    if (10 * lively.size() < line_.size()) return;
    const Notes own = without_idle_bars(line_);
    Notes both = own;
    both.insert(both.end(), lively.begin(), lively.end());
    sort_notes(both);
    if (lively.empty() || own.empty() ||
        top_line(both, ppq_).size() < both.size() - both.size() / 10)
      return;
    passages = passages_taken(lively, own, score);
  }
  Notes line;
  auto old = line_.begin();
  const auto add = [&](const Note& note, bool takes_over) {
    if (takes_over && !line.empty()) line.back().end = std::min(line.back().end, note.start);
    line.push_back(note);
  };
  bool returning = false;
  for (const Passage passage : passages) {
    for (; old != line_.end() && 8 * (passage[0].start - old->start).count > ppq_; ++old)
      add(*old, std::exchange(returning, false));
    for (const Note& note : passage) add(note, &note == passage.data());
    while (old != line_.end() && old->start <= passage.back().start) ++old;
    returning = true;
  }
  for (; old != line_.end(); ++old) add(*old, std::exchange(returning, false));
  line_ = std::move(line);
}

}  // namespace neuma::melody
