// The memory of one direction of a recurrent layer, and the parts of its forward pass.
#pragma once

#include <neuma/nn/layers/cells.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/recurrent.h>

namespace neuma::nn {

/// One direction: its weights (W, b, U, c), and its share of `Pass::saved`.
struct Sweep {
  const Recurrent::Settings& layer;
  const Values &x, &y;
  Weights weights;
  std::size_t u;  // The place of U among them.
  bool reversed, masked;
  std::size_t column;  // Where its channels start in the output.
  // A row for each step of each sequence. Inference has only the gates.
  Matrix gates, saved, previous_h;  // `previous_h` is the state that U was applied to.
  // A row for each sequence.
  Matrix h, c, mask, masked_h, recurrent;
  float* factor;         // In training, room for U as a `Factor`.
  std::size_t size = 0;  // The floats of all these.

  Sweep(const Pass& pass, const Recurrent::Settings& settings, std::size_t number)
      : layer(settings),
        x(pass.input()),
        y(pass.output),
        weights(pass.weights + 4 * number),
        u(layer.projected ? 0 : 2),
        reversed(number == 1 || layer.direction == Direction::reverse),
        masked(pass.training && layer.dropout > 0),
        column(number * layer.units) {
    lay_out(pass.saved, pass.training);
    if (number > 0) lay_out(pass.saved + size, pass.training);
  }

  /// Starts h and c at zero or as primed; in a stream, where the last block left them.
  void start(const Pass& pass) {
    float* const state = pass.state;
    const std::size_t state_size = h.rows * h.row_step;
    if (state != nullptr) {
      h.data = state;
      c.data = state + state_size;
    } else {
      clear(h.data, state_size);
      clear(c.data, state_size);
    }
    for (std::size_t b = 0; layer.primed && pass.position == 0 && b < h.rows; ++b) {
      copy(h.row(b), weights[u + 2], layer.units);
      copy(c.row(b), weights[u + 2] + layer.units, layer.units);
    }
  }
  /// p = x W + b, for all steps.
  void multiply_inputs() const {
    if (!layer.projected) affine(gates, x.matrix(), weights);
  }
  /// q = h U + c, for the sequences from `begin` to `end`.
  void multiply_state(std::size_t begin, std::size_t end, const Factor* by_u = nullptr) const {
    const Matrix q = recurrent.some_rows(begin, end - begin);
    const Matrix state = (masked ? masked_h : h).some_rows(begin, end - begin);
    by_u != nullptr ? by_u->multiply(q, state, every_row(weights[u + 1]))
                    : affine(q, state, weights + u);
  }
  /// The cell's step t for those sequences, from p and q.
  void advance(std::size_t begin, std::size_t end, std::size_t t) const;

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
    if (previous_h.rows == 0) return s;
    s.gates = at_step(gates, begin, t, later_next);
    s.saved = at_step(saved, begin, t, later_next);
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
    const std::size_t kept = layer.units * (layer.cell == Cell::elman ? 0
                                            : layer.cell == Cell::gru ? 3
                                                                      : 2);
    saved = take(training ? x.rows() : 0, kept, kept);
    previous_h = take(training ? x.rows() : 0, layer.units, layer.units);
    for (Matrix* state : {&h, &c, &mask, &masked_h})
      *state = take(x.batch, layer.units, round_up(layer.units));
    recurrent =
        take(x.batch, round_up(layer.gate_units()), round_up(layer.gate_units()) + panel_width);
    factor = take(training ? 1 : 0, 0, Factor::size(layer.units, recurrent.columns)).data;
  }
};

}  // namespace neuma::nn
