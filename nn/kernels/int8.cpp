#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/int8.h>

namespace neuma::nn {

void multiply_int8(Matrix y, ConstMatrix x, const float* w, const float* bias) {
  constexpr std::size_t task_products = std::size_t{1} << 20;
  const std::size_t grain = round_up(task_products / (x.columns * round_up(y.columns)) + 1, 4);
  parallel_ranges(y.rows, grain, [&](std::size_t begin, std::size_t end) {
    kernels<Int8Kernels>().multiply(y.some_rows(begin, end - begin),
                                    x.some_rows(begin, end - begin), w, bias);
  });
}

}  // namespace neuma::nn
