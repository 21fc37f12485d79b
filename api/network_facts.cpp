#include <neuma/api/network_facts.h>
#include <neuma/base/text.h>
#include <neuma/nn/cost.h>
#include <neuma/nn/named_session.h>

namespace neuma::api {
namespace {

/// "26.5 k", for a unit to follow.
std::string with_prefix(double number) {
  constexpr std::string_view prefixes[] = {"n", "µ", "m", "", "k", "M", "G", "T"};
  std::size_t place = 3;
  for (; number >= 999.5 && place < 7; ++place) number /= 1000;
  for (; number > 0 && number < 1 && place > 0; --place) number *= 1000;
  return cat(fixed(number, number >= 99.95 || place == 3 ? 0
                           : number >= 9.995             ? 1
                                                         : 2),
             ' ', prefixes[place]);
}

std::string ports_text(const nn::Ports& ports) {
  std::string text;
  for (const nn::Port& port : ports.inputs)
    text += cat("input    ", printable(port.name), ' ', port.shape.text(), '\n');
  for (const nn::Port& port : ports.outputs) {
    text += cat("output   ", printable(port.name), ' ', port.shape.text(),
                port.tied ? ", the next " + printable(ports.inputs[*port.tied].name) : "", '\n');
  }
  return text;
}

}  // namespace

std::string add_network_facts(Json& facts, const nn::Model& network, const Json& info,
                              bool is_timed) {
  const nn::Cost cost = nn::cost_of(network);
  const std::string each = cost.streams     ? " a step"
                           : cost.steps > 0 ? cat(" for ", cost.steps, " steps")
                                            : " a run";
  facts.set("layers", network.graph().nodes().size());
  facts.set("weights", network.parameter_count());
  facts.set("flops", cost.flops);
  facts.set("streams", cost.streams);
  facts.set("memory", cost.weight_bytes + cost.working_bytes);
  facts.set("working_memory", cost.working_bytes);
  facts.set("latency", cost.streams ? Json(cost.latency) : Json());
  std::string text = cat(
      info.find("ports") != nullptr ? ports_text(nn::Ports(network, info)) : "", "size     ",
      counted(network.graph().nodes().size(), "layer"), ", ",
      counted(network.parameter_count(), "weight"), "\nwork     ", with_prefix(cost.flops), "FLOPs",
      each, "\nmemory   ", with_prefix(static_cast<double>(cost.weight_bytes)), "B of weights, ",
      with_prefix(static_cast<double>(cost.working_bytes)), "B to work in\nlatency  ",
      cost.streams ? counted(cost.latency, "step") : "one whole input", '\n');
  if (!is_timed) return text;
  const double seconds = nn::seconds_to_run(network);
  facts.set("seconds", seconds);
  return cat(text, "time     ", with_prefix(seconds), 's', each, '\n');
}

}  // namespace neuma::api
