// Plans a program's memory. With N layers, layer n runs forward at moment n, the loss is taken at
// moment N, and layer n runs backward at moment 2N - n. A stream's state comes first in the arena.
#include <neuma/base/error.h>
#include <neuma/nn/layers/activation.h>
#include <neuma/nn/program.h>

#include <algorithm>

namespace neuma::nn {
namespace {

constexpr std::size_t none = SIZE_MAX;
constexpr std::size_t largest_arena = std::size_t{1} << (sizeof(std::size_t) > 4 ? 32 : 28);

/// The nodes that run: all, or those up to the logits.
std::size_t nodes_before(const Loss* loss, const Graph& graph) {
  const Graph::Node& last = graph.nodes().back();
  const Activation* activation = last.layer.as<Activation>();
  const bool softmax = last.layer.is<Softmax>();
  const bool sigmoid = activation != nullptr && activation->settings.function == Function::sigmoid;
  if (loss == nullptr || loss->link() == Loss::Link::none || (!softmax && !sigmoid))
    return graph.nodes().size();
  if (softmax != (loss->link() == Loss::Link::softmax) ||
      (softmax && loss->targets_per_row(graph.shape(last.inputs[0]).back()) > 1))
    fail("a model that ends in ", last.layer->kind(), " cannot train with ", loss->kind());
  if (last.inputs[0] < graph.input_count()) fail("the model has no weights to train");
  return last.inputs[0] - graph.input_count() + 1;
}

std::size_t floats_in(const Values& v) { return Shape{v.batch, v.time, v.step_size()}.elements(); }

}  // namespace

Program::Program(const Model& model, const Options& options)
    : options_(options), draft_(model, nodes_before(options.loss, model.graph()), options.purpose) {
  const Graph& graph = model.graph();
  const Purpose& purpose = options.purpose;
  check_size("the batch size", purpose.batch);
  check_size("the number of steps", purpose.time);
  if (purpose.training && graph.is_int8()) fail("8-bit weights cannot be trained");
  if (const auto node = purpose.stream ? graph.first_look_ahead() : std::nullopt)
    fail(graph.place_of(*node), " looks at later steps, so it cannot run in a stream");
  options_.scale = options.scale && !model.scaler.empty();
  model.scaler.check(model.input_shape().back());
  weights_ = model.weights().data();
  has_halves_ = graph.has_halves();
  if (model.rewrites) options.rewrites(draft_);

  for (const Shape& shape : draft_.shapes) {
    const bool planned = purpose.stream || shape[0] == any_length;
    const std::size_t time = !shape.is_sequence() ? 1 : planned ? purpose.time : shape[0];
    values_.push_back({nullptr, purpose.batch, time, shape.back(), nullptr,
                       shape.step_size() / shape.back(), &shape});
  }
  gradients_.resize(values_.size());
  positions_.resize(values_.size());
  calls_.resize(draft_.nodes.size());
  if (!plan_forward()) {
    options_.purpose.time = 1;
    *this = Program(model, options_);
    return;
  }
  if (options.loss != nullptr) plan_backward();
  arena_size_ = state_size_ + plan_.place();
  if (arena_size_ > largest_arena) {
    fail("a batch of ", purpose.batch, " would need ", arena_size_ >> 18,
         " MiB of working memory; the limit is ", largest_arena >> 18);
  }
}

std::size_t Program::bind(float*& pointer, std::size_t buffer) {
  bindings_.push_back({&pointer, buffer, false});
  return buffer;
}

void Program::bind_state(float*& pointer, std::size_t floats) {
  if (!options_.purpose.stream) return;
  bindings_.push_back({&pointer, state_size_, true});
  state_size_ += round_up(floats);
}

/// False if a layer of a stream takes no blocks.
bool Program::plan_forward() {
  const Purpose& purpose = options_.purpose;
  const bool training = purpose.training;
  const std::size_t end = 2 * calls_.size();
  const std::vector<std::size_t> uses = draft_.count_uses();
  std::vector<std::size_t> buffers(values_.size(), none);
  if (options_.scale)
    buffers[0] = bind(values_[0].data, plan_.request(floats_in(values_[0]), 0, 0));

  for (std::size_t n = 0; n < calls_.size(); ++n) {
    const Draft::Node& node = draft_.nodes[n];
    const Operation& layer = *node.layer;
    Values& y = values_[draft_.inputs + n];
    Call& call = calls_[n];
    call.inputs.resize(node.inputs.size());
    call.lengths.resize(node.time_input ? purpose.batch : 0);
    call.pass = {.inputs = call.inputs,
                 .weights = {node.weights.data(), node.int8, node.half},
                 .training = training};
    set_sizes(n);
    // In any block, no step completes more outputs than a sequence's first, or one.
    if (purpose.stream && node.time_input) {
      call.pass.output.time = y.time =
          call.inputs[*node.time_input].time * std::max<std::size_t>(layer.output_time(1), 1);
    }

    const std::size_t last = training ? end - n : n;
    for (const Graph::Value input : node.inputs) {
      if (buffers[input] != none) plan_.extend(buffers[input], last);
    }
    // In training, the layer before must be one whose backward pass does without its own output.
    const Graph::Value first = node.inputs[0];
    const bool in_place =
        first >= draft_.inputs && uses[first] == 1 && *values_[first].shape == *y.shape &&
        values_[first].time >= y.time && layer.works_in_place(training) &&
        !(training && draft_.nodes[first - draft_.inputs].layer->backward_reads_output());
    buffers[draft_.inputs + n] =
        bind(y.data, in_place ? buffers[first] : plan_.request(floats_in(y), n, last));

    const Needs needs = layer.needs(call.pass);
    bind(call.pass.saved, plan_.request(needs.saved, n, last));
    if (training) bind(call.scratch, plan_.request(needs.scratch, last, last));
    bind_state(call.pass.state, needs.state);
    if (!purpose.stream || needs.state == 0 || layer.takes_blocks(training)) continue;
    if (!training && purpose.time > 1) return false;
    if (training || call.pass.input().rows() > call.pass.input().spatial) {
      fail(draft_.model->graph().place_of(node.origin), " cannot carry its state ",
           training ? "through training" : "over several steps at once");
    }
  }
  plan_.extend(buffers.back(), end);
  return true;
}

void Program::plan_backward() {
  const std::size_t count = calls_.size(), inputs = draft_.inputs;
  const Needs needs = options_.loss->needs(output());
  loss_pass_ = std::make_unique<LossPass>();
  bind(loss_pass_->scratch, plan_.request(needs.scratch, count, count));
  bind_state(loss_pass_->state, needs.state);
  std::vector<std::size_t> buffers(values_.size(), none);
  buffers.back() = bind(gradients_.back(), plan_.request(output().size(), count, count + 1));
  if (!options_.purpose.training) return;

  // A value needs a gradient if weights come before it and the output after it.
  std::vector<bool> after_weights(values_.size());
  for (std::size_t n = 0; n < count; ++n) {
    const Draft::Node& node = draft_.nodes[n];
    after_weights[inputs + n] =
        node.parameter_count > 0 || std::any_of(node.inputs.begin(), node.inputs.end(),
                                                [&](Graph::Value v) { return after_weights[v]; });
  }
  if (!after_weights.back()) fail("the model has no weights to train");

  for (std::size_t n = count; n-- > 0;) {
    const Draft::Node& node = draft_.nodes[n];
    Call& call = calls_[n];
    const std::size_t now = 2 * count - n;
    call.has_backward = buffers[inputs + n] != none;
    if (!call.has_backward) continue;
    plan_.extend(buffers[inputs + n], now);
    call.input_gradients.resize(call.inputs.size());
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const Graph::Value v = node.inputs[i];
      if (!after_weights[v]) continue;
      const bool in_place = i == 0 && node.layer->works_in_place(true) &&
                            draft_.shapes[v] == draft_.shapes[inputs + n];
      const std::size_t buffer =
          bind(call.input_gradients[i].data,
               in_place ? buffers[inputs + n] : plan_.request(values_[v].size(), now, now));
      if (buffers[v] == none) buffers[v] = bind(gradients_[v], buffer);
    }
  }
}

}  // namespace neuma::nn
