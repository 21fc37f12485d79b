// What the functions of gemm.h ask of a kernel.
#pragma once

#include <neuma/nn/kernels/gemm.h>

namespace neuma::nn {

struct Product {
  Matrix c;
  ConstMatrix a, b, start;
  bool a_transposed = false, b_transposed = false;
  bool b_rounded = false;  // Whether b comes from `Bf16Kernels::pack`.
  bool b_halves = false;   // Whether b is packed, with two 16-bit floats in the room of each float.
  const Update* update = nullptr;
  float* b_sums = nullptr;
};

struct GemmKernels {
  void (*multiply)(const Product& product);
  void (*pack)(float* to, const ConstMatrix& from, bool transposed);
};

/// The tables are apart so that a program links only those that it calls.
struct WeightKernels {
  void (*multiply_transposed)(const Product& product);
};

struct UpdateKernels {
  void (*update_by_product)(const Product& product);
  void (*update)(const Update& update, const float* gradient, std::size_t first, std::size_t count);
};

struct Bf16Kernels {
  /// Takes every form of the product.
  void (*multiply)(const Product& product);
  ConstMatrix (*pack)(float* to, const ConstMatrix& from, bool transposed);
};

/// What an `Autocast` puts in force: one of these is null.
struct TrainingProducts {
  const Bf16Kernels* bf16;
  bool (*multiply_if_sparse)(const Product& product);
};

}  // namespace neuma::nn
