// Draws the events that follow a prompt.
#pragma once

#include <neuma/tasks/pianist/player.h>
#include <neuma/train/monitor.h>

namespace neuma::pianist {

struct Sampling {
  double temperature = 0.9;  // Divides the logits.
  double top_p = 0.95;       // Nucleus sampling: among the likeliest events with this share.
  std::uint64_t seed = 1;
  double anchor = 1;  // How firmly events are drawn back to the prompt's pace and pitch classes.
};

/// Throws unless one can draw with it.
void check(const Sampling& sampling);

// Whatever the network says, the music obeys these, in ticks.
inline constexpr int longest_note = 800;
inline constexpr int longest_pause = 250;    // Between two strikes.
inline constexpr int longest_silence = 150;  // The same, while nothing sounds.

/// Adds events to `events`, which has a note and ends by tick `from`. Nothing new happens before
/// `from`, and the waits end at `to`.
void improvise(const Pianist& pianist, std::vector<Event>& events, int from, int to,
               const Sampling& sampling, train::Monitor& monitor);

/// The number of one event, with the odds e^(logit / temperature) after top-p, given a uniform
/// number in [0, 1). A logit of minus infinity rules its event out.
int draw_event(std::span<const float> logits, const Sampling& sampling, double uniform);

}  // namespace neuma::pianist
