// ONNX files as networks of our own. Their inputs get fixed shapes, what is then constant is
// computed once, and the rest becomes layers. A `NamedSession` (nn/named_session.h) runs one by its
// names.
#pragma once

#include <neuma/nn/model.h>

namespace neuma::nn {

struct OnnxOptions {
  /// For inputs with free sizes. A name may also be that of a free size, with one number. A batch
  /// size that is left open is 1.
  std::vector<std::pair<std::string, Shape>> shapes;
  /// For any other free size. If it is 0, one is an error.
  std::size_t free_size = 0;
  /// Inputs that become constants. One number stands for all of an input's.
  std::vector<std::pair<std::string, double>> constants;
  /// Outputs, each with the input that it becomes in the next run.
  std::vector<std::pair<std::string, std::string>> ties;
  /// The inputs of one run, by name; one without a name is the first that is no constant. They give
  /// shapes. A single whole number is a constant, and so are values that decide a shape.
  Arrays example;
  /// The limit on weights, and on the other values that are computed or moved during the import.
  std::int64_t most_values = 1 << 28;
};

/// External weights are read only from within `folder`.
Model from_onnx(std::string_view bytes, const OnnxOptions& options = {},
                const std::string& folder = "");
/// Errors start with the path.
Model load_onnx(const std::string& path, const OnnxOptions& options = {});

/// The operators that are supported, in order.
std::vector<std::string> onnx_operators();
/// An array's values, whatever its type, as floats.
std::vector<float> floats_of(const Array& array);

}  // namespace neuma::nn
