// How each built-in layer stands to the module of PyTorch that it matches.
#pragma once

#include <neuma/base/error.h>
#include <neuma/nn/layers.h>

namespace neuma::nn {

struct Role {
  /// Where the module has the channels: anywhere, as it is element-wise or names its axis; on axis
  /// 1, before time; or on the last axis.
  enum Channels { anywhere, first, last } channels = anywhere;
  bool needs_sequence = false;
  /// The module takes either layout, and then works on time instead of the channels.
  bool takes_either = false;
  /// The size of its input cannot be told from the weights that follow.
  bool hides_input = false;
};

[[noreturn]] inline Role without_module(const Operation& layer) {
  fail("PyTorch has no module that matches our ", layer.kind());
}

inline Role role_of(const Dense& /*layer*/) { return {Role::last, false, true}; }
inline Role role_of(const Softmax& /*layer*/) { return {Role::last, false, true}; }
inline Role role_of(const LayerNorm& /*layer*/) { return {Role::last, false, true}; }
inline Role role_of(const BatchNorm& /*layer*/) { return {Role::first, false, true}; }
inline Role role_of(const Embedding& /*layer*/) { return {Role::last}; }
inline Role role_of(const Recurrent& /*layer*/) { return {Role::last, true}; }
inline Role role_of(const Convolution& /*layer*/) { return {Role::first, true}; }
inline Role role_of(const Pool& /*layer*/) { return {Role::first, true}; }
inline Role role_of(const GlobalPool& /*layer*/) { return {.needs_sequence = true}; }
inline Role role_of(const LastStep& /*layer*/) { return {.needs_sequence = true}; }
inline Role role_of(const Flatten& /*layer*/) { return {.needs_sequence = true}; }
inline Role role_of(const Activation& /*layer*/) { return {}; }
inline Role role_of(const Prelu& /*layer*/) { return {}; }
inline Role role_of(const Dropout& /*layer*/) { return {}; }
inline Role role_of(const Arithmetic& /*layer*/) { return {}; }
inline Role role_of(const Concatenate& /*layer*/) { return {}; }
inline Role role_of(const Reshape& layer) { return {{}, layer.keeps_time(), false, true}; }
inline Role role_of(const Transpose& /*layer*/) { return {{}, true, false, true}; }
inline Role on_axis(int axis) { return {{}, axis >= 0, false, axis != 0}; }
inline Role role_of(const Slice& layer) { return on_axis(layer.settings.axis); }
inline Role role_of(const Pad& layer) { return on_axis(layer.settings.axis); }
inline Role role_of(const Reduce& layer) { return on_axis(layer.settings.axis); }
inline Role role_of(const Attention& layer) { return without_module(layer); }
inline Role role_of(const ProjectedEmbedding& layer) { return without_module(layer); }
inline Role role_of(const Unflatten& layer) { return without_module(layer); }
inline Role role_of(const Scatter& layer) { return without_module(layer); }

}  // namespace neuma::nn
