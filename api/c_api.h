// What the files of the C interface share. They are apart so that a program links only what it
// calls: running a model brings in no audio, MIDI or training.
#pragma once

#include <neuma/api/neuma.h>
#include <neuma/base/function_ref.h>
#include <neuma/nn/model_file.h>

namespace neuma::midi {
struct Score;
}

struct neuma_model {  // NOLINT(readability-identifier-naming)
  neuma::nn::ModelFile file;
  std::vector<std::string> labels;
  std::string info;
};

namespace neuma::api {

/// Keeps the message for `neuma_error`, and returns the status.
neuma_status refuse(neuma_status status, std::string_view message) noexcept;
inline neuma_status refuse_null() noexcept {
  return refuse(NEUMA_BAD_ARGUMENT, "an argument is null");
}
/// Runs `work`. Whatever it throws, except for a lack of memory, becomes `on_error`.
neuma_status guarded(neuma_status on_error, FunctionRef<void()> work) noexcept;

/// Sets `*handle` to what `make` returns, or to null. `given` says that the other arguments are not
/// null.
template <class Handle, class Make>
neuma_status create(Handle** handle, bool given, neuma_status on_error, const Make& make) noexcept {
  if (handle != nullptr) *handle = nullptr;
  if (handle == nullptr || !given) return refuse_null();
  return guarded(on_error, [&] { *handle = make(); });
}

neuma_model* model_of(nn::ModelFile file);
neuma_score* score_of(const midi::Score& score);
/// From now on, models may have these layers too. They must last.
void allow_layers(const nn::Layers& layers);

}  // namespace neuma::api
