// Moves a whole score along its time axis.
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/midi/score.h>

namespace neuma::midi {

/// With every note and event at another tick. `move` must keep their order. Events at tick 0 stay,
/// since they set up what follows.
Score retimed(Score score, FunctionRef<Ticks(Ticks)> move);

}  // namespace neuma::midi
