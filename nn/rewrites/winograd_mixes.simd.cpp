#include <neuma/base/simd.h>
#include <neuma/nn/rewrites/winograd_mixes.h>

namespace neuma::simd {
namespace {

/// Output i of a mix is the sum over j of `weight[i][j]` times input j.
struct Table {
  int outputs, inputs;
  float weight[4][4];
};

constexpr Table steps = {4, 4, {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}};
constexpr Table taps = {4, 3, {{1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}}};
constexpr Table products = {2, 4, {{1, 1, 1, 0}, {0, 1, -1, -1}}};

template <const Table& table, bool transposed = false, bool adds = false>
void mix(const nn::Rows& outputs, const nn::Rows& inputs, std::size_t count) {
  constexpr int to_count = transposed ? table.inputs : table.outputs;
  constexpr int from_count = transposed ? table.outputs : table.inputs;
  const nn::Rows to = outputs;
  const nn::Rows from = inputs;
  for_runs(count, [&](std::size_t at, std::size_t n) NEUMA_INLINE_LAMBDA {
    Vec x[from_count];
    NEUMA_UNROLL for (int j = 0; j < from_count; ++j) {
      x[j] = from.row[j] != nullptr ? load(from.row[j] + at, n) : 0.0F;
    }
    NEUMA_UNROLL for (int i = 0; i < to_count; ++i) {
      if (to.row[i] == nullptr) continue;
      Vec sum = adds ? load(to.row[i] + at, n) : 0.0F;
      NEUMA_UNROLL for (int j = 0; j < from_count; ++j) {
        const float weight = transposed ? table.weight[j][i] : table.weight[i][j];
        if (weight != 0) sum = fma(weight, x[j], sum);
      }
      store(to.row[i] + at, sum, n);
    }
  });
}

}  // namespace
}  // namespace neuma::simd

template <>
const neuma::nn::Mixes& neuma::kernels_for<neuma::nn::Mixes, neuma::simd::isa>() {
  using namespace simd;
  static constexpr nn::Mixes table = {
      mix<steps>,         mix<taps>, mix<products>, mix<steps, true, true>, mix<taps, true, true>,
      mix<products, true>};
  return table;
}
