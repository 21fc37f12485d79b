// A recurrent layer takes x W + b for all steps in one product. Only h U + c must wait for the step
// before; a block of sequences takes that product together.
#pragma once

#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/layers/cells.h>
#include <neuma/nn/layers/dense_forward.h>

namespace neuma::nn {

/// One direction of a recurrent layer: its weights (W, b, U, c), and its share of `Pass::saved`.
struct Sweep {
  const Recurrence& layer;
  const Values& x;
  Weights weights;
  std::size_t u;  // The place of U among them.
  bool reversed, masked;
  std::size_t column;  // Where its channels start in the output.
  // A row for each step of each sequence. Inference has only the gates.
  Matrix gates, notes, seen;  // `seen` is the state that U was applied to.
  // A row for each sequence.
  Matrix h, c, mask, masked_h, recurrent;
  std::size_t size = 0;  // The floats of all these.

  Sweep(const Pass& pass, const Recurrence& recurrence, std::size_t number)
      : layer(recurrence),
        x(pass.input()),
        weights(pass.weights + 4 * number),
        u(layer.projected ? 0 : 2),
        reversed(number == 1 || layer.direction == Direction::reverse),
        masked(pass.training && layer.dropout > 0),
        column(number * layer.units) {
    lay_out(pass.saved, pass.training);
    if (number > 0) lay_out(pass.saved + size, pass.training);
    if (pass.state == nullptr) return;
    h.data = pass.state;
    c.data = pass.state + h.row_step;
  }

  /// The time of the `n`th step in this direction.
  std::size_t time_of(std::size_t n) const { return reversed ? x.time - 1 - n : n; }
  /// Step t of the sequences from `begin` on, in an array with a row for each step.
  StepRows at_step(Matrix all, std::size_t begin, std::size_t t, bool later_next) const {
    if (all.rows == 0) return {};
    const auto next = static_cast<std::ptrdiff_t>(all.row_step);
    return {all.row(begin * x.time + t), x.time * all.row_step, later_next ? next : -next};
  }
  /// What a step has in both passes.
  CellStep step(std::size_t begin, std::size_t end, std::size_t t, bool later_next) const {
    CellStep s{layer.units, end - begin, t, x.lengths != nullptr ? x.lengths + begin : nullptr};
    s.h = {h.row(begin), h.row_step};
    s.c = {c.row(begin), c.row_step};
    if (seen.rows == 0) return s;
    s.gates = at_step(gates, begin, t, later_next);
    s.notes = at_step(notes, begin, t, later_next);
    return s;
  }

 private:
  void lay_out(float* memory, bool training) {
    size = 0;
    const auto take = [&](std::size_t rows, std::size_t columns, std::size_t row_step) {
      const Matrix matrix =
          row_major(memory != nullptr ? memory + size : nullptr, rows, columns, row_step);
      size += round_up(rows * row_step);
      return matrix;
    };
    gates =
        take(training || !layer.projected ? x.rows() : 0, layer.gate_units(), layer.gate_units());
    notes = take(training ? x.rows() : 0, layer.note_units(), layer.note_units());
    seen = take(training ? x.rows() : 0, layer.units, layer.units);
    for (Matrix* state : {&h, &c, &mask, &masked_h})
      *state = take(x.batch, layer.units, round_up(layer.units));
    recurrent =
        take(x.batch, round_up(layer.gate_units()), round_up(layer.gate_units()) + panel_width);
  }
};

/// Calls `run(begin, end)` on blocks of sequences. No sequence's result depends on its block.
template <class Run>
void for_sequence_blocks(const Sweep& sweep, const Run& run) {
  const std::size_t batch = sweep.x.batch;
  const bool small = sweep.x.rows() * sweep.layer.gate_units() < task_floats;
  const std::size_t blocks = round_up(divide_up(batch, 64), small ? 1 : available_threads());
  if (batch > 0) parallel_ranges(batch, divide_up(batch, blocks), run);
}

/// A step of a stream can take its two products in either order. It starts with the matrix that the
/// step before ended with, which may still be in the cache.
inline bool takes_state_first(const Pass& pass) { return pass.position % 2 == 1; }

inline void sweep_forward(const Pass& pass, const Sweep& s, std::size_t begin, std::size_t end) {
  const auto cell = kernels<CellKernels>().forward[static_cast<int>(s.layer.cell)];
  const std::size_t units = s.layer.units;
  const std::size_t count = end - begin;
  const Matrix seen = s.masked ? s.masked_h : s.h;
  for (std::size_t n = 0; n < s.x.time; ++n) {
    const std::size_t t = s.time_of(n);
    if (s.masked)
      multiply_elements(seen.row(begin), s.h.row(begin), s.mask.row(begin), count * seen.row_step);
    if (!takes_state_first(pass)) {
      affine(s.recurrent.some_rows(begin, count), seen.some_rows(begin, count), s.weights + s.u);
    }
    CellStep step = s.step(begin, end, t, !s.reversed);
    step.p = s.at_step(s.layer.projected ? s.x.matrix() : s.gates, begin, t, !s.reversed);
    step.q = {s.recurrent.row(begin), s.recurrent.row_step};
    if (s.layer.output == Steps::all)
      step.y = s.at_step(pass.output.matrix().some_columns(s.column, units), begin, t, !s.reversed);
    step.seen = s.at_step(s.seen, begin, t, !s.reversed);
    step.masked_h = {seen.row(begin), seen.row_step};
    cell(step);
  }
  for (std::size_t b = begin; b < end && s.layer.output == Steps::last; ++b) {
    copy(pass.output.at(b, 0) + s.column, s.h.row(b), units);
  }
}

inline void recurrent_forward(const Pass& pass, const Recurrence& layer) {
  for (std::size_t number = 0; number < layer.directions(); ++number) {
    const Sweep s(pass, layer, number);
    const std::size_t state_size = s.h.rows * s.h.row_step;
    if (pass.state == nullptr) {
      clear(s.h.data, state_size);
      clear(s.c.data, state_size);
    }
    if (s.masked) {
      for (std::size_t i = 0; i < state_size; ++i) s.mask.data[i] = 1;
      dropout(s.mask.data, s.mask.data, state_size, layer.dropout,
              pass.noise + (std::uint64_t{number} << 32));
    }
    if (takes_state_first(pass)) affine(s.recurrent, s.h, s.weights + s.u);
    if (!layer.projected) affine(s.gates, s.x.matrix(), s.weights);
    for_sequence_blocks(
        s, [&](std::size_t begin, std::size_t end) { sweep_forward(pass, s, begin, end); });
  }
}

}  // namespace neuma::nn
