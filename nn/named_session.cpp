#include <neuma/base/error.h>
#include <neuma/nn/finite.h>
#include <neuma/nn/named_session.h>

namespace neuma::nn {
namespace {

std::size_t port_number(std::span<const Port> ports, std::string_view name, std::string_view kind) {
  for (const Port& port : ports) {
    if (port.name == name) return &port - ports.data();
  }
  std::vector<std::string> names;
  for (const Port& port : ports) names.push_back(printable(port.name));
  fail("the model has no ", kind, " \"", printable(name), "\"; it has ",
       names.empty() ? "none" : join(names, ", "));
}

std::vector<Port> ports_from(const Json& list) {
  std::vector<Port> ports;
  for (const Json& entry : list.items()) {
    std::vector<std::size_t> sizes;
    for (const Json& size : entry["shape"].items()) sizes.push_back(size.count(1 << 28));
    ports.push_back({entry["name"].string(), Shape(sizes), entry["type"].string()});
  }
  return ports;
}

}  // namespace

Ports::Ports(const Model& model, const Json& info, std::size_t steps) {
  const Graph& graph = model.graph();
  const Json* stated = info.find("ports");
  if (stated == nullptr) {
    const auto with_steps = [](const Shape& shape, std::size_t count) {
      return shape[0] == any_length ? shape.with(0, count) : shape;
    };
    for (Graph::Value v = 0; v < graph.input_count(); ++v)
      inputs.push_back(
          {cat("input", graph.input_count() > 1 ? cat(v) : ""), with_steps(graph.shape(v), steps)});
    outputs.push_back({"output", with_steps(model.output_shape(), graph.output_time(steps))});
    return;
  }
  inputs = ports_from((*stated)["inputs"]);
  outputs = ports_from((*stated)["outputs"]);
  bool fits = inputs.size() == graph.input_count() || inputs.empty();
  for (Graph::Value v = 0; fits && v < inputs.size(); ++v)
    fits = Shape{inputs[v].shape.elements()} == graph.shape(v);
  std::size_t left = model.output_shape().elements();
  for (const Port& port : outputs) {
    fits = fits && port.shape.elements() <= left;
    left -= port.shape.elements();
  }
  if (!fits) fail("the model's inputs and outputs do not fit its network");
  if (const Json* ties = stated->find("ties")) {
    for (const Json::Member& each : ties->members()) tie(each.key, each.value.string());
  }
}

std::size_t Ports::input(std::string_view name) const { return port_number(inputs, name, "input"); }
std::size_t Ports::output(std::string_view name) const {
  return port_number(outputs, name, "output");
}

void Ports::tie(std::string_view from, std::string_view to) {
  Port& source = outputs[output(from)];
  const std::size_t target = input(to);
  if (source.shape.elements() != inputs[target].shape.elements()) {
    fail("output ", printable(from), ' ', source.shape.text(), " cannot become input ",
         printable(to), ' ', inputs[target].shape.text());
  }
  for (Port& other : outputs) {
    if (other.tied == target) other.tied.reset();
  }
  source.tied = target;
}

void tie_state(Model& model, std::string_view output, std::string_view input) {
  Ports(model, model.info).tie(output, input);
  Json ports = model.info["ports"];
  Json ties = ports.find("ties") != nullptr ? ports["ties"] : Json::object();
  ties.set(output, input);
  ports.set("ties", ties);
  model.info.set("ports", ports);
}

NamedSession::NamedSession(const Model& model, Ports ports, std::size_t steps)
    : ports_(std::move(ports)), program_(model, {{1, steps}}) {
  program_.use_arena({});
  std::size_t size = 0;
  for (Graph::Value v = 0; v < model.graph().input_count(); ++v)
    size += round_up(program_.value(v).size());
  memory_.assign(size, 0);
  float* next = memory_.data();
  for (Graph::Value v = 0; v < model.graph().input_count(); ++v) {
    const Values& x = program_.value(v);
    inputs_.emplace_back(next, 1, x.time, x.step_size());
    if (v < inputs().size()) ports_.inputs[v].values = {next, x.size()};
    next += round_up(x.size());
  }
  next = program_.output().data;
  for (Port& port : ports_.outputs) {
    port.values = {next, port.shape.elements()};
    next += port.values.size();
  }
}

void NamedSession::run() {
  program_.run(inputs_);
  for (const Port& port : outputs()) {
    if (!port.tied) continue;
    if (!all_finite(port.values)) {
      reset();
      fail("the state ", printable(port.name), " is no longer finite, and starts anew");
    }
    copy(inputs()[*port.tied].values.data(), port.values.data(), port.values.size());
  }
}

void NamedSession::reset() {
  for (const Port& port : outputs()) {
    if (port.tied) clear(inputs()[*port.tied].values.data(), port.values.size());
  }
}

}  // namespace neuma::nn
