// Only this file names the kernels for bfloat16 and for sparse factors, so a program that never
// trains links none of them.
#include <neuma/base/isa.h>
#include <neuma/nn/kernels/autocast.h>
#include <neuma/nn/kernels/sparse_product.h>

namespace neuma::nn {

Autocast::Autocast(ComputePrecision precision)
    : products_{precision == ComputePrecision::bf16 ? &kernels<Bf16Kernels>() : nullptr,
                precision == ComputePrecision::bf16 ? nullptr : multiply_if_sparse},
      context_(&products_) {}

}  // namespace neuma::nn
