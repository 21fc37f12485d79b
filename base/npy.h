// NumPy's .npy files.
#pragma once

#include <neuma/base/system.h>

#include <span>
#include <string>
#include <vector>

namespace neuma {

/// In row-major order, whatever the file's. One of `values`, `doubles` and `texts` is filled.
struct NpyArray {
  std::vector<std::size_t> shape;
  std::vector<float> values;       // Booleans, integers and reals, rounded to floats.
  std::vector<std::string> texts;  // Strings, as UTF-8.
  std::vector<double> doubles;     // In place of `values`, on request.
  bool is_rounded = false;         // Whether `values` lost digits.
};

enum class NpyNumbers { floats, doubles };

/// Reads versions 1 to 3, in either byte order. Objects, records and complex numbers are refused.
NpyArray read_npy(const std::string& path, NpyNumbers numbers = NpyNumbers::floats);

/// Writes float32 with the shape [rows, row_shape...], before the number of rows is known.
class NpyWriter {
 public:
  NpyWriter(const std::string& path, std::vector<std::size_t> row_shape);

  /// Any number of whole rows.
  void add(std::span<const float> rows);
  /// The file appears, or replaces an older one, only now.
  void finish();

 private:
  OutputFile file_;
  std::vector<std::size_t> shape_;
};

void write_npy(const std::string& path, std::span<const std::size_t> shape,
               std::span<const float> values);

}  // namespace neuma
