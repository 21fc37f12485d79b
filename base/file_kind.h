// What a file is, so that a reader that is given the wrong one can say so, and say what to do.
#pragma once

#include <string>
#include <string_view>

namespace neuma {

/// `other` is a kind that we know and no reader takes. A reader must judge an `unknown` one itself.
enum class FileKind { unknown, zeros, audio, midi, model, array, text, other };

struct Identity {
  FileKind kind = FileKind::unknown;
  std::string_view name;    // "an ONNX model"; for audio, its format: "FLAC".
  std::string_view advice;  // What to do with it instead.

  /// Throws "path: this is a PDF document, not `expected`", with the advice.
  [[noreturn]] void refuse(const std::string& path, std::string_view expected) const;
};

/// How much of a file's start `identify` looks at.
inline constexpr std::size_t identifying_bytes = 4096;

/// By content. The path's ending only tells apart formats that start alike, as zip archives do.
Identity identify(const std::string& path, std::string_view start);
/// A pipe, which can be read only once, is `unknown`.
Identity identify(const std::string& path);

/// Throws if the file is plainly of another kind.
void check_kind(const std::string& path, FileKind expected);

}  // namespace neuma
