// One target for each parser: what must hold for any bytes at all. `make fuzz` gives them bytes
// from libFuzzer (main.cpp), and `make test` seeded mutations (properties_test.cpp).
#pragma once

#include <neuma/base/error.h>
#include <neuma/base/function_ref.h>

#include <string>
#include <string_view>
#include <vector>

namespace neuma::fuzz {

using Inputs = std::vector<std::string>;

struct Target {
  std::string_view name;
  /// Parses the bytes and goes on as a command would. An `Error` refuses them; any other exception
  /// is a finding.
  void (*use)(std::string_view bytes);
  /// Sound inputs to start from.
  Inputs (*samples)();
  /// What a mutation may insert, with '|' between.
  std::string_view words;
  bool is_text = false;

  /// Whether `use` ends without an `Error`.
  bool accepts(std::string_view bytes) const;
  /// One change: to a byte, a number, a word, or what lies between two commas.
  std::string mutated(std::string bytes, std::uint64_t seed) const;
};

extern const Target midi_target, wav_target, au_target, aiff_target, ogg_target, json_target,
    table_target, npy_target, where_target, model_target, layers_target, nam_target, onnx_target;

inline constexpr const Target* targets[] = {
    &midi_target,   &wav_target,   &au_target,  &aiff_target,  &ogg_target,
    &json_target,   &table_target, &npy_target, &where_target, &model_target,
    &layers_target, &nam_target,   &onnx_target};

/// Throws `std::logic_error` unless the property holds.
void require(bool holds, std::string_view property);
/// Whether `work` ends without an `Error`.
bool succeeds(FunctionRef<void()> work);
/// For work that has no right to fail, such as reading what neuma wrote.
template <class Work>
auto surely(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw std::logic_error(cat("unexpected error: ", error.what()));
  }
}

inline constexpr bool has_stb =
#if __has_include(<stb/stb_vorbis.h>)
    true;
#else
    false;
#endif

/// Empties PATH for as long as it lives: ffmpeg is not under test.
struct WithoutFfmpeg {
  WithoutFfmpeg();
  ~WithoutFfmpeg();
  std::string path;
};

/// A file that lasts as long as this object, for the readers that take a path.
struct ScratchFile {
  explicit ScratchFile(std::string_view bytes = "");
  ~ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  std::string bytes() const;
  std::string path;
};

}  // namespace neuma::fuzz
