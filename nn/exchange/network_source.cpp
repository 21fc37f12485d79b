// Prints a program: for each layer, its settings, the place of its output in the arena and the call
// of its static `run`. That is what nn::Program does at run time, decided once.
#include <neuma/base/error.h>
#include <neuma/nn/exchange/runtime.h>
#include <neuma/nn/exchange/source.h>
#include <neuma/nn/program.h>

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

namespace neuma::nn {
namespace {

/// A layer's fields as designated initialisers.
class Initialisers final : public Fields {
 public:
  std::vector<std::string> members;

  explicit Initialisers(AnyLayer layer) { layer->fields(*this); }
  void count(std::string_view name, std::size_t& value) override { add(name, cat(value)); }
  void real(std::string_view name, float& value) override { add(name, literal(value)); }
  void flag(std::string_view name, bool& value) override { add(name, value ? "true" : "false"); }
  void integer(std::string_view name, int& value) override { add(name, cat(value)); }
  void integers(std::string_view name, Integers& values) override { add(name, braced(values)); }
  std::size_t word(std::string_view name, std::size_t value,
                   std::span<const std::string_view> /*words*/) override {
    implied_word(name, value);
    return value;
  }
  void implied_word(std::string_view name, std::size_t value) override {
    add(name, cat("neuma::nn::Choice{", value, '}'));
  }

  static std::string braced(const auto& numbers) {
    std::vector<std::string> words;
    for (const auto number : numbers)
      words.push_back(std::cmp_equal(number, any_length) ? "neuma::nn::any_length" : cat(number));
    return cat('{', join(words, ", "), '}');
  }

 private:
  void add(std::string_view name, std::string_view value) {
    members.push_back(cat('.', name, " = ", value));
  }
};

std::string type_of(const AnyLayer& layer) {
  if (!layer.runs_in_firmware()) fail("it cannot run in firmware, since it has no static `run`");
  const Operation& own = *layer;
  const std::type_info* type = &typeid(own);
  visit_built_in(layer, [&]<class Kind>(const Kind&) { type = &typeid(Kind); });
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr), std::free);
  if (name == nullptr || std::string_view(name.get()).find('(') != std::string_view::npos)
    fail("its class must be in a header, outside any function or unnamed namespace");
  return cat("::", name.get());
}

/// Of sequences of up to `longest` steps.
Timing timing_of(const Operation& layer, std::size_t longest) {
  const auto least_time_past = [&](std::size_t outputs) {
    std::size_t low = 0, high = longest + 1;
    while (low < high) {
      const std::size_t middle = low + (high - low) / 2;
      layer.output_time(middle) > outputs ? high = middle : low = middle + 1;
    }
    return low;
  };
  Timing timing{.first = least_time_past(0)};
  timing.count = layer.output_time(timing.first);
  const std::size_t next = least_time_past(timing.count);
  if (next <= longest)
    timing = {timing.first, timing.count, next - timing.first,
              layer.output_time(next) - timing.count};
  if (timing(longest) != layer.output_time(longest)) timing.most = layer.output_time(longest);
  for (std::size_t time = 0; time <= longest; time += 1 + time / 1024) {
    if (timing(time) != layer.output_time(time))
      fail("its `output_time` is too irregular for firmware");
  }
  return timing;
}

class Printer {
 public:
  Printer(const Model& model, const Scaler& scaler, const SourceOptions& options,
          Constants& constants)
      : program_(model, {{.time = options.steps, .stream = options.stream, .firmware = true}}),
        draft_(program_.draft()),
        scaler_(scaler),
        stream_(options.stream),
        holds_input_(options.holds_input),
        steps_(draft_.purpose.time),
        arena_(program_.arena_size() + 1),
        constants_(constants) {
    program_.use_arena(arena_);
  }

  NetworkSource print() {
    std::string body, parameters, starts, pointers;
    for (Graph::Value v = 0; v < draft_.inputs; ++v) {
      body += input(v);
      parameters += cat(v > 0 ? ", " : "", "const float* x", v);
      starts += cat('x', v, ", ");
      pointers += cat('x', v, is_timed(v) ? cat(" + done * ", value(v).step_size()) : "", ", ");
      timed_ = timed_ || is_timed(v);
    }
    for (std::size_t n = 0; n < draft_.nodes.size(); ++n)
      body += at_place(place_of(n), [&] { return layer(n); });
    const std::size_t last = draft_.shapes.size() - 1, counters = stream_ ? draft_.nodes.size() : 0;

    std::string text = cat(
        "class Network {\n public:\n  static constexpr std::size_t input_steps = ",
        stream_ ? 1 : value(0).time, ", input_channels = ", value(0).step_size(),
        ", output_channels = ", value(last).step_size(), ";\n\n",
        holds_input_ ? cat("  /// Room for an input, which a run overwrites.\n",
                           "  float* input() { return ", place(value(0).data), "; }\n\n")
                     : "",
        stream_ ? stream_functions(parameters, starts, pointers) + " private:\n"
                : "  /// Takes a whole sample, step after step. The result is valid until the "
                  "next call.\n",
        "  std::span<const float> ", stream_ ? "run_block(" : "run(", parameters,
        timed_ || stream_
            ? cat(", std::size_t time = ", steps_, ") {\n    if (time > ", steps_, ") return {};\n")
            : ") {\n",
        "    using namespace neuma::nn;\n    const neuma::FlushDenormals flush;\n", body,
        "    return {v", last, ".data, v", last, ".size()};\n  }\n\n", stream_ ? "" : " private:\n",
        "  alignas(64) float arena_[", program_.arena_size(), "] = {};\n");
    if (stream_) text += cat("  std::uint64_t positions_[", counters, "] = {};\n");
    return {text + "};\n", round_up(4 * program_.arena_size() + 8 * counters, 64)};
  }

 private:
  const Values& value(Graph::Value v) const { return program_.value(v); }
  bool is_timed(Graph::Value v) const {
    return draft_.shapes[v].is_sequence() && (stream_ || draft_.shapes[v][0] == any_length);
  }
  std::string place(const float* buffer) const { return cat("arena_ + ", buffer - arena_.data()); }
  std::string place_of(std::size_t n) const {
    return draft_.model->graph().place_of(draft_.nodes[n].origin);
  }

  std::string stream_functions(std::string_view parameters, std::string_view starts,
                               std::string_view pointers) const {
    return cat(
        "  /// Takes one step. The output is empty between strides, and valid until the next "
        "call.\n",
        "  std::span<const float> step(", parameters, ") {\n", "    return run_block(", starts,
        "1);\n  }\n\n",
        "  /// Takes any number of steps, and returns the part of `y` that it filled: the steps "
        "that they\n",
        "  /// complete, or the newest vector. It must have room for them.\n",
        "  std::span<float> process(", parameters, ", std::size_t steps, float* y) {\n",
        "    std::size_t filled = 0;\n    for (std::size_t done = 0; done < steps; done += ",
        steps_, ") {\n", "      const std::size_t time = steps - done < ", steps_,
        " ? steps - done : ", steps_, ";\n",
        "      const std::span<const float> output = run_block(", pointers, "time);\n",
        draft_.shapes.back().is_sequence() ? "" : "      if (!output.empty()) filled = 0;\n",
        "      for (const float value : output) y[filled++] = value;\n    }\n    return {y, "
        "filled};\n  }\n\n",
        "  /// Starts a new sequence.\n  void reset() {\n    for (float& value : arena_) value = "
        "0;\n",
        "    for (std::uint64_t& steps : positions_) steps = 0;\n  }\n\n");
  }

  std::string define_value(Graph::Value v, std::string_view data, std::string_view time) {
    const std::string sizes = Initialisers::braced(draft_.shapes[v]);
    const auto [shape, is_new] = shapes_.try_emplace(sizes, cat("shape_", v));
    if (is_new)
      constants_.text += cat("inline constexpr neuma::nn::Shape ", shape->second, sizes, ";\n");
    return cat("    const Values v", v, '{', data, ", 1, ", time, ", ", value(v).channels,
               ", nullptr, ", value(v).spatial, ", &", shape->second, "};\n");
  }

  std::string input(Graph::Value v) {
    const std::string time = is_timed(v) ? "time" : cat(value(v).time);
    if (v > 0 || scaler_.empty()) return define_value(v, cat("const_cast<float*>(x", v, ')'), time);
    const std::string mean = constants_.add("input_mean", scaler_.mean);
    const std::string deviation = constants_.add("input_deviation", scaler_.deviation);
    return cat(define_value(0, place(value(0).data), time),
               "    standardize(v0.matrix(), row_major(x0, v0.rows(), v0.channels), ", mean, ", ",
               deviation, ");\n");
  }

  /// Defines a layer's weights, unless another has the same, and names their list.
  std::string weights(const Draft::Node& node, const std::string& layer) {
    std::vector<std::string> arrays;
    for (std::size_t p = 0; p < node.parameter_count; ++p) {
      const Parameter& parameter = draft_.model->graph().parameters()[node.first_parameter + p];
      std::string& array = arrays_[node.weights[p]];
      std::string name = parameter.name.substr(parameter.name.find('.'));
      for (char& c : name) c = std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
      const std::span memory(node.weights[p], parameter.stored_size());
      if (array.empty()) {
        array = parameter.kind == Parameter::Kind::int8
                    ? constants_.add_int8(layer + name, memory, parameter.shape[0])
                    : constants_.add(layer + name, memory);
      }
      arrays.push_back(array);
    }
    constants_.text +=
        cat("inline constexpr const float* ", layer, "[] = {", join(arrays, ", "), "};\n");
    return cat('{', layer, node.int8 ? ", true}" : "}");
  }

  /// The steps of a node's output, where `time` is those of its input.
  std::string steps_of(std::size_t n, const std::string& time) const {
    const Draft::Node& node = draft_.nodes[n];
    const Graph::Value y = draft_.inputs + n;
    if (!is_timed(y)) return stream_ ? cat(time, " > 0 ? 1U : 0U") : cat(value(y).time);
    const Timing t = timing_of(
        *node.layer, stream_ ? SIZE_MAX >> 28 : value(node.inputs[*node.time_input]).time);
    if (t == Timing()) return time;
    const std::string rule = cat("Timing{", t.first, ", ", t.count, ", ", t.stride, ", ", t.gain,
                                 t.most < UINT64_MAX ? cat(", ", t.most) : "", '}');
    return stream_ ? cat(rule, "(positions_[", n, "], ", time, ')')
                   : cat("static_cast<std::size_t>(", rule, '(', time, "))");
  }

  std::string layer(std::size_t n) {
    const Draft::Node& node = draft_.nodes[n];
    const Pass& planned = program_.calls()[n].pass;
    const std::string type = type_of(node.layer), name = cat("layer_", node.origin + 1);
    const Graph::Value y = draft_.inputs + n, time_input = node.inputs[node.time_input.value_or(0)];
    const std::string time = cat('v', time_input, ".time");

    std::string text = cat("\n    // ", printable(place_of(n)), '\n',
                           define_value(y, place(value(y).data), steps_of(n, time)),
                           stream_ ? cat("    if (", time, " > 0) {\n") : "    {\n");
    std::vector<std::string> inputs;
    for (const Graph::Value v : node.inputs) {
      inputs.push_back(cat('v', v));
      // The desktop throws here. To go on would reach past the end of a buffer.
      if (v != time_input && is_timed(v) == is_timed(time_input) && (stream_ || is_timed(v)))
        text += cat("      if (v", v, ".time != ", time, ") return {};\n");
    }
    text += cat("      const Values inputs[] = {", join(inputs, ", "), "};\n",
                "      const Pass pass{.inputs = inputs, .output = v", y);
    if (node.parameter_count > 0) text += ", .weights = " + weights(node, name);
    text += ", .saved = " + place(planned.saved);
    if (stream_)
      text += cat(", .state = ", place(planned.state), ", .position = positions_[", n, ']');

    const std::vector<std::string> members = Initialisers(node.layer).members;
    if (!members.empty()) {
      constants_.text += cat("inline constexpr ", type, "::Settings ", name, "_settings{",
                             join(members, ", "), "};\n");
    }
    return cat(text, "};\n      ", type, "::run(pass",
               members.empty() ? "" : cat(", ", name, "_settings"), ");\n",
               stream_ ? cat("      positions_[", n, "] += ", time, ";\n") : "", "    }\n");
  }

  Program program_;
  const Draft& draft_;
  const Scaler& scaler_;
  bool stream_, holds_input_, timed_ = false;
  std::size_t steps_;
  Floats arena_;
  Constants& constants_;
  std::map<const float*, std::string> arrays_;  // The names of what is defined so far.
  std::map<std::string, std::string> shapes_;
};

}  // namespace

NetworkSource network_source(const Model& model, const SourceOptions& options,
                             Constants& constants) {
  Model floats = model;
  floats.widen();
  // A program plans room for an input that it has to scale.
  if (options.holds_input) {
    const std::vector<float> ones(model.input_shape().back(), 1);
    floats.scaler = {ones, ones};
  }
  return Printer(floats, model.scaler, options, constants).print();
}

}  // namespace neuma::nn
