// Plans a program's memory. With N layers, layer n runs forward at moment n, the loss is taken at
// moment N, and layer n runs backward at moment 2N - n.
#include <neuma/base/error.h>
#include <neuma/nn/program.h>

#include <algorithm>

namespace neuma::nn {
namespace {

constexpr std::size_t none = SIZE_MAX;
constexpr std::size_t largest_arena = std::size_t{1} << (sizeof(std::size_t) > 4 ? 32 : 28);

/// How many inputs of layers each value feeds.
std::vector<std::size_t> count_uses(const Graph& graph) {
  std::vector<std::size_t> uses(graph.value_count());
  for (const Graph::Node& node : graph.nodes()) {
    for (const Graph::Value input : node.inputs) ++uses[input];
  }
  return uses;
}

}  // namespace

Program::Program(const Model& model, const Options& options) : model_(&model), options_(options) {
  const Graph& graph = model.graph();
  check_size("the batch size", options.batch);
  check_size("the number of steps", options.time);
  if (options.mode == Mode::training && graph.is_int8()) fail("8-bit weights cannot be trained");
  options_.scale = options.scale && !model.scaler.empty();
  model.scaler.check(model.input_shape().back());
  values_.resize(graph.value_count());
  gradients_.resize(graph.value_count());
  positions_.resize(graph.value_count());
  calls_.resize(graph.nodes().size());

  for (Graph::Value v = 0; v < graph.input_count(); ++v) {
    const Shape& shape = graph.shape(v);
    const bool one_step = shape.rank() == 1 || options.mode == Mode::stream;
    values_[v] = {nullptr, options.batch,
                  one_step                 ? 1
                  : shape[0] == any_length ? options.time
                                           : shape[0],
                  shape.back()};
  }
  plan_forward();
  if (options.mode == Mode::training) plan_backward();
  arena_size_ = plan_.place();
  if (arena_size_ > largest_arena) {
    fail("a batch of ", options.batch, " would need ", arena_size_ >> 18,
         " MiB of working memory; the limit is ", largest_arena >> 18);
  }
}

void Program::plan_forward() {
  const Graph& graph = model_->graph();
  const bool training = options_.mode == Mode::training;
  const std::size_t end = 2 * calls_.size();
  const std::vector<std::size_t> uses = count_uses(graph);
  std::vector<std::size_t> buffers(graph.value_count(), none);
  const auto bind = [&](float*& pointer, std::size_t buffer) {
    bindings_.push_back({&pointer, buffer});
    return buffer;
  };
  const auto floats_in = [](const Values& v) {
    return Shape{v.batch, v.time, v.channels}.elements();
  };
  if (options_.scale)
    buffers[0] = bind(values_[0].data, plan_.request(floats_in(values_[0]), 0, 0));

  for (std::size_t n = 0; n < calls_.size(); ++n) {
    const Graph::Node& node = graph.nodes()[n];
    const Graph::Value output = graph.input_count() + n;
    Call& call = calls_[n];
    call.layer = &*node.layer;
    if (options_.mode == Mode::stream && !call.layer->is_causal()) {
      fail(graph.place_of(n), " looks at later steps, so it cannot run in a stream");
    }
    for (std::size_t p = 0; p < node.parameter_count; ++p) {
      call.weights.push_back(model_->weights().data() + graph.offset(node.first_parameter + p));
    }
    call.inputs.resize(node.inputs.size());
    call.lengths.resize(graph.shape(output).rank() == 2 ? options_.batch : 0);
    call.pass = {
        .inputs = call.inputs, .weights = {call.weights.data(), node.int8}, .training = training};
    values_[output].channels = graph.shape(output).back();
    set_sizes(n);
    if (options_.mode == Mode::stream) call.pass.output.time = values_[output].time = 1;

    const std::size_t last = training ? end - n : n;
    for (const Graph::Value input : node.inputs) {
      if (buffers[input] != none) plan_.extend(buffers[input], last);
    }
    // In training, the layer before must be one whose backward pass does without its own output.
    const Graph::Value first = node.inputs[0];
    const bool from_layer = first >= graph.input_count();
    const bool may_overwrite =
        from_layer && uses[first] == 1 &&
        !(training && calls_[first - graph.input_count()].layer->backward_reads_output());
    const bool in_place = may_overwrite && call.layer->works_in_place(training);
    buffers[output] =
        bind(values_[output].data,
             in_place ? buffers[first] : plan_.request(floats_in(values_[output]), n, last));

    const Needs needs = call.layer->needs(call.pass);
    bind(call.pass.saved, plan_.request(needs.saved, n, last));
    if (training) bind(call.scratch, plan_.request(needs.scratch, last, last));
    if (options_.mode == Mode::stream) bind(call.pass.state, plan_.request(needs.state, 0, end));
  }
  // The output, and the logits before it, stay readable to the end.
  plan_.extend(buffers.back(), end);
  if (const std::size_t logits = buffers[graph.nodes().back().inputs[0]];
      training && logits != none)
    plan_.extend(logits, end);
}

void Program::plan_backward() {
  const Graph& graph = model_->graph();
  const std::size_t count = calls_.size();
  const std::size_t inputs = graph.input_count();

  // A value needs a gradient if weights come before it and the output after it.
  std::vector<bool> after_weights(graph.value_count());
  for (std::size_t n = 0; n < count; ++n) {
    const Graph::Node& node = graph.nodes()[n];
    after_weights[inputs + n] =
        node.parameter_count > 0 || std::any_of(node.inputs.begin(), node.inputs.end(),
                                                [&](Graph::Value v) { return after_weights[v]; });
  }
  if (!after_weights.back()) fail("the model has no weights to train");

  std::vector<std::size_t> buffers(graph.value_count(), none);
  buffers.back() = plan_.request(output().size(), count, count + 1);
  bindings_.push_back({&gradients_.back(), buffers.back()});
  for (std::size_t n = count; n-- > 0;) {
    Call& call = calls_[n];
    const std::size_t now = 2 * count - n;
    call.has_backward = buffers[inputs + n] != none;
    if (!call.has_backward) continue;
    plan_.extend(buffers[inputs + n], now);
    call.input_gradients.resize(call.inputs.size());
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const Graph::Value v = graph.nodes()[n].inputs[i];
      if (!after_weights[v]) continue;
      // The last layer's input gradient may come straight from the loss, at moment N.
      const bool in_place = i == 0 && call.layer->works_in_place(true);
      const std::size_t buffer =
          in_place ? buffers[inputs + n]
                   : plan_.request(values_[v].size(), n + 1 == count ? count : now, now);
      bindings_.push_back({&call.input_gradients[i].data, buffer});
      if (buffers[v] == none) bindings_.push_back({&gradients_[v], buffers[v] = buffer});
    }
  }
}

}  // namespace neuma::nn
