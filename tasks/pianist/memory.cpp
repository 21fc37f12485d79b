#include <neuma/tasks/pianist/memory.h>

#include <algorithm>
#include <bit>

namespace neuma::pianist {
namespace {

/// How many earlier notes of the same pitch, or after the same interval, are compared. The bound
/// keeps the work for each note constant.
constexpr int literal_candidates = 96, transposed_candidates = 48;

/// The set bits in each byte. `std::popcount` is a slow call on x86's baseline.
std::uint64_t bits_by_byte(std::uint64_t x) {
  x -= (x >> 1) & 0x5555555555555555;
  x = (x & 0x3333333333333333) + ((x >> 2) & 0x3333333333333333);
  return (x + (x >> 4)) & 0x0F0F0F0F0F0F0F0F;
}

int grade_of(int likeness) {
  constexpr int least[Echo::grades - 1] = {-34, -22, -12, -2, 10};
  return static_cast<int>(std::upper_bound(least, std::end(least), likeness) - least);
}

}  // namespace

/// 3 for each interval of the run that they share, less 3, 2 or 1 for each pitch that only one has.
int Memory::Approach::likeness(const Approach& other) const {
  std::uint64_t differences = 0;
  for (std::size_t n = 0; n < pitches.size(); ++n)
    differences += (3 - n) * bits_by_byte(pitches[n] ^ other.pitches[n]);
  const int shared_run = std::countr_zero(intervals ^ other.intervals) / 8;
  return 3 * shared_run - static_cast<int>((differences * 0x0101010101010101) >> 56);
}

Memory::Memory() {
  last_of_pitch_.fill(no_note);
  last_of_interval_.fill(no_note);
}

void Memory::add(Event event) {
  switch (event.kind()) {
    case Event::Kind::wait: now_ += event.value(); break;
    case Event::Kind::velocity: bin_ = event.value(); break;
    case Event::Kind::on: strike(event.value()); break;
    case Event::Kind::off:
      if (const int note = last_of_pitch_[event.value()]; note != no_note) notes_[note].end = now_;
  }
}

void Memory::strike(int pitch) {
  const int count = static_cast<int>(notes_.size());
  const auto interval = static_cast<std::uint8_t>(count > 0 ? pitch - notes_.back().pitch : 0);
  Approach approach{.intervals = (count > 0 ? approaches_.back().intervals << 8 : 0) | interval,
                    .same_pitch = last_of_pitch_[pitch],
                    .same_interval = last_of_interval_[interval]};
  constexpr int reach[] = {3, 8, 20};
  for (std::size_t n = 0; n < approach.pitches.size(); ++n) {
    for (int back = 1; back <= std::min(reach[n], count); ++back)
      approach.pitches[n] |= std::uint64_t{1} << ((notes_[count - back].pitch - pitch) & 63);
  }
  last_of_pitch_[pitch] = last_of_interval_[interval] = count;
  approaches_.push_back(approach);
  notes_.push_back({.pitch = pitch, .bin = bin_, .start = now_});
  const std::span<Echo> echoes = notes_.back().echoes;
  find_echoes(echoes.first(literal_echoes), true);
  find_echoes(echoes.subspan(literal_echoes), false);
}

/// For the latest note, the best first. Of equals, the later one wins.
void Memory::find_echoes(std::span<Echo> echoes, bool literal) const {
  const Approach& own = approaches_.back();
  const auto link = literal ? &Approach::same_pitch : &Approach::same_interval;
  std::array<int, echo_count> best;
  best.fill(INT32_MIN);
  int left = literal ? literal_candidates : transposed_candidates;
  for (int note = own.*link; note != no_note && left-- > 0; note = approaches_[note].*link) {
    const int likeness = own.likeness(approaches_[note]);
    std::size_t place = echoes.size() - 1;
    if (likeness <= best[place] || (!literal && notes_[note].pitch == notes_.back().pitch))
      continue;
    for (; place > 0 && likeness > best[place - 1]; --place) {
      best[place] = best[place - 1];
      echoes[place] = echoes[place - 1];
    }
    best[place] = likeness;
    echoes[place] = {note, grade_of(likeness)};
  }
}

}  // namespace neuma::pianist
