#pragma once

#include <neuma/midi/exclusives.h>
#include <neuma/midi/order.h>
#include <neuma/midi/score.h>

namespace neuma::midi {

/// A score's system-exclusive messages and controls, in the order in which instruments get them.
class Timeline {
 public:
  /// With only the controls for which `wanted` is true.
  template <class Wanted>
  Timeline(const Score& score, const Wanted& wanted)
      : exclusives_(in_order_of_arrival(score.exclusives)) {
    for (const Control& control : score.controls) {
      if (wanted(control)) controls_.push_back(control);
    }
    sort_by_time(controls_);
  }

  /// Hands `take` each further `Exclusive` and `Control`, up to and including those at `time`.
  template <class Take>
  void advance(Ticks time, const Take& take) {
    while (true) {
      const bool has_control = control_ < controls_.size() && controls_[control_].time <= time;
      const Ticks until = has_control ? controls_[control_].time : time;
      while (exclusive_ < exclusives_.size() && exclusives_[exclusive_].time <= until)
        take(exclusives_[exclusive_++]);
      if (!has_control) return;
      take(controls_[control_++]);
    }
  }

 private:
  std::vector<Exclusive> exclusives_;
  std::vector<Control> controls_;
  std::size_t exclusive_ = 0, control_ = 0;
};

}  // namespace neuma::midi
