// A recurrent layer takes x W + b for all steps in one product. Only h U + c must wait for the step
// before; a block of sequences takes that product together.
#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/layers/rows.h>
#include <neuma/nn/layers/sweep.h>

#include <optional>

namespace neuma::nn {
namespace {

/// Calls `run(begin, end)` on blocks of sequences. No sequence's result depends on its block.
template <class Run>
void for_sequence_blocks(const Sweep& sweep, const Run& run) {
  const std::size_t batch = sweep.x.batch;
  const bool small = sweep.x.rows() * sweep.layer.gate_units() < task_floats;
  const std::size_t blocks = round_up(divide_up(batch, 64), small ? 1 : available_threads());
  if (batch > 0) parallel_ranges(batch, divide_up(batch, blocks), run);
}

void sweep_forward(const Sweep& s, const Factor* u, bool from_zero, std::size_t begin,
                   std::size_t end) {
  for (std::size_t n = 0; n < s.x.time; ++n) {
    if (s.masked) {
      multiply_elements(s.masked_h.row(begin), s.h.row(begin), s.mask.row(begin),
                        (end - begin) * s.h.row_step);
    }
    if (n == 0 && from_zero) {
      const Matrix q = s.recurrent.some_rows(begin, end - begin);
      kernels<RowKernels>().copy(q, every_row(s.weights[s.u + 1]));
    } else {
      s.multiply_state(begin, end, u);
    }
    s.advance(begin, end, s.time_of(n));
  }
  for (std::size_t b = begin; b < end && s.layer.output == Steps::last; ++b)
    copy(s.y.at(b, 0) + s.column, s.h.row(b), s.layer.units);
}

/// The gradients of x W + b and of h U + c at every step. Only in a GRU do they differ.
struct GateGradients {
  Matrix p, q;

  GateGradients(const Sweep& s, const Values& dx)
      : p(s.layer.projected && dx.data != nullptr ? dx.matrix() : s.gates),
        q(s.layer.cell == Cell::gru ? s.saved : p) {}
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
void sweep_backward(const Sweep& s, const Values& dy, const GateGradients& d,
                    const Factor& u_transposed, std::size_t begin, std::size_t end) {
  const auto cell = kernels<CellGradientKernels>().backward[static_cast<int>(s.layer.cell)];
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
      u_transposed.multiply(through, dq_now);
      multiply_elements(through.data, through.data, s.mask.row(begin), count * through.row_step);
      add(dh.data, dh.data, through.data, count * through.row_step);
    } else {
      u_transposed.multiply(dh, dq_now, dh);
    }
  }
}

}  // namespace

void Sweep::advance(std::size_t begin, std::size_t end, std::size_t t) const {
  CellStep s = step(begin, end, t, !reversed);
  s.p = at_step(layer.projected ? x.matrix() : gates, begin, t, !reversed);
  s.q = {recurrent.row(begin), recurrent.row_step};
  if (layer.output == Steps::all)
    s.y = at_step(y.matrix().some_columns(column, layer.units), begin, t, !reversed);
  s.previous_h = at_step(previous_h, begin, t, !reversed);
  s.masked_h = {(masked ? masked_h : h).row(begin), h.row_step};
  kernels<CellKernels>().forward[static_cast<int>(layer.cell)](s);
}

std::string_view Recurrent::kind() const {
  constexpr std::string_view names[] = {"elman", "lstm", "gru"};
  return settings.primed ? "primedlstm" : names[static_cast<int>(settings.cell)];
}

void Recurrent::fields(Fields& fields) {
  fields.implied("cell", settings.cell);
  fields.count("units", settings.units);
  fields.choice("direction", settings.direction, {"forward", "reverse", "both"});
  fields.choice("output", settings.output, {"all", "last"});
  fields.real("dropout", settings.dropout);
  fields.count("truncate", settings.truncate);
  fields.flag("projected", settings.projected);
  fields.implied("primed", settings.primed);
}

[[gnu::cold]] Shape Recurrent::build(std::span<const Shape> inputs,
                                     std::vector<Parameter>& parameters) const {
  const Settings& layer = settings;
  const Shape& input = one_sequence(inputs);
  check_size("units", layer.units);
  check_rate("dropout", layer.dropout);
  if (layer.projected && (input.back() != layer.gate_units() || layer.directions() > 1)) {
    fail("a projected input needs one direction and the shape ",
         input.with_back(layer.gate_units()).text(), ", found ", input.text());
  }
  const float spread = spread_for(layer.units);
  for (std::size_t number = 0; number < layer.directions(); ++number) {
    const std::string_view suffix = number == 0 ? "_l0" : "_l0_reverse";
    for (const std::string_view source : {"ih", "hh"}) {
      if (source == "ih" && layer.projected) continue;
      const Shape shape = {layer.gate_units(), source == "ih" ? input.back() : layer.units};
      parameters.push_back(
          {cat("weight_", source, suffix), shape, Parameter::Kind::matrix, spread});
      parameters.push_back(
          {cat("bias_", source, suffix), {shape[0]}, Parameter::Kind::plain, spread});
    }
  }
  if (layer.primed) {
    if (layer.cell != Cell::lstm || layer.directions() > 1)
      fail("only an LSTM of one direction can be primed");
    parameters.push_back({"start", {2, layer.units}, Parameter::Kind::buffer});
  }
  const std::size_t channels = layer.directions() * layer.units;
  return layer.output == Steps::all ? input.with_back(channels) : Shape{channels};
}

Needs Recurrent::needs(const Pass& pass) const {
  const Settings& layer = settings;
  return {.saved = layer.directions() * Sweep(pass, layer, 0).size,
          .scratch = Factor::size(layer.gate_units(), layer.units),
          .state = 2 * pass.output.batch * round_up(layer.units)};
}

void Recurrent::run(const Pass& pass, const Settings& s) {
  for (std::size_t number = 0; number < s.directions(); ++number) {
    Sweep sweep(pass, s, number);
    sweep.start(pass);
    if (sweep.masked) {
      const std::size_t size = sweep.mask.rows * sweep.mask.row_step;
      for (std::size_t i = 0; i < size; ++i) sweep.mask.data[i] = 1;
      dropout(sweep.mask.data, sweep.mask.data, size, s.dropout,
              pass.seed + (std::uint64_t{number} << 32));
    }
    sweep.multiply_inputs();
    std::optional<Factor> u;
    if (pass.training)
      u.emplace(sweep.factor, packed(sweep.weights[sweep.u], s.units, sweep.recurrent.columns),
                false);
    for_sequence_blocks(sweep, [&](std::size_t begin, std::size_t end) {
      sweep_forward(sweep, u ? &*u : nullptr, pass.state == nullptr && !s.primed, begin, end);
    });
  }
}

void Recurrent::backward(const Pass& pass, Backward& gradients) const {
  const Settings& layer = settings;
  const Matrix dx = gradients.input().matrix();
  for (std::size_t number = 0; number < layer.directions(); ++number) {
    const Sweep s(pass, layer, number);
    const Factor u_transposed(gradients.scratch,
                              packed(s.weights[s.u], layer.units, layer.gate_units()), true);
    const GateGradients d(s, gradients.input());
    for_sequence_blocks(s, [&](std::size_t begin, std::size_t end) {
      sweep_backward(s, gradients.output, d, u_transposed, begin, end);
    });

    // The weights' gradients are sums over all steps, so each is one product.
    const std::size_t first = 4 * number;
    gradients.affine(first + s.u, s.previous_h, d.q);
    if (layer.projected) continue;
    gradients.affine(first, s.x.matrix(), d.p);
    if (dx.data != nullptr) {
      multiply_by_transposed(dx, d.p, packed(s.weights[0], dx.columns, layer.gate_units()),
                             number > 0 ? dx : Matrix());
    }
  }
}

}  // namespace neuma::nn
