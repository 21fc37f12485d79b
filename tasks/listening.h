// How a model of audio listens, as its feature settings say: their "kind" is "beat", "spectrum" or
// "descriptors", and they may say that it "hears" only "music". Descriptors have a "version", or
// else it is 1.
#pragma once

#include <neuma/audio/front_end.h>
#include <neuma/base/json.h>
#include <neuma/nn/tensor.h>
#include <neuma/tasks/content.h>

namespace neuma {

struct Listening {
  audio::FrontEnd::Kind kind;  // For descriptors, the samples that they are made from.
  audio::GateOptions gate;
  nn::Shape shape;  // Of the model's input.
  int version = 1;  // Of the descriptors.

  audio::FrontEnd front_end() const { return audio::FrontEnd(kind, gate); }
};

/// None if there are no features, or they are not of audio.
std::optional<Listening> listening_for(const Json* features);

/// Throws for notes.
audio::Reader reader_of(const Content& input);

}  // namespace neuma
