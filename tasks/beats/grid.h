// From the decoder's ticks to the result: where there is a pulse, its bars, and its tempo.
#pragma once

#include <neuma/tasks/beats/decoder.h>
#include <neuma/tasks/beats/tracker.h>

namespace neuma::beats {

Grid grid_of(std::span<const Tick> ticks);

}  // namespace neuma::beats
