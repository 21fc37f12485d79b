#include <neuma/nn/layers/recurrent.h>
#include <neuma/nn/layers/recurrent_forward.h>

namespace neuma::nn {
namespace {

/// The gradients of x W + b and of h U + c at every step. Only in a GRU do they differ.
struct GateGradients {
  Matrix p, q;

  GateGradients(const Sweep& s, const Values& dx)
      : p(s.layer.projected && dx.data != nullptr ? dx.matrix() : s.gates),
        q(s.layer.cell == Cell::gru ? s.notes : p) {}
};

/// Before step t: cuts the gradient off where it is truncated, and lets in that of a last step.
void open_step(const Sweep& s, const Values& dy, std::size_t b, std::size_t t) {
  const std::size_t length = s.x.length(b);
  if (t >= length) return;
  const std::size_t steps_read = s.reversed ? length - t : t + 1;
  if (s.layer.truncate > 0 && steps_read % s.layer.truncate == 0) {
    clear(s.h.row(b), s.layer.units);
    clear(s.c.row(b), s.layer.units);
  }
  if (s.layer.output == Steps::last && steps_read == length)
    copy(s.h.row(b), dy.at(b, 0) + s.column, s.layer.units);
}

/// Backpropagation through time. The sweep's `h` and `c` now hold the gradients of the state.
void sweep_backward(const Pass& pass, const Sweep& s, const Values& dy, const GateGradients& d,
                    ConstMatrix u_transposed, std::size_t begin, std::size_t end) {
  const auto cell = pass.kernels->cells->backward[static_cast<int>(s.layer.cell)];
  const bool all_steps = s.layer.output == Steps::all;
  const std::size_t count = end - begin;
  const Matrix dh = s.h.some_rows(begin, count).some_columns(0, s.h.row_step);
  clear(dh.data, count * dh.row_step);
  clear(s.c.row(begin), count * s.c.row_step);

  for (std::size_t n = s.x.time; n-- > 0;) {
    const std::size_t t = s.time_of(n);
    for (std::size_t b = begin; b < end && (!all_steps || s.layer.truncate > 0); ++b)
      open_step(s, dy, b, t);
    CellStep step = s.step(begin, end, t, s.reversed);
    step.p = s.at_step(d.p, begin, t, s.reversed);
    step.q = s.at_step(d.q, begin, t, s.reversed);
    if (all_steps)
      step.y = s.at_step(dy.matrix().some_columns(s.column, s.layer.units), begin, t, s.reversed);
    cell(step);
    if (n == 0) break;

    // dh += mask (dq U^T)
    const ConstMatrix dq_now = row_major(step.q.data, count, d.q.columns, step.q.sequence_step);
    if (s.masked) {
      const Matrix through = s.masked_h.some_rows(begin, count);
      multiply(through, dq_now, u_transposed);
      multiply_elements(through.data, through.data, s.mask.row(begin), count * through.row_step);
      add(dh.data, dh.data, through.data, count * through.row_step);
    } else {
      multiply(dh, dq_now, u_transposed, dh);
    }
  }
}

}  // namespace

void Recurrent::backward(const Pass& pass, Backward& gradients) const {
  const Recurrence& layer = recurrence_;
  const Matrix dx = gradients.input().matrix();
  for (std::size_t number = 0; number < layer.directions(); ++number) {
    const Sweep s(pass, layer, number);
    const Matrix u_transposed =
        pack_transposed(gradients.scratch, packed(s.weights[s.u], layer.units, layer.gate_units()));
    const GateGradients d(s, gradients.input());
    for_sequence_blocks(s, [&](std::size_t begin, std::size_t end) {
      sweep_backward(pass, s, gradients.output, d, u_transposed, begin, end);
    });

    // The weights' gradients are sums over all steps, so each is one product.
    const std::size_t first = 4 * number;
    gradients.affine(first + s.u, s.seen, d.q);
    if (layer.projected) continue;
    gradients.affine(first, s.x.matrix(), d.p);
    if (dx.data != nullptr) {
      multiply_by_transposed(dx, d.p, packed(s.weights[0], dx.columns, layer.gate_units()),
                             number > 0 ? dx : Matrix());
    }
  }
}

}  // namespace neuma::nn
