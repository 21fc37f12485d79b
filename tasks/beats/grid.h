// From the decoder's ticks to the result: where there is a pulse, its bars, and its tempo.
#pragma once

#include <neuma/tasks/beats/decoder.h>
#include <neuma/tasks/beats/tracker.h>

namespace neuma::beats {

/// Where nearly every beat has one of the `attacks`, as a metronome's do, they give its time.
Grid grid_of(std::span<const Tick> ticks, std::span<const double> attacks = {});

}  // namespace neuma::beats
