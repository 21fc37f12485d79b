// What `inspect` and `import` say of a network.
#pragma once

#include <neuma/nn/model.h>

namespace neuma::api {

/// Adds its inputs and outputs, weights, FLOPs, memory and latency to `facts`, and returns them as
/// lines of text. `info` is that of its file.
std::string add_network_facts(Json& facts, const nn::Model& network, const Json& info,
                              bool is_timed = false);

}  // namespace neuma::api
