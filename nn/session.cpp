#include <neuma/base/error.h>
#include <neuma/nn/finite.h>
#include <neuma/nn/session.h>

#include <algorithm>

namespace neuma::nn {

Session::Session(const Model& model, std::size_t batch, std::size_t time, std::span<float> arena)
    : program_(model, {{batch, time}}) {
  program_.use_arena(arena);
}

std::size_t Session::arena_size(const Model& model, std::size_t batch, std::size_t time) {
  return Program(model, {{batch, time}}).arena_size();
}

Stream::Stream(const Model& model, std::span<float> arena, std::size_t block)
    : program_(model, {{.time = block, .stream = true}}),
      piece_(model.graph().input_count(), {nullptr, 0, 0, 0}),
      most_per_step_(output_size(1)) {
  program_.use_arena(arena);
}

std::size_t Stream::arena_size(const Model& model, std::size_t block) {
  return Program(model, {{.time = block, .stream = true}}).arena_size();
}

std::size_t Stream::output_size(std::size_t steps) const {
  return program_.draft().model->graph().most_output_time(steps) * program_.output().step_size();
}

std::span<float> Stream::process(std::span<const float> x, std::span<float> y) {
  const std::size_t width = program_.value(0).step_size();
  if (x.size() % width != 0)
    fail("expected ", counted(width, "value"), " for each step, found ", x.size(), " in all");
  const Input input(x.data(), 1, x.size() / width, width);
  return process({&input, 1}, y);
}

std::span<float> Stream::process(std::span<const Input> inputs, std::span<float> y) {
  const Draft& draft = program_.draft();
  if (inputs.size() != piece_.size())
    fail("the model has ", counted(piece_.size(), "input"), ", not ", inputs.size());
  const auto is_sequence = [&](Graph::Value v) { return draft.shapes[v].is_sequence(); };
  Graph::Value timed = 0;
  while (timed + 1 < inputs.size() && !is_sequence(timed)) ++timed;
  const std::size_t steps = inputs[timed].time;
  for (Graph::Value v = 0; v < inputs.size(); ++v) {
    if (inputs[v].lengths != nullptr) fail("a block has no padding, so it takes no lengths");
    if (is_sequence(v)) check_lengths(inputs[timed], inputs[v]);
    check_finite_input({inputs[v].data, inputs[v].size()});
  }
  const bool appends = draft.shapes.back().is_sequence();
  if (steps == 0 || y.size() < steps * most_per_step_) {  // The exact count walks the whole graph.
    const std::size_t rows = draft.model->graph().output_time(program_.position(timed) + steps) -
                             (appends ? program_.position(draft.shapes.size() - 1) : 0);
    const std::size_t room = rows * program_.output().step_size();
    if (y.size() < room)
      fail("the output needs room for ", counted(room, "value"), ", not ", y.size());
  }

  std::size_t filled = 0;
  for (std::size_t done = 0; done < steps; done += draft.purpose.time) {
    for (Graph::Value v = 0; v < inputs.size(); ++v) {
      piece_[v] = inputs[v];
      if (!is_sequence(v)) continue;
      piece_[v].data = inputs[v].at(0, done);
      piece_[v].time = std::min(draft.purpose.time, steps - done);
    }
    const Values& output = program_.run(piece_);
    if (output.time == 0) continue;
    if (!appends) filled = 0;
    copy(y.data() + filled, output.data, output.size());
    filled += output.size();
  }
  return y.first(filled);
}

}  // namespace neuma::nn
