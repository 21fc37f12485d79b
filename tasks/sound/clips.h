// Recordings as the samples of a data set.
//
// A sample is a block: the band powers of some windows in a row, [any, bands], each frame held
// once. Silence makes no block, and a long recording makes many.
#pragma once

#include <neuma/audio/fingerprint.h>
#include <neuma/tasks/content.h>
#include <neuma/tasks/sound/model.h>
#include <neuma/train/folder.h>

namespace neuma::sound {

/// Hands over each window of a recording that is not silence, with its time in seconds. A
/// `fingerprint` is set if the recording lasts long enough to have one.
void hear(const Content& input, const FrontEnd& front_end,
          FunctionRef<void(const Window&, double start)> take,
          audio::Fingerprint* fingerprint = nullptr);

std::vector<train::Clip> blocks_of(const Content& input, const FrontEnd& front_end,
                                   audio::Fingerprint* fingerprint);
/// Those of a block's windows that are not silence. They point into it.
std::vector<Window> windows_in(const Tables& tables, std::span<const float> block);

/// What a few of the files tell about the front end that suits them all.
struct Survey {
  int rate = 22050;
  double window = 1.5;  // Seconds.
};
Survey survey(const train::Dataset& files);

/// Whether some label is a steady sound, such as rain or an engine.
bool has_steady_label(const Tables& tables, const train::Dataset& blocks);
/// For data without one: raises the front end's `background` to a room's noise, and leaves the
/// blocks as that front end would have made them.
void ignore_room_noise(train::Dataset& blocks, train::Monitor& monitor);

}  // namespace neuma::sound
