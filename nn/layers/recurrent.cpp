#include <neuma/base/error.h>
#include <neuma/nn/layers/recurrent.h>
#include <neuma/nn/layers/recurrent_forward.h>

namespace neuma::nn {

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

[[gnu::cold]] Shape Recurrent::build(std::span<const Shape> inputs,
                                     std::vector<Parameter>& parameters) const {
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

}  // namespace neuma::nn
