// Prints a program: for each layer, the place of its output in the arena and the call of its
// forward function. That is what nn::Program does at run time, decided once.
#include <neuma/base/error.h>
#include <neuma/nn/description.h>
#include <neuma/nn/program.h>
#include <neuma/tasks/embed/source.h>

namespace neuma::embed {
namespace {

using nn::Graph;

struct LayerCall {
  std::string_view kinds;   // Between spaces.
  std::string_view call;    // `pass` and `window` are in scope; $name is a setting.
  std::string_view window;  // For a layer that slides one along time.
};

constexpr LayerCall layer_calls[] = {
    {" dense ", "dense_forward(pass)"},
    {" sigmoid tanh relu gelu ",
     "activate(Function::$kind, pass.output.data, pass.input().data, pass.output.size())"},
    {" softmax ", "softmax(pass.output.matrix(), pass.input().matrix())"},
    {" dropout ", "copy(pass.output.data, pass.input().data, pass.output.size())"},
    {" batchnorm ", "batch_norm_forward(pass, $epsilon)"},
    {" layernorm ", "layer_norm_forward(pass, $epsilon)"},
    {" elman lstm gru ",
     "recurrent_forward(pass, {{.direction = Direction::$direction, .output = Steps::$output, "
     ".projected = $projected}, Cell::$kind, $units})"},
    {" conv ", "convolution_forward(pass, window)",
     "{$width, $stride, $dilation, Padding::$padding}"},
    {" maxpool ", "pool_forward(pass, Pooling::max, window)", "{$width, $stride}"},
    {" avgpool ", "pool_forward(pass, Pooling::average, window)", "{$width, $stride}"},
    {" globalmax ", "global_pool_forward(pass, Pooling::max)"},
    {" globalavg ", "global_pool_forward(pass, Pooling::average)"},
    {" embedding ", "embedding_forward(pass, $symbols)"},
    {" projected_embedding ", "projected_embedding_forward(pass, $symbols, $width)"},
    {" flatten unflatten ", "flatten_forward(pass)"},
    {" scatter ", "scatter_forward(pass)"},
    {" last_step ", "last_step_forward(pass)"},
    {" concatenate ", "concatenate_forward(pass)"},
    {" add ", "add_forward(pass)"}};

const LayerCall& call_for(const Graph& graph, std::size_t node) {
  for (const LayerCall& each : layer_calls) {
    if (each.kinds.find(cat(' ', graph.nodes()[node].layer->kind(), ' ')) != std::string::npos)
      return each;
  }
  fail(graph.place_of(node), " cannot run in firmware");
}

std::string setting_text(const Json& layer, std::string_view name) {
  const Json& value = name == "kind" ? layer[name] : layer["settings"][name];
  if (value.type() == Json::Type::string) return value.string();
  if (value.type() == Json::Type::boolean) return value.dump();
  if (name == "epsilon") return literal(static_cast<float>(value.number()));
  if (name == "stride" && value.count() == 0) return setting_text(layer, "width");  // A pool's.
  return cat(value.count());
}

std::string with_settings(std::string_view pattern, const Json& layer) {
  std::string text;
  for (std::size_t at = 0; (at = pattern.find('$')) != std::string_view::npos;) {
    const std::size_t end = pattern.find_first_of(",})", at);
    text += cat(pattern.substr(0, at), setting_text(layer, pattern.substr(at + 1, end - at - 1)));
    pattern.remove_prefix(end);
  }
  return cat(text, pattern);
}

class Printer {
 public:
  Printer(const nn::Model& model, bool stream, std::size_t steps, Constants& constants)
      : model_(model),
        graph_(model.graph()),
        layers_(describe(graph_)["layers"]),
        stream_(stream),
        steps_(steps),
        program_(model,
                 {.time = steps,
                  .mode = stream ? nn::Program::Mode::stream : nn::Program::Mode::inference}),
        arena_(program_.arena_size() + 1),
        constants_(constants) {
    program_.use_arena(arena_);
  }

  NetworkSource print() {
    std::string body;
    for (Graph::Value v = 0; v < graph_.input_count(); ++v) body += input(v);
    for (std::size_t n = 0; n < graph_.nodes().size(); ++n) body += layer(n);
    const std::size_t last = graph_.value_count() - 1;
    body += cat("    return {v", last, ".data, v", last, ".size()};\n  }\n");

    std::string text =
        cat("class Network {\n public:\n", sizes(), signature(), "    using namespace neuma::nn;\n",
            "    const neuma::FlushDenormals flush;\n", body);
    if (stream_) {
      text += cat("\n  /// Starts a new sequence.\n  void reset() {\n",
                  "    for (float& value : arena_) value = 0;\n",
                  positions_ > 0 ? "    for (std::uint64_t& steps : positions_) steps = 0;\n" : "",
                  "  }\n");
    }
    text += cat("\n private:\n  alignas(64) float arena_[", program_.arena_size(), "] = {};\n");
    if (positions_ > 0) text += cat("  std::uint64_t positions_[", positions_, "] = {};\n");
    return {text + "};\n", nn::round_up(4 * program_.arena_size() + 8 * positions_, 64)};
  }

 private:
  bool takes_time(Graph::Value v) const { return !stream_ && graph_.shape(v)[0] == nn::any_length; }
  std::string place(const float* buffer) const { return cat("arena_ + ", buffer - arena_.data()); }

  std::string sizes() const {
    return cat("  static constexpr std::size_t input_steps = ", program_.value(0).time,
               ", input_channels = ", program_.value(0).channels,
               ", output_channels = ", program_.output().channels, ";\n\n");
  }

  std::string signature() const {
    std::vector<std::string> parameters;
    bool timed = false;
    for (Graph::Value v = 0; v < graph_.input_count(); ++v) {
      parameters.push_back(cat("const float* x", v));
      timed = timed || takes_time(v);
    }
    if (timed) parameters.push_back(cat("std::size_t time = ", steps_));
    return cat(stream_ ? "  /// Takes one step. The output is empty between strides."
                       : "  /// Takes a whole sample, step after step.",
               " The result is valid until the next call.\n  std::span<const float> ",
               stream_ ? "step(" : "run(", join(parameters, ", "), ") {\n",
               timed ? cat("    if (time > ", steps_, ") return {};\n") : "");
  }

  std::string input(Graph::Value v) {
    const nn::Values& x = program_.value(v);
    const std::string sizes = cat(", 1, ", takes_time(v) ? "time" : cat(x.time), ", ", x.channels);
    if (v > 0 || model_.scaler.empty())
      return cat("    const Values v", v, "{const_cast<float*>(x", v, ')', sizes, "};\n");
    const std::string mean = constants_.add("input_mean", model_.scaler.mean);
    const std::string deviation = constants_.add("input_deviation", model_.scaler.deviation);
    return cat("    const Values v0{", place(x.data), sizes, "};\n",
               "    standardize(v0.matrix(), row_major(x0, v0.time, v0.channels), ", mean, ", ",
               deviation, ");\n");
  }

  /// Defines a layer's weights, unless it shares another's, and names their list.
  std::string weights(std::size_t n) {
    const Graph::Node& node = graph_.nodes()[n];
    const std::string list = cat("layer_", node.owner + 1);
    std::vector<std::string> arrays;
    for (std::size_t p = 0; node.owner == n && p < node.parameter_count; ++p) {
      const nn::Parameter& parameter = graph_.parameters()[node.first_parameter + p];
      const std::vector<std::string> words = split(parameter.name, '.');
      const std::string name = cat(list, '_', join(std::span(words).subspan(1), "_"));
      const std::span<const float> memory = model_.weights().subspan(
          graph_.offset(node.first_parameter + p), parameter.stored_size());
      arrays.push_back(parameter.kind == nn::Parameter::Kind::int8
                           ? constants_.add_int8(name, memory, parameter.shape[0])
                           : constants_.add(name, memory));
    }
    if (!arrays.empty()) {
      constants_.text +=
          cat("inline constexpr const float* ", list, "[] = {", join(arrays, ", "), "};\n");
    }
    return cat('{', list, node.int8 ? ", true}" : "}");
  }

  std::string layer(std::size_t n) {
    const Graph::Node& node = graph_.nodes()[n];
    const LayerCall& known = call_for(graph_, n);
    const Json& description = layers_.items()[n];
    const nn::Pass& planned = program_.calls()[n].pass;
    const nn::Needs needs = node.layer->needs(planned);
    const Graph::Value y = graph_.input_count() + n;
    const std::string steps_in = cat('v', node.inputs[0], ".time");
    const std::string window = cat("window_", n + 1);
    const bool has_state = stream_ && needs.state > 0;
    const std::string position = has_state ? cat("positions_[", positions_++, ']') : "";

    std::string text = cat("\n    // ", graph_.place_of(n), '\n');
    std::string steps_out = stream_ || graph_.shape(y).rank() == 2 ? steps_in : "1";
    if (!known.window.empty()) {
      text += cat("    constexpr Window ", window, with_settings(known.window, description), ";\n");
      steps_out = stream_ ? cat("neuma::embed::completes(", window, ", ", position, ") ? ",
                                steps_in, " : 0")
                          : cat(window, ".output_time(", steps_in, ')');
    } else if (const std::size_t factor = node.layer->output_time(1); factor > 1) {
      steps_out += cat(" * ", factor);
    }
    text += cat("    const Values v", y, '{', place(program_.value(y).data), ", 1, ", steps_out,
                ", ", program_.value(y).channels, "};\n");

    std::vector<std::string> inputs;
    for (const Graph::Value v : node.inputs) inputs.push_back(cat('v', v));
    text += stream_ ? cat("    if (", steps_in, " > 0) {\n") : "    {\n";
    // The desktop throws here. To go on would reach past the end of a buffer.
    for (const std::string& other : inputs) {
      if (other != inputs[0])
        text += cat("      if (", other, ".time != ", steps_in, ") return {};\n");
    }
    text += cat("      const Values inputs[] = {", join(inputs, ", "), "};\n",
                "      const Pass pass{.inputs = inputs, .output = v", y);
    if (node.parameter_count > 0) text += ", .weights = " + weights(n);
    if (needs.saved > 0) text += ", .saved = " + place(planned.saved);
    if (has_state)
      text += cat(", .state = ", place(planned.state), ", .position = ", position, "++");
    std::string call = with_settings(known.call, description);
    if (!known.window.empty()) call.replace(call.find("window"), 6, window);
    return cat(text, "};\n      ", call, ";\n    }\n");
  }

  const nn::Model& model_;
  const Graph& graph_;
  Json layers_;
  bool stream_;
  std::size_t steps_;
  nn::Program program_;
  Floats arena_;
  Constants& constants_;
  std::size_t positions_ = 0;  // The layers so far that count their steps.
};

}  // namespace

NetworkSource network_source(const nn::Model& model, bool stream, std::size_t steps,
                             Constants& constants) {
  return Printer(model, stream, steps, constants).print();
}

}  // namespace neuma::embed
