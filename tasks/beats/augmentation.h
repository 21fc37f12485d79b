// What rooms, microphones, mixing desks and codecs do to a sound, done to its spectrogram.
#pragma once

#include <neuma/base/random.h>
#include <neuma/tasks/beats/features.h>

namespace neuma::beats {

/// Adds reverberation, noise, compression and an equaliser, each by chance. The powers have a mean
/// of about 1.
void degrade(std::span<Frame> powers, Random& random);
/// Turns down whatever is short, such as drums. The network is sure of few recordings without
/// drums, and this makes the others like them.
void soften(std::span<Frame> powers, Random& random);

}  // namespace neuma::beats
