#pragma once

namespace neuma::nn {

/// What training multiplies in. With `bf16` ("mixed precision"), both operands of each matrix
/// product are rounded to bfloat16, a float's upper 16 bits. Sums, weights and the optimizer stay
/// floats.
enum class ComputePrecision { f32, bf16 };

}  // namespace neuma::nn
