#include <neuma/base/error.h>
#include <neuma/nn/layers/recurrent.h>
#include <neuma/nn/layers/recurrent_forward.h>

namespace neuma::nn {
namespace {

/// The gradient of h U + c at every step. Only in a GRU does it differ from that of x W + b.
Matrix recurrent_gradient(const Sweep& s) { return s.layer.cell == Cell::gru ? s.notes : s.gates; }

/// Backpropagation through time. The sweep's `h` and `c` now hold the gradients of the state.
void sweep_backward(const Sweep& s, const Values& dy, ConstMatrix u_transposed, std::size_t begin,
                    std::size_t end) {
  const auto cell = kernels<CellKernels>().backward[static_cast<int>(s.layer.cell)];
  const std::size_t units = s.layer.units;
  const std::size_t count = end - begin;
  const Matrix dq = recurrent_gradient(s);
  const Matrix dh = s.h.some_rows(begin, count);
  const auto forget = [&](std::size_t b) {
    clear(s.h.row(b), units);
    clear(s.c.row(b), units);
  };
  for (std::size_t b = begin; b < end; ++b) forget(b);

  for (std::size_t n = s.x.time; n-- > 0;) {
    const std::size_t t = s.time_of(n);
    for (std::size_t b = begin; b < end; ++b) {
      const std::size_t length = s.x.length(b);
      if (t >= length) {
        clear(s.gates.row(b * s.x.time + t), dq.columns);
        clear(dq.row(b * s.x.time + t), dq.columns);
        continue;
      }
      const std::size_t steps_read = s.reversed ? length - t : t + 1;
      if (s.layer.truncate > 0 && steps_read % s.layer.truncate == 0) forget(b);
      if (s.layer.output == Steps::all || steps_read == length) {
        add(s.h.row(b), s.h.row(b), dy.at(b, s.layer.output == Steps::all ? t : 0) + s.column,
            units);
      }
      cell(s.step(b, t));
    }
    if (n == 0) break;

    // dh += mask (dq U^T)
    const ConstMatrix dq_now =
        row_major(dq.row(begin * s.x.time + t), count, dq.columns, s.x.time * dq.row_step);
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

std::string_view Recurrent::kind() const {
  constexpr std::string_view names[] = {"elman", "lstm", "gru"};
  return names[static_cast<int>(recurrence_.cell)];
}

void Recurrent::fields(Fields& fields) {
  fields.count("units", recurrence_.units);
  fields.choice("direction", recurrence_.direction, {"forward", "reverse", "both"});
  fields.choice("output", recurrence_.output, {"all", "last"});
  fields.real("dropout", recurrence_.dropout);
  fields.count("truncate", recurrence_.truncate);
  fields.flag("projected", recurrence_.projected);
}

Shape Recurrent::build(std::span<const Shape> inputs, std::vector<Parameter>& parameters) const {
  const Recurrence& layer = recurrence_;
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
  const std::size_t channels = layer.directions() * layer.units;
  return layer.output == Steps::all ? input.with_back(channels) : Shape{channels};
}

Needs Recurrent::needs(const Pass& pass) const {
  const Recurrence& layer = recurrence_;
  return {.saved = layer.directions() * Sweep(pass, layer, 0).size,
          .scratch = packed_size(layer.gate_units(), layer.units),
          .state = 2 * round_up(layer.units)};
}

void Recurrent::forward(const Pass& pass) const { recurrent_forward(pass, recurrence_); }

void Recurrent::backward(const Pass& pass, Backward& gradients) const {
  const Recurrence& layer = recurrence_;
  const Matrix dx = gradients.input().matrix();
  for (std::size_t number = 0; number < layer.directions(); ++number) {
    const Sweep s(pass, layer, number);
    const Matrix u_transposed =
        pack_transposed(gradients.scratch, packed(s.weights[s.u], layer.units, layer.gate_units()));
    for_sequence_blocks(s, [&](std::size_t begin, std::size_t end) {
      sweep_backward(s, gradients.output, u_transposed, begin, end);
    });

    // The weights' gradients are sums over all steps, so each is one product.
    const std::size_t first = 4 * number;
    gradients.product(first + s.u, s.seen, recurrent_gradient(s));
    add_column_sums(gradients.gradient(first + s.u + 1), recurrent_gradient(s));
    if (layer.projected) {
      if (dx.data != nullptr) copy_rows(dx, s.gates);
      continue;
    }
    gradients.product(first, s.x.matrix(), s.gates);
    add_column_sums(gradients.gradient(first + 1), s.gates);
    if (dx.data != nullptr) {
      multiply_by_transposed(dx, s.gates, packed(s.weights[0], dx.columns, layer.gate_units()),
                             number > 0 ? dx : Matrix());
    }
  }
}

}  // namespace neuma::nn
