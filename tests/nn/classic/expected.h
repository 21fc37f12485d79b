// Synthetic data, and scikit-learn's results on it, from tests/oracles/classic.py.
#pragma once

#include <neuma/base/files.h>
#include <neuma/nn/safetensors.h>
#include <neuma/tests/support/support.h>

namespace neuma::test {

inline nn::Tensor expected(std::string_view name) {
  const auto file =
      nn::Safetensors::parse(read_file("tests/nn/classic/expected.safetensors", 1 << 20));
  return file.arrays.floats(name, file.arrays.find(name)->shape);
}

struct ClassicData {
  nn::Tensor x = expected("x"), unseen = expected("unseen"), targets = expected("targets");
  nn::Tensor label_values = expected("labels");
  std::vector<int> labels{label_values.begin(), label_values.end()};
};

}  // namespace neuma::test
