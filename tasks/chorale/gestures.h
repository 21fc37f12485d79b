// Pitch bends, vibrato and pedals belong to the notes that they were played with.
#pragma once

#include <neuma/tasks/chorale/voices.h>

namespace neuma::chorale {

/// The gestures among `controls` that act on the `kept` notes, each moved to its voice's channel
/// and track. They are at rest wherever that voice has a `written` note. A note's track is its
/// voice plus 1, and a kept note still has the channel that it came from.
std::vector<midi::Control> carry_gestures(std::vector<midi::Control> controls, const Voice& kept,
                                          const Voice& written);

}  // namespace neuma::chorale
