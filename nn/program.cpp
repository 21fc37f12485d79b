#include <neuma/base/bytes.h>
#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/nn/finite.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/program.h>

#include <algorithm>

namespace neuma::nn {

Input::Input(const Tensor& x, std::span<const std::uint32_t> steps)
    : Input(x.data(), x.rows(), x.shape().rank() == 3 ? x.shape()[1] : 1, x.shape().back(),
            steps.empty() ? nullptr : steps.data()) {
  if (size() != x.size())
    fail("expected [batch, channels] or [batch, time, channels], found ", x.shape().text());
  if (!steps.empty() && steps.size() != batch)
    fail("expected ", counted(batch, "length"), ", found ", steps.size());
}

void Program::use_arena(std::span<float> arena) {
  if (arena.size() < arena_size_)
    fail("the arena needs ", arena_size_, " floats, but has ", arena.size());
  arena_ = arena.first(arena_size_);
  for (const Binding& binding : bindings_)
    *binding.pointer = arena.data() + plan_.offset(binding.buffer);
  reset();
}

void Program::allocate() {
  own_arena_.resize(arena_size_ + 1);
  use_arena(own_arena_);
}

void Program::reset() {
  if (options_.mode != Mode::stream) return;
  clear(arena_.data(), arena_.size());
  std::fill(positions_.begin(), positions_.end(), 0);
}

const Values& Program::run(std::span<const Input> inputs) {
  forward(inputs, calls_.size(), nullptr, 0);
  return output();
}

void Program::forward(std::span<const Input> inputs, std::size_t count,
                      const TrainingKernels* training, std::uint64_t noise) {
  const FlushDenormals flush;
  if (arena_.data() == nullptr) allocate();
  take_inputs(inputs);
  for (std::size_t n = 0; n < count; ++n) {
    Call& call = calls_[n];
    set_sizes(n);
    call.pass.training = training != nullptr;
    call.pass.kernels = training;
    call.pass.noise = mix(noise + n);
    if (options_.mode == Mode::stream && call.inputs[0].time == 0) continue;
    try {
      call.layer->forward(call.pass);
    } catch (const Error& error) {
      fail(model_->graph().place_of(n), ": ", error.what());
    }
  }
  if (options_.mode != Mode::stream) return;
  for (Graph::Value v = 0; v < values_.size(); ++v) positions_[v] += values_[v].time;
}

void Program::take_inputs(std::span<const Input> inputs) {
  const Graph& graph = model_->graph();
  if (inputs.size() != graph.input_count())
    fail("the model has ", counted(graph.input_count(), "input"), ", not ", inputs.size());
  for (Graph::Value v = 0; v < inputs.size(); ++v) {
    const Input& x = inputs[v];
    const Shape& shape = graph.shape(v);
    const bool one_step = shape.rank() == 1 || options_.mode == Mode::stream;
    const bool time_fits = one_step ? x.time == 1 : shape[0] == any_length || shape[0] == x.time;
    if (!time_fits || x.channels != shape.back() || x.batch != inputs[0].batch) {
      const Shape found =
          x.time == 1 ? Shape{x.batch, x.channels} : Shape{x.batch, x.time, x.channels};
      fail("input ", v + 1, " of the model takes the shape ", shape.batched(inputs[0].batch).text(),
           ", not ", found.text());
    }
    if (x.batch > options_.batch || (shape[0] == any_length && x.time > options_.time)) {
      fail("memory was planned for ", options_.batch, " samples of ", options_.time, " steps, not ",
           x.batch, " of ", x.time);
    }
    for (std::size_t b = 0; x.lengths != nullptr && b < x.batch; ++b) {
      if (x.lengths[b] > x.time)
        fail("a sequence's length is ", x.lengths[b], ", but it has ", counted(x.time, "step"));
    }
    if (options_.mode != Mode::training) check_finite_input({x.data, x.size()});
    float* const scaled = values_[v].data;
    values_[v] = x;
    if (shape.rank() == 1) values_[v].lengths = nullptr;
    if (v == 0 && options_.scale)
      model_->scaler.apply({x.data, x.size()}, values_[v].data = scaled);
  }
}

void Program::set_sizes(std::size_t node) {
  const Graph& graph = model_->graph();
  const std::vector<Graph::Value>& sources = graph.nodes()[node].inputs;
  Call& call = calls_[node];
  for (std::size_t i = 0; i < sources.size(); ++i) call.inputs[i] = values_[sources[i]];
  const Values& x = values_[sources[0]];
  const bool is_sequence = !call.lengths.empty();
  const std::size_t before = call.pass.position = positions_[sources[0]];

  std::size_t time = options_.mode == Mode::stream ? x.time : 1;
  if (is_sequence) {
    time = call.layer->output_time(before + x.time) -
           (before > 0 ? call.layer->output_time(before) : 0);
  }
  const bool has_lengths = is_sequence && x.lengths != nullptr;
  for (std::size_t b = 0; has_lengths && b < x.batch; ++b) {
    call.lengths[b] = static_cast<std::uint32_t>(call.layer->output_time(x.lengths[b]));
  }
  Values& y = values_[graph.input_count() + node];
  y = call.pass.output = {y.data, x.batch, time, y.channels,
                          has_lengths ? call.lengths.data() : nullptr};
}

std::size_t Program::shortest_time() const {
  std::size_t shortest = SIZE_MAX;
  for (const Values& each : values_) shortest = std::min(shortest, each.time);
  return shortest;
}

Values Program::gradient(Graph::Value v) const {
  Values result = values_[v];
  result.data = gradients_[v];
  return result;
}

}  // namespace neuma::nn
