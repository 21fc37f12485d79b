// The C interface: errors, loading, and running a part.
#include <neuma/api/c_api.h>
#include <neuma/base/error.h>
#include <neuma/base/version.h>
#include <neuma/nn/finite.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/embed/parts.h>

#include <atomic>

using namespace neuma;
using namespace neuma::api;
using namespace neuma::embed;

struct neuma_runner {  // NOLINT(readability-identifier-naming)
  std::shared_ptr<const nn::Predictor> predictor;
  std::size_t channels = 0;
  std::optional<nn::Session> session;  // For a network.
  std::optional<nn::Stream> stream;    // For one that can step.
  nn::Tensor scores;                   // For a classic learner.
};

namespace {

thread_local char last_error[1024];
std::atomic<const nn::Layers*> front_ends = nullptr;

neuma_model* load(FunctionRef<nn::ModelFile(const nn::Layers& custom)> read) {
  if (const nn::Layers* custom = front_ends) return model_of(read(*custom));
  try {
    return model_of(read({}));
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("unknown layer \"melbands") == std::string::npos) throw;
    fail("the model begins with an audio front end; call neuma_use_front_ends before you load it");
  }
}

bool can_step(const nn::Model& network) {
  return network.input_shape().is_sequence() && !network.graph().first_look_ahead();
}

neuma_status check_part(const neuma_model* model, std::size_t part) {
  return guarded(NEUMA_BAD_ARGUMENT, [&] {
    const std::size_t count = model->file.parts().size();
    if (part >= count) fail("the model has ", counted(count, "part"), ", so no part ", part);
  });
}

neuma_runner* runner_of(const std::shared_ptr<const nn::Predictor>& predictor,
                        std::size_t most_steps) {
  auto runner = std::make_unique<neuma_runner>();
  runner->predictor = predictor;
  runner->channels = predictor->input_shape().step_size();
  if (const auto* network = dynamic_cast<const nn::Model*>(predictor.get())) {
    if (network->graph().input_count() > 1)
      fail("the part has ", network->graph().input_count(), " inputs, so it needs a neuma_session");
    runner->session.emplace(*network, 1, most_steps > 0 ? most_steps : 1);
    if (can_step(*network)) runner->stream.emplace(*network);
  }
  return runner.release();
}

/// Hands what `compute` returns to the caller.
neuma_status deliver(const float** output, std::size_t* count, bool given,
                     FunctionRef<std::span<const float>()> compute) {
  if (output == nullptr || count == nullptr) return refuse_null();
  *output = nullptr;
  *count = 0;
  if (!given) return refuse_null();
  return guarded(NEUMA_BAD_ARGUMENT, [&] {
    const std::span<const float> values = compute();
    if (!nn::all_finite(values)) fail("the input is so large that the output is not finite");
    *output = values.data();
    *count = values.size();
  });
}

/// The same for a stream, whose state an overflow would spoil for ever.
neuma_status deliver_stream(neuma_runner* runner, const float** output, std::size_t* count,
                            bool given, FunctionRef<std::span<const float>()> compute) {
  if (runner != nullptr && !runner->stream)
    return refuse(NEUMA_UNSUPPORTED, "only a network of sequences that never looks ahead can step");
  return deliver(output, count, runner != nullptr && given, [&] {
    const std::span<const float> y = compute();
    if (nn::all_finite(y)) return y;
    runner->stream->reset();
    fail("the input is so large that the output is not finite; the sequence starts anew");
  });
}

}  // namespace

namespace neuma::api {

neuma_status refuse(neuma_status status, std::string_view message) noexcept {
  last_error[message.copy(last_error, sizeof last_error - 1)] = '\0';
  return status;
}

neuma_status guarded(neuma_status on_error, FunctionRef<void()> work) noexcept {
  try {
    work();
    return NEUMA_OK;
  } catch (const std::bad_alloc&) {
    return refuse(NEUMA_NO_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return refuse(on_error, error.what());
  }
}

neuma_model* model_of(nn::ModelFile file) {
  std::vector<std::string> labels = score_names(file);
  std::string info = file.info.dump();
  return new neuma_model{std::move(file), std::move(labels), std::move(info)};
}

void allow_layers(const nn::Layers& layers) { front_ends = &layers; }

}  // namespace neuma::api

const char* neuma_error() { return last_error; }
const char* neuma_version() { return release; }

neuma_status neuma_load(const char* path, neuma_model** model) {
  return create(model, path != nullptr, NEUMA_BAD_MODEL, [&] {
    return load([&](const nn::Layers& custom) { return nn::ModelFile::load(path, custom); });
  });
}

neuma_status neuma_load_bytes(const void* bytes, size_t size, neuma_model** model) {
  return create(model, bytes != nullptr, NEUMA_BAD_MODEL, [&] {
    return load([&](const nn::Layers& custom) {
      return nn::ModelFile::parse({static_cast<const char*>(bytes), size}, custom);
    });
  });
}

void neuma_model_free(neuma_model* model) { delete model; }

size_t neuma_label_count(const neuma_model* model) {
  return model != nullptr ? model->labels.size() : 0;
}

const char* neuma_label(const neuma_model* model, size_t label) {
  return label < neuma_label_count(model) ? model->labels[label].c_str() : nullptr;
}

const char* neuma_model_info(const neuma_model* model) {
  return model != nullptr ? model->info.c_str() : nullptr;
}

size_t neuma_part_count(const neuma_model* model) {
  return model != nullptr ? model->file.parts().size() : 0;
}

neuma_status neuma_describe_part(const neuma_model* model, size_t part, neuma_part* description) {
  if (model == nullptr || description == nullptr) return refuse_null();
  if (const neuma_status status = check_part(model, part)) return status;
  return guarded(NEUMA_BAD_MODEL, [&] {
    const auto& [name, predictor] = model->file.parts()[part];
    const auto* network = dynamic_cast<const nn::Model*>(predictor.get());
    const nn::Shape input = predictor->input_shape();
    const std::size_t steps = input.rank() == 1 ? 1 : input[0];
    *description = {
        .name = name.c_str(),
        .input_steps = steps == nn::any_length ? 0 : steps,
        .input_channels = input.step_size(),
        .output_channels = network != nullptr
                               ? network->output_shape().step_size()
                               : predictor->predict(nn::Tensor(input.batched(1))).size(),
        .is_network = network != nullptr ? 1 : 0,
        .can_step = network != nullptr && can_step(*network) ? 1 : 0};
  });
}

neuma_status neuma_runner_new(const neuma_model* model, size_t part, size_t most_steps,
                              neuma_runner** runner) {
  if (runner != nullptr) *runner = nullptr;
  if (model == nullptr) return refuse_null();
  if (const neuma_status status = check_part(model, part)) return status;
  return create(runner, true, NEUMA_UNSUPPORTED,
                [&] { return runner_of(model->file.parts()[part].predictor, most_steps); });
}

void neuma_runner_free(neuma_runner* runner) { delete runner; }

neuma_status neuma_run(neuma_runner* runner, const float* input, size_t count, const float** output,
                       size_t* output_count) {
  const auto compute = [&]() -> std::span<const float> {
    const std::size_t channels = runner->channels;
    if (count == 0 || count % channels != 0)
      fail("expected ", counted(channels, "value"), " for each step, found ", count, " in all");
    if (!runner->session) {
      nn::check_finite_input({input, count});
      return runner->scores = runner->predictor->predict({{1, count}, {input, count}});
    }
    const nn::Values& y = runner->session->run({input, 1, count / channels, channels});
    return {y.data, y.size()};
  };
  return deliver(output, output_count, runner != nullptr && input != nullptr, compute);
}

neuma_status neuma_step(neuma_runner* runner, const float* input, size_t count,
                        const float** output, size_t* output_count) {
  return deliver_stream(runner, output, output_count, input != nullptr,
                        [&] { return runner->stream->step(std::span(input, count)); });
}

neuma_status neuma_process(neuma_runner* runner, const float* input, size_t count, float* output,
                           size_t capacity, size_t* output_count) {
  const float* filled = nullptr;
  return deliver_stream(runner, &filled, output_count, input != nullptr && output != nullptr, [&] {
    return runner->stream->process(std::span(input, count), {output, capacity});
  });
}

size_t neuma_output_size(const neuma_runner* runner, size_t steps) {
  return runner != nullptr && runner->stream ? runner->stream->output_size(steps) : 0;
}

void neuma_reset(neuma_runner* runner) {
  if (runner != nullptr && runner->stream) runner->stream->reset();
}
