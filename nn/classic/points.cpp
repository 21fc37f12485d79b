#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/kernels.h>

#include <algorithm>

namespace neuma::nn {

Points::Points(const Tensor& x)
    : size_(x.rows()), dimensions_(x.columns()), panels_(stride() * dimensions_) {
  for (std::size_t i = 0; i < size_; ++i) {
    float* lane = panels_.data() + i / 16 * 16 * dimensions_ + i % 16;
    for (std::size_t d = 0; d < dimensions_; ++d) lane[d * 16] = x(i, d);
  }
}

void Points::compare(Measure measure, const float* rows, std::size_t count, float* out,
                     float gamma) const {
  kernels<ClassicKernels>().compare(measure, panels_.data(), stride(), dimensions_, rows, count,
                                    gamma, out);
}

Tensor Points::compare(Measure measure, const Tensor& x, float gamma) const {
  Tensor values({x.rows(), size_});
  parallel_ranges(x.rows(), 64, [&](std::size_t begin, std::size_t end) {
    Floats padded((end - begin) * stride());
    compare(measure, x.row(begin).data(), end - begin, padded.data(), gamma);
    for (std::size_t i = begin; i < end; ++i)
      std::copy_n(&padded[(i - begin) * stride()], size_, &values(i, 0));
  });
  return values;
}

}  // namespace neuma::nn
