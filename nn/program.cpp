#include <neuma/base/bytes.h>
#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/nn/finite.h>
#include <neuma/nn/program.h>

#include <algorithm>

namespace neuma::nn {

Input::Input(const Tensor& x, std::span<const std::uint32_t> steps)
    : Input(x.data(), x.rows(), x.shape().rank() > 2 ? x.shape()[1] : 1, x.shape().back(),
            steps.empty() ? nullptr : steps.data()) {
  for (std::size_t axis = 2; axis + 1 < x.shape().rank(); ++axis) spatial *= x.shape()[axis];
  if (size() != x.size())
    fail("expected [batch, channels] or [batch, time, ..., channels], found ", x.shape().text());
  if (!steps.empty() && steps.size() != batch)
    fail("expected ", counted(batch, "length"), ", found ", steps.size());
}

void Program::use_arena(std::span<float> arena) {
  if (arena.empty()) {
    own_arena_.resize(arena_size_ + 1);
    arena = own_arena_;
  }
  bind_arena(arena);
  seek(0);
  derive_weights();
}

void Program::bind_arena(std::span<float> arena) {
  if (arena.size() < arena_size_)
    fail("the arena needs ", arena_size_, " floats, but has ", arena.size());
  arena_ = arena.first(arena_size_);
  for (const auto& [pointer, place, is_state] : bindings_)
    *pointer = arena.data() + (is_state ? place : state_size_ + plan_.offset(place));
}

void Program::derive_weights() {
  const FlushDenormals flush;
  if (weights_ != draft_.model->weights().data() ||
      has_halves_ != draft_.model->graph().has_halves()) {  // They were narrowed or widened.
    Program fresh(*draft_.model, options_);
    fresh.bind_arena(arena_);
    fresh.own_arena_ = std::move(own_arena_);
    fresh.positions_ = positions_;
    *this = std::move(fresh);
  }
  for (const std::unique_ptr<Draft::Derived>& weights : draft_.derived) weights->compute();
  revision_ = draft_.model->revision();
}

void Program::seek(std::uint64_t position) {
  if (position == 0 && !arena_.empty()) clear(state().data(), state_size_);
  std::fill_n(positions_.begin(), draft_.inputs, position);
  for (std::size_t n = 0; n < calls_.size(); ++n) {
    const Draft::Node& node = draft_.nodes[n];
    const std::uint64_t before = node.time_input ? positions_[node.inputs[*node.time_input]] : 0;
    positions_[draft_.inputs + n] = before > 0 ? node.layer->output_time(before) : 0;
  }
}

const Values& Program::run(std::span<const Input> inputs, std::optional<std::uint64_t> seed) {
  const FlushDenormals flush;
  const bool stream = options_.purpose.stream;
  if (arena_.data() == nullptr) use_arena({});
  if (revision_ != draft_.model->revision()) derive_weights();
  take_inputs(inputs);
  for (std::size_t n = 0; n < calls_.size(); ++n) {
    const Draft::Node& node = draft_.nodes[n];
    Pass& pass = calls_[n].pass;
    set_sizes(n);
    pass.training = seed.has_value();
    if (seed) pass.seed = mix(*seed + node.origin);
    if (stream && pass.inputs[node.time_input.value_or(0)].time == 0) continue;
    try {
      node.layer->forward(pass);
    } catch (const Error& error) {
      fail(draft_.model->graph().place_of(node.origin), ": ", error.what());
    }
  }
  for (Graph::Value v = 0; stream && v < values_.size(); ++v) positions_[v] += values_[v].time;
  return output();
}

MeanLoss Program::loss(const Targets& targets) {
  const FlushDenormals flush;
  const Values& y = output();
  const std::size_t expected = y.rows() * options_.loss->targets_per_row(y.channels);
  if (targets.values.size() != expected) {
    fail("an output of ", y.rows(), " x ", y.channels, " needs ", counted(expected, "target"),
         ", not ", targets.values.size());
  }
  if (!targets.weights.empty() && targets.weights.size() != y.batch * y.time) {
    fail("expected a weight for each of ", counted(y.batch * y.time, "row"), ", found ",
         targets.weights.size());
  }
  LossPass& pass = *loss_pass_;
  pass = {y,
          targets,
          gradient(values_.size() - 1),
          pass.scratch,
          pass.state,
          options_.purpose.stream ? positions_.back() - y.time : 0};
  return options_.loss->compute(pass);
}

void Program::take_inputs(std::span<const Input> inputs) {
  const Purpose& purpose = options_.purpose;
  if (inputs.size() != draft_.inputs)
    fail("the model has ", counted(draft_.inputs, "input"), ", not ", inputs.size());
  for (Graph::Value v = 0; v < inputs.size(); ++v) {
    const Input& x = inputs[v];
    Values& taken = values_[v];
    const Shape& shape = *taken.shape;
    const bool any_time = shape.is_sequence() && (purpose.stream || shape[0] == any_length);
    if ((!any_time && x.time != (shape.is_sequence() ? shape[0] : 1)) ||
        x.step_size() != taken.step_size() || (x.spatial > 1 && x.spatial != taken.spatial) ||
        x.batch != inputs[0].batch) {
      const Shape found = x.spatial > 1 ? Shape{x.batch, x.time, x.spatial, x.channels}
                          : x.time == 1 ? Shape{x.batch, x.channels}
                                        : Shape{x.batch, x.time, x.channels};
      fail("input ", v + 1, " of the model takes the shape ", shape.batched(inputs[0].batch).text(),
           ", not ", found.text());
    }
    if (x.batch > purpose.batch || (any_time && x.time > purpose.time)) {
      fail("memory was planned for ", purpose.batch, " samples of ", purpose.time, " steps, not ",
           x.batch, " of ", x.time);
    }
    for (std::size_t b = 0; x.lengths != nullptr && b < x.batch; ++b) {
      if (x.lengths[b] > x.time)
        fail("a sequence's length is ", x.lengths[b], ", but it has ", counted(x.time, "step"));
    }
    if (!purpose.training) check_finite_input({x.data, x.size()});
    taken.batch = x.batch;
    taken.time = x.time;
    taken.lengths = shape.is_sequence() ? x.lengths : nullptr;
    if (v == 0 && options_.scale) {
      draft_.model->scaler.apply({x.data, x.size()}, taken.data);
    } else {
      taken.data = x.data;
    }
  }
}

void Program::set_sizes(std::size_t n) {
  const Draft::Node& node = draft_.nodes[n];
  Call& call = calls_[n];
  for (std::size_t i = 0; i < node.inputs.size(); ++i) call.inputs[i] = values_[node.inputs[i]];
  const Graph::Value from = node.inputs[node.time_input.value_or(0)], to = draft_.inputs + n;
  const Values& x = values_[from];
  Values& y = values_[to];
  const std::uint64_t before = call.pass.position = positions_[from];
  const auto steps_from = [&](std::size_t time) {
    return node.layer->output_time(before + time) - positions_[to];
  };

  y.batch = x.batch;
  y.lengths = node.time_input && x.lengths != nullptr ? call.lengths.data() : nullptr;
  for (std::size_t b = 0; y.lengths != nullptr && b < x.batch; ++b)
    call.lengths[b] = static_cast<std::uint32_t>(steps_from(x.lengths[b]));
  if (node.time_input) {
    y.time = steps_from(x.time);
  } else if (y.shape->is_sequence()) {
    y.time = (*y.shape)[0];
  } else {
    y.time = options_.purpose.stream && x.time == 0 ? 0 : 1;
  }
  call.pass.output = y;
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
