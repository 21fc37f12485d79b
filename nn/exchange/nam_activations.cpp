// NAM's activations. Those that are no layer of ours are made of several.
#include <neuma/nn/exchange/nam_parts.h>
#include <neuma/nn/layers/activation.h>
#include <neuma/nn/layers/arithmetic.h>

#include <cmath>

namespace neuma::nn::nam {
namespace {

struct Knee {
  float place, slope;
};

/// x between the two knees, and a line of the knee's slope beyond each.
Value add_knees(Assembly& net, Value x, Knee low, Knee high) {
  if (low.place > high.place || low.slope < 0)
    fail("LeakyHardtanh is supported only with min_val up to max_val, and min_slope from 0");
  const Value above_low = net.add(LeakyRelu(low.slope), {net.rescale(x, 1, {-low.place})});
  const Value below_high =
      net.add(LeakyRelu(high.slope), {net.rescale(above_low, -1, {high.place - low.place})});
  return net.rescale(below_high, -1, {high.place});
}

}  // namespace

Value add_activation(Assembly& net, const Json& activation, Value x) {
  const Json spec =
      activation.type() == Json::Type::object ? activation : Json::object({{"type", activation}});
  const auto real = [&](std::string_view key, float usual) {
    const Json* value = given(spec, key);
    if (value != nullptr && std::abs(value->number()) > 1e30) fail(key, " is too large");
    return value != nullptr ? static_cast<float>(value->number()) : usual;
  };
  const std::string type = at_place("activation", [&] { return spec["type"].string(); });
  if (type == "Tanh") return net.add(Tanh(), {x});
  if (type == "ReLU") return net.add(Relu(), {x});
  if (type == "Sigmoid") return net.add(Sigmoid(), {x});
  if (type == "SiLU") return net.add(Silu(), {x});
  if (type == "PReLU" && !given(spec, "negative_slope") && given(spec, "negative_slopes")) {
    const std::vector<float> slopes = spec["negative_slopes"].floats();
    return net.add(Prelu(slopes.size()), {x}, {slopes});
  }
  if (type == "LeakyReLU" || type == "PReLU")
    return net.add(LeakyRelu(real("negative_slope", 0.01F)), {x});
  if (type == "Softsign") return net.add(Divide(), {x, net.rescale(net.add(Abs(), {x}), 1, {1})});
  if (type == "Hardtanh") return add_knees(net, x, {-1, 0}, {1, 0});
  if (type == "Hardswish")
    return net.add(Multiply(), {x, add_knees(net, net.rescale(x, 1 / 6.F, {0.5}), {0, 0}, {1, 0})});
  if (type == "LeakyHardtanh" || type == "LeakyHardTanh") {
    return add_knees(net, x, {real("min_val", -1), real("min_slope", 0.01F)},
                     {real("max_val", 1), real("max_slope", 0.01F)});
  }
  fail("the activation ", Json(type).dump(), " is not supported");
}

}  // namespace neuma::nn::nam
