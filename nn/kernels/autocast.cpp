// Only this file names the kernels for bfloat16, so a program that never trains links none of them.
#include <neuma/base/isa.h>
#include <neuma/nn/kernels/autocast.h>
#include <neuma/nn/kernels/product.h>

namespace neuma::nn {

Autocast::Autocast(ComputePrecision precision)
    : context_(precision == ComputePrecision::bf16 ? &kernels<Bf16Kernels>() : nullptr) {}

}  // namespace neuma::nn
