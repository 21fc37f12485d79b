#include <neuma/base/ranking.h>
#include <neuma/tasks/melody/texture.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace neuma::melody {
namespace {

constexpr double together = 0.09;  // In beats.
constexpr std::size_t reach = 32;  // How many notes to each side a note is compared with.
constexpr std::size_t fixed_count = 24, register_count = 6;

/// From -1 to 1, nearly linear within `scale` of zero.
float squash(double value, double scale) {
  return static_cast<float>(value / (std::abs(value) + scale));
}

/// From -1 to 1, by the ratio of two lengths.
float contrast(double a, double b) { return static_cast<float>((a - b) / (a + b + 1e-3)); }

struct Mean {
  float sum = 0, weight = 0;

  void add(float value, float its_weight) {
    sum += value * its_weight;
    weight += its_weight;
  }
  float or_else(float fallback) const { return (sum + 0.01F * fallback) / (weight + 0.01F); }
};

/// How much a note says about another at this interval: all at the unison, nothing past a fourth.
float nearness(float interval) {
  static constexpr auto table = [] {
    std::array<float, 256> weights{};
    for (int size = 0; size < 6; ++size) weights[size] = 1 - static_cast<float>(size) / 6;
    return weights;
  }();
  return table[static_cast<int>(std::abs(interval))];
}

}  // namespace

class Texture::Row {
 public:
  explicit Row(std::span<float> values) : values_(values) {}
  void add(auto... values) { ((values_[next_++] = static_cast<float>(values)), ...); }
  /// Leaves columns that are filled at another time.
  void skip(std::size_t count) { next_ += count; }

 private:
  std::span<float> values_;
  std::size_t next_ = 0;
};

Texture::Texture(const Notes& notes, int ppq) {
  std::vector<double> gaps;
  for (const midi::Note& note : notes) {
    const double start = static_cast<double>((note.start - notes[0].start).count) / ppq;
    const double length = static_cast<double>(note.duration().count) / ppq;
    // A quick note that has ended is no part of the next one's chord.
    const bool ended = !notes_.empty() && start > notes_.back().start &&
                       start - notes_.back().start > 0.6 * notes_.back().length;
    if (notes_.empty() || ended || start - chord_starts_.back() > together) {
      if (!notes_.empty()) gaps.push_back(start - chord_starts_.back());
      chord_starts_.push_back(start);
    }
    notes_.push_back({start, static_cast<float>(length), static_cast<float>(note.pitch),
                      static_cast<float>(note.velocity), chord_starts_.size() - 1});
  }
  if (!gaps.empty()) pace_ = static_cast<float>(quantile(sorted(std::move(gaps)), 0.5));

  for (std::size_t i = 0; i < notes_.size(); ++i) {
    Event& note = notes_[i];
    for (const Event& other : around(i)) {
      if (&other == &note) continue;
      const float interval = other.pitch - note.pitch;
      const bool chord = other.chord == note.chord, before = other.chord < note.chord;
      const double rest =
          before ? note.start - other.start - other.length : other.start - note.start - note.length;
      const double legato = 0.3 * std::min(note.length, other.length);
      if (interval > 0 && (chord || (before && rest < -legato))) note.covered = 1;
      if (chord && std::abs(interval) < 10) note.chordal = 1;
      if (!chord && interval != 0 && std::abs(interval) <= 2 && rest >= -legato && rest < pace_)
        note.stepwise = 1;
    }
  }
  fixed_ = nn::Tensor({notes_.size(), feature_count});
  for (std::size_t i = 0; i < notes_.size(); ++i) {
    Row row(fixed_.row(i));
    add_chord(i, row);
    add_voice_leading(i, row);
    row.skip(2);
    add_register(i, row);
  }
}

std::span<const Texture::Event> Texture::around(std::size_t note) const {
  const std::size_t first = note - std::min(note, reach);
  return std::span(notes_).subspan(first, std::min(note + reach + 1, notes_.size()) - first);
}

std::vector<float> Texture::skyline() const {
  std::vector<float> beliefs;
  beliefs.reserve(notes_.size());
  for (const Event& note : notes_) beliefs.push_back(1 - note.covered);
  return beliefs;
}

/// The notes that sound with this one: those of its chord, those held from before, and those that
/// start while it is held.
void Texture::add_chord(std::size_t i, Row& row) const {
  const Event& note = notes_[i];
  std::array<std::array<float, 2>, 3> counts{};  // By [earlier, same chord, later][is higher].
  std::array<float, 2> nearest = {48, 48}, lengths{};
  float highest = 0;
  Mean velocity;
  for (const Event& other : around(i)) {
    const float interval = other.pitch - note.pitch;
    const double overlap = std::min(note.start + note.length, other.start + other.length) -
                           std::max(note.start, other.start);
    const bool chord = other.chord == note.chord, higher = interval > 0;
    if (interval == 0 || (!chord && overlap <= 0.3 * std::min(note.length, other.length))) continue;
    counts[chord ? 1 : other.chord < note.chord ? 0 : 2][higher] += 1;
    highest = std::max(highest, interval);
    velocity.add(other.velocity, 1);
    if (!chord || std::abs(interval) >= nearest[higher]) continue;
    nearest[higher] = std::abs(interval);
    lengths[higher] = contrast(note.length, other.length);
  }
  for (const auto& count : counts) row.add(squash(count[0], 1), squash(count[1], 1));
  for (const int side : {0, 1})
    row.add(1 - squash(nearest[side], 6), nearest[side] == 12, lengths[side]);
  row.add(note.covered, note.chordal, squash(highest, 8),
          squash(note.velocity - velocity.or_else(note.velocity), 12));
}

/// To each side: the time to the next chord, and the nearest pitch that the note could be linked
/// to.
void Texture::add_voice_leading(std::size_t i, Row& row) const {
  const Event& note = notes_[i];
  std::array<float, 2> link = {24, 24}, step{}, repeat{};
  for (const Event& other : around(i)) {
    if (other.chord == note.chord) continue;
    const bool after = other.chord > note.chord;
    const Event &first = after ? note : other, &second = after ? other : note;
    const double rest = second.start - first.start - first.length;
    if (rest < -0.4 * first.length) continue;
    const float closeness = 1 - squash(std::max(rest, 0.0), pace_);
    const float interval = std::abs(other.pitch - note.pitch);
    if (rest < 0.9 * pace_) link[after] = std::min(link[after], interval);
    if (interval == 0)
      repeat[after] = std::max(repeat[after], closeness);
    else if (interval <= 2)
      step[after] = std::max(step[after], closeness);
  }
  for (const int side : {0, 1}) row.add(squash(link[side], 5), step[side], repeat[side]);
  const bool last = note.chord + 1 == chord_starts_.size();
  row.add(contrast(note.length, pace_),
          last ? 0 : contrast(note.length, chord_starts_[note.chord + 1] - note.start));
}

/// What goes on nearby at this pitch: an accompaniment stays where it is, in the tune's rests too.
void Texture::add_register(std::size_t i, Row& row) const {
  const Event& note = notes_[i];
  Mean chordal, stepwise, share, any_covered;
  int same = 0, higher = 0;
  for (const Event& other : around(i)) {
    if (&other == &note) continue;
    const float interval = other.pitch - note.pitch, weight = nearness(interval);
    same += interval == 0;
    higher += interval > 0;
    chordal.add(other.chordal, weight);
    stepwise.add(other.stepwise, weight);
    share.add(weight, 1);
    any_covered.add(other.covered, 1);
  }
  row.add(squash(same, 6), chordal.or_else(0), stepwise.or_else(0), share.or_else(0),
          Mean{static_cast<float>(higher), share.weight}.or_else(0), any_covered.or_else(0));
}

/// The belief in nearby notes of this pitch and kind. Then the note against the believed tune
/// around it, and against its last note and its next.
void Texture::add_tune(std::size_t i, std::span<const float> beliefs, Row& row) const {
  const Event& note = notes_[i];
  const std::span<const Event> others = around(i);
  const auto belief_in = [&](const Event& other) { return beliefs[&other - notes_.data()]; };
  Mean belief, alike, pitch, velocity, length;
  for (const Event& other : others) {
    if (&other == &note) continue;
    const float believed = belief_in(other), interval = note.pitch - other.pitch;
    const float longer = contrast(note.length, other.length);
    // As a product, since the CPU cannot guess these.
    const int similar = int{std::abs(longer) < 0.1F} * int{other.chordal == note.chordal} *
                        int{std::abs(interval) <= 9};
    belief.add(believed, nearness(interval));
    alike.add(believed, static_cast<float>(similar));
    pitch.add(interval, believed);
    velocity.add(note.velocity - other.velocity, believed);
    length.add(longer, believed);
  }
  std::array<const Event*, 2> neighbours{};
  float rival = 0;
  for (const int side : {0, 1}) {
    const Event *other = &note, *const end = side == 0 ? &others.front() : &others.back();
    while (other != end && neighbours[side] == nullptr) {
      other += 2 * side - 1;
      if (other->chord == note.chord)
        rival = std::max(rival, belief_in(*other));
      else if (belief_in(*other) > 0.5F)
        neighbours[side] = other;
    }
  }
  row.add(belief.or_else(0.5), alike.or_else(0.5));
  row.skip(register_count);
  row.add(beliefs[i], rival, squash(pitch.or_else(0), 8), squash(velocity.or_else(0), 12),
          length.or_else(0));
  for (const Event* other : neighbours) {
    if (other == nullptr) {
      row.add(0, 1, 1);
      continue;
    }
    const float interval = squash(note.pitch - other->pitch, 6);
    const float held = other < &note ? other->length : note.length;
    row.add(interval, std::abs(interval), contrast(std::abs(note.start - other->start), held));
  }
}

nn::Tensor Texture::features(std::span<const float> beliefs) const {
  // The same questions of the whole piece, which an introduction or a long rest cannot mislead.
  Mean pitch, velocity, covered, share;
  std::array<Mean, midi::pitch_count> belief_at, covered_at, stepwise_at;
  for (std::size_t i = 0; i < notes_.size(); ++i) {
    const Event& note = notes_[i];
    pitch.add(note.pitch - notes_[0].pitch, beliefs[i]);
    velocity.add(note.velocity, beliefs[i]);
    covered.add(note.covered, 1);
    share.add(beliefs[i], 1);
    const int own = static_cast<int>(note.pitch);
    for (int near = std::max(own - 2, 0); near < std::min(own + 3, midi::pitch_count); ++near) {
      const float weight = near == own ? 1 : 0.3F;
      belief_at[near].add(beliefs[i], weight);
      covered_at[near].add(note.covered, weight);
      stepwise_at[near].add(note.stepwise, weight);
    }
  }
  nn::Tensor x = fixed_;
  for (std::size_t i = 0; i < notes_.size(); ++i) {
    const Event& note = notes_[i];
    const int own = static_cast<int>(note.pitch);
    Row row(x.row(i).subspan(fixed_count));
    add_tune(i, beliefs, row);
    row.add(squash(note.pitch - notes_[0].pitch - pitch.or_else(0), 8),
            squash(note.velocity - velocity.or_else(note.velocity), 12), covered.or_else(0),
            share.or_else(0), belief_at[own].or_else(0), covered_at[own].or_else(0),
            stepwise_at[own].or_else(0));
  }
  return x;
}

}  // namespace neuma::melody
