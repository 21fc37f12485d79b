#pragma once

#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/pass.h>

namespace neuma::nn {

inline void add_forward(const Pass& pass) {
  const float* sum = pass.input().data;
  for (const Values& x : pass.inputs.subspan(1)) {
    add(pass.output.data, sum, x.data, x.size());
    sum = pass.output.data;
  }
}

inline void concatenate_forward(const Pass& pass) {
  std::size_t column = 0;
  for (const Values& x : pass.inputs) {
    copy_rows(pass.output.matrix().some_columns(column, x.channels), x.matrix());
    column += x.channels;
  }
}

/// Padding becomes zeros.
inline void flatten_steps(const Values& sequence, float* to, const float* from) {
  const std::size_t size = sequence.time * sequence.channels;
  for (std::size_t b = 0; b < sequence.batch; ++b) {
    const std::size_t used = sequence.length(b) * sequence.channels;
    copy(to + b * size, from + b * size, used);
    clear(to + b * size + used, size - used);
  }
}

inline void flatten_forward(const Pass& pass) {
  flatten_steps(pass.input(), pass.output.data, pass.input().data);
}

inline void last_step_forward(const Pass& pass) {
  const Values& x = pass.input();
  for (std::size_t b = 0; b < x.batch; ++b) {
    float* const y = pass.output.at(b, 0);
    x.length(b) > 0 ? copy(y, x.at(b, x.length(b) - 1), x.channels) : clear(y, x.channels);
  }
}

}  // namespace neuma::nn
