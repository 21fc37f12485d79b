// A model as a C++ header: its weights as constants, and its program's list of calls as code.
// docs/embedding.md shows how to use one.
#pragma once

#include <neuma/nn/model_file.h>

namespace neuma::embed {

struct FirmwareOptions {
  std::string name = "model";  // Gives the namespace; "genre" becomes `genre_model`.
  std::string part;            // See `network_of`.
  bool int8 = false;
  /// Sequences of any length run a step at a time, unless `steps` gives the longest that is to run
  /// whole. Those of a fixed length run whole, unless `stream` is set.
  std::size_t steps = 0;
  bool stream = false;
  int rate = 0;  // Of the samples that a `Listener` is to take; zero is the model's own.
  std::size_t block =
      1;  // The steps that a stream runs at once. More are faster, and take more RAM.
  std::vector<std::string> includes;  // The headers of your own layers.
};

struct Firmware {
  std::string header;
  std::string type;  // What to make one of, such as "model::Listener".
  /// On a Cortex-M: the bytes of the weights and tables, and of one `type`.
  std::size_t flash = 0, ram = 0;
  int rate = 0;  // Of the samples that a `Listener` takes.
};

Firmware firmware_for(const nn::ModelFile& model, const FirmwareOptions& options = {});

}  // namespace neuma::embed
