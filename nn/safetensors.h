// The safetensors format: eight bytes of length, a JSON header, then the arrays' bytes.
#pragma once

#include <neuma/base/json.h>
#include <neuma/nn/tensor.h>

#include <vector>

namespace neuma::nn {

/// A named array, as a file holds it.
struct Array {
  std::string name;
  std::string type;  // The format's name for it: "F32", "F16", "BF16", "F64", "I32", ...
  Shape shape;
  std::string bytes;
};

/// A list of arrays. Reading one checks its name, type and shape.
class Arrays {
 public:
  void add(Array array) { arrays_.push_back(std::move(array)); }
  void add(std::string_view name, const Shape& shape, std::span<const float> values);
  void add(std::string_view name, const Shape& shape, std::span<const std::int32_t> values);
  void add(std::string_view name, const Tensor& tensor) { add(name, tensor.shape(), tensor); }

  /// Adds the `others` as "prefix.name", and moves such arrays out again under their own names.
  void add_under(std::string_view prefix, Arrays others);
  Arrays take_under(std::string_view prefix);

  /// Null if there is none.
  const Array* find(std::string_view name) const;
  /// In `expected`, `any_length` matches every size.
  const Array& get(std::string_view name, const Shape& expected) const;
  /// They may be stored at any precision, and must be finite.
  Tensor floats(std::string_view name, const Shape& expected) const;
  std::vector<std::int32_t> integers(std::string_view name, const Shape& expected) const;

  /// Rounds the 32-bit floats of every matrix to 16 bits. Vectors, which are small, stay exact, and
  /// so do matrices with values beyond the 16-bit range.
  void halve_precision();

  std::vector<Array>& all() { return arrays_; }
  const std::vector<Array>& all() const { return arrays_; }

 private:
  std::vector<Array> arrays_;
};

struct Safetensors {
  Json metadata;  // An object of strings, or null.
  Arrays arrays;

  static Safetensors parse(std::string_view bytes);
  /// Errors start with the path. A file with a wrong start is refused without being read whole.
  static Safetensors load(const std::string& path, std::uint64_t most_bytes);
  std::string bytes() const;

  /// Adds a checksum of all else to the metadata, and checks it. The order of keys does not count.
  void seal();
  void check_seal() const;
};

}  // namespace neuma::nn
