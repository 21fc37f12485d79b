#include <neuma/tasks/pianist/listener.h>

#include <algorithm>

namespace neuma::pianist {
namespace {

/// A note that follows within so many ticks belongs to the same chord.
constexpr int chord_spread = 3;

}  // namespace

Listener::Listener(const Memory& memory) : memory_(&memory) { latest_.fill(no_note); }

void Listener::hear(Event event) {
  before_last_ = last_;
  last_ = event;
  const int value = event.value();
  switch (event.kind()) {
    case Event::Kind::velocity: bin_ = value; break;
    case Event::Kind::wait:
      now_ += value;
      last_on_ = last_off_ = -1;
      releases_ = 0;
      break;
    case Event::Kind::off:
      sounding_[value] = false;
      last_off_ = value;
      if (++releases_ >= 3) last_damping_ = now_;
      break;
    case Event::Kind::on:
      if (since_strike() > chord_spread) {
        std::copy_backward(chords_.begin(), chords_.end() - 1, chords_.end());
        chords_[0] = now_;
        chord_size_ = 0;
      }
      ++chord_size_;
      mean_gap_ += (256 * std::min(since_strike(), 200) - mean_gap_) / 64;
      mean_bin_ += (256 * bin_ - mean_bin_) / 8;
      for (int& share : class_shares_) share -= share / 32;
      class_shares_[value % 12] += 256;
      sounding_[value] = true;
      last_on_ = value;
      latest_[value] = notes_++;
  }
}

bool Listener::allows(Event event) const {
  const bool after_velocity = last_.kind() == Event::Kind::velocity;
  const int value = event.value();
  switch (event.kind()) {
    case Event::Kind::on: return bin_ >= 0 && !sounding_[value] && value > last_on_;
    case Event::Kind::off:
      return !after_velocity && sounding_[value] && last_on_ < 0 && value > last_off_;
    case Event::Kind::velocity: return !after_velocity && value != bin_;
    case Event::Kind::wait: break;
  }
  return !after_velocity && (last_.kind() != Event::Kind::wait || last_.value() == longest_wait);
}

int Listener::since_strike(int pitch) const {
  return now_ - (latest_[pitch] != no_note ? memory_->notes()[latest_[pitch]].start : 0);
}

}  // namespace neuma::pianist
