#include <neuma/base/simd_math.h>
#include <neuma/nn/classic/tree_kernels.h>

namespace neuma::nn {
namespace {

using simd::load;
using simd::Vec;

constexpr std::size_t group_size = ColumnGroup::most;
constexpr int words = simd::width < 4 ? 2 : simd::width / 2;  // Of 64 bits, in a register.
using Doubles = double __attribute__((vector_size(8 * words)));
using Wholes = std::int64_t __attribute__((vector_size(8 * words)));
// NOLINTNEXTLINE(modernize-use-using): in an alias, Clang would ignore the lower alignment.
typedef std::uint64_t Words __attribute__((vector_size(8 * words), aligned(16), may_alias));
using Cell = std::uint64_t __attribute__((vector_size(16), may_alias));

/// Rows in a block, which is gathered once and stays in the cache for all the groups.
constexpr std::size_t block = 2048;

struct Gathered {
  Cell terms[block];
  const std::uint8_t* bins[block];
};

template <std::size_t size>
void add_to_group(BinSums* histograms, const ColumnGroup& group, const Gathered& rows,
                  std::size_t begin, std::size_t end) {
  std::size_t columns[size];
  NEUMA_UNROLL for (std::size_t f = 0; f < size; ++f) columns[f] = group.columns[f];
  char* const cells = reinterpret_cast<char*>(histograms);
  for (std::size_t i = begin; i < end; ++i) {
    const std::uint8_t* const row = rows.bins[i];
    const Cell term = rows.terms[i];
    NEUMA_UNROLL for (std::size_t f = 0; f < size; ++f) {
      char* bin = cells + row[columns[f]] * (group_size * sizeof(Cell));
      __asm__("" : "+r"(bin));  // Or the compiler spends two more instructions on adding f.
      reinterpret_cast<Cell*>(bin)[f] += term;
    }
  }
}

void add_rows(BinSums* histograms, const ColumnGroup* groups, std::size_t group_count,
              const BinnedRows& data, const std::uint32_t* rows, std::size_t count) {
  const BinnedRows own = data;
  const double g_scale = 1 / own.fixed.g_unit, h_scale = 1 / own.fixed.h_unit;
  const std::size_t first_column = groups[0].columns[0];
  const std::size_t last_column = groups[group_count - 1].columns[group_size - 1];
  const auto fetch = [&](std::size_t begin, std::size_t end) NEUMA_INLINE_LAMBDA {
    for (std::size_t i = begin; i < simd::smaller(end, count); ++i) {
      __builtin_prefetch(own.bins + rows[i] * own.width + first_column, 0, 2);
      __builtin_prefetch(own.bins + rows[i] * own.width + last_column, 0, 2);
      __builtin_prefetch(own.gradients + rows[i], 0, 2);
    }
  };
  fetch(0, block);
  Gathered gathered;
  for (std::size_t first = 0; first < count; first += block) {
    const std::size_t end = simd::smaller(count, first + block);
    const std::size_t taken = end - first;
    for (std::size_t i = first; i < end; ++i) {
      const Gradient row = own.gradients[rows[i]];
      const auto g = static_cast<std::int64_t>(row.g * g_scale);
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): h is never negative.
      const auto h = static_cast<std::int64_t>(row.h * h_scale + 0.5);
      gathered.bins[i - first] = own.bins + rows[i] * own.width;
      gathered.terms[i - first] = Cell{static_cast<std::uint64_t>(g),
                                       (static_cast<std::uint64_t>(h) << own.fixed.count_bits) + 1};
    }
    // The next block is fetched a few rows at a time, so that the waiting hides behind the adding.
    constexpr std::size_t run = 32;
    const bool is_dense = own.width <= 32 && rows[end - 1] - rows[first] < 2 * block;
    const std::size_t few = is_dense ? 0 : (run + group_count - 1) / group_count;
    for (std::size_t n = 0, fetched = end; n < group_count; ++n) {
      const std::size_t size = groups[n].size;
      const auto add = size > 6   ? add_to_group<8>
                       : size > 4 ? add_to_group<6>
                       : size > 2 ? add_to_group<4>
                                  : add_to_group<2>;
      for (std::size_t i = 0; i < taken; i += run, fetched += few) {
        fetch(fetched, fetched + few);
        add(histograms + n * ColumnGroup::cells, groups[n], gathered, i,
            simd::smaller(i + run, taken));
      }
    }
  }
}

void combine(BinSums* sums, const BinSums* part, std::size_t bins, bool subtract) {
  const std::uint64_t flip = subtract ? ~std::uint64_t{0} : 0;
  for (std::size_t i = 0; i < bins * 2 * group_size / words; ++i)
    reinterpret_cast<Words*>(sums)[i] += (reinterpret_cast<const Words*>(part)[i] ^ flip) - flip;
}

/// The first or the second word of neighbouring columns' sums, a lane each.
template <int word, int... lane>
NEUMA_INLINE Words across(const BinSums* cells, std::integer_sequence<int, lane...> /*lanes*/) {
  const Words two[] = {reinterpret_cast<const Words*>(cells)[0],
                       reinterpret_cast<const Words*>(cells)[1]};
#if defined(__clang__)
  return __builtin_shufflevector(two[0], two[1], (2 * lane + word)...);
#else
  return __builtin_shuffle(two[0], two[1], Wholes{(2 * lane + word)...});
#endif
}

NEUMA_INLINE Doubles to_doubles(Words x) { return __builtin_convertvector(Wholes(x), Doubles); }

/// Moves the bins to one side in turn, and scores the split after each, without a branch.
BestCuts best_cuts(const BinSums* histograms, const ColumnGroup& group, const FixedPoint& fixed,
                   const CutRules& rules) {
  constexpr auto lanes = std::make_integer_sequence<int, words>();
  Cell all = {};
  for (std::size_t i = 0; i < group.bins; ++i)
    all += reinterpret_cast<const Cell*>(histograms)[i * group_size];
  BestCuts cuts;
  cuts.all = {static_cast<std::int64_t>(all[0]), all[1]};
  const int shift = fixed.count_bits;
  const std::uint64_t counts = (std::uint64_t{1} << shift) - 1;
  const auto least_rows = static_cast<std::int64_t>(rules.least_rows);
  const auto most_rows = static_cast<std::int64_t>(all[1] & counts) - least_rows;
  const double all_g = cuts.all.g * fixed.g_unit, all_h = (all[1] >> shift) * fixed.h_unit;
  for (std::size_t first = 0; first < group.size; first += words) {
    Words carried = {}, sum_g = {}, sum_h = {}, best_g = {}, best_h = {}, best_bin = {};
    NEUMA_UNROLL for (int f = 0; f < words; ++f) carried[f] = ~group.is_bundle[first + f];
    Doubles best = {};
    Words allowed = carried;  // No single feature sets the first bin of a bundle apart.
    for (std::size_t i = 0; i < group.bins; ++i, allowed = ~Words{}) {
      const BinSums* const cells = histograms + i * group_size + first;
      const Words own_h = across<1>(cells, lanes);
      sum_g = (sum_g & carried) + across<0>(cells, lanes);
      sum_h = (sum_h & carried) + own_h;
      const Doubles g = to_doubles(sum_g) * fixed.g_unit,
                    h = to_doubles(sum_h >> shift) * fixed.h_unit;
      const Doubles other_g = all_g - g, other_h = all_h - h;
      const Doubles weight = h + rules.l2, other_weight = other_h + rules.l2;
      Doubles score = (g * g * other_weight + other_g * other_g * weight) / (weight * other_weight);
      const auto count = Wholes(sum_h & counts);
      score = (own_h & allowed) != 0 ? score : 0;
      score = count >= least_rows ? score : 0;
      score = count <= most_rows ? score : 0;
      score = (h < other_h ? h : other_h) >= rules.least_weight ? score : 0;
      best_bin = score > best ? i + Words{} : best_bin;
      best_g = score > best ? sum_g : best_g;
      best_h = score > best ? sum_h : best_h;
      best = score > best ? score : best;
    }
    NEUMA_UNROLL for (int f = 0; f < words; ++f) {
      cuts.score[first + f] = best[f];
      cuts.bin[first + f] = best_bin[f];
      cuts.sums[first + f] = {static_cast<std::int64_t>(best_g[f]), best_h[f]};
    }
  }
  return cuts;
}

/// In [0, 1), from a hash of each lane's number after `first`.
NEUMA_INLINE Vec uniform(std::uint32_t first) {
  simd::Bits x = (simd::lane_numbers() + first) * 0x9E3779B9U;
  x = (x ^ x >> 16) * 0x85EBCA6BU;
  x = (x ^ x >> 13) * 0xC2B2AE35U;
  return to_floats(x >> 8) * 0x1p-24F;
}

/// Far below, a probability would be denormal, and slow.
constexpr float least_exponent = -60;

/// For squared error and cross-entropy alike, the negative gradient is the truth less the score p.
/// The curvature is 1 for a target, and p (1 - p) for a probability.
GradientSizes write_gradients(const BoostedRows& rows, Gradient* gradients) {
  Vec most_g = 0.0F, most_h = 0.0F, total = 0.0F;
  simd::for_runs(rows.count, [&](std::size_t i, std::size_t n) {
    const Vec weight = load(rows.weights + i, n);
    Vec p = load(rows.sums + i, n), truth = load(rows.truths + i, n), h = weight;
    if (rows.label >= 0) {
      p = rows.offsets != nullptr ? simd::exp(max(p - load(rows.offsets + i, n), least_exponent))
                                  : simd::sigmoid(max(p, least_exponent));
      truth = select(truth == static_cast<float>(rows.label), Vec(1.0F), Vec(0.0F));
      h *= max(p * (1.0F - p), 1e-16F);
    }
    Vec g = weight * (truth - p);
    total += abs(g);
    const Vec chance = min(rows.base + rows.slope * abs(g), 1.0F);
    const Vec factor =
        select(uniform(rows.seed + i) < chance * rows.share, 1.0F / chance, Vec(0.0F));
    g *= factor;
    h *= factor;
    most_g = max(most_g, abs(g));
    most_h = max(most_h, h);
    float both[2][simd::lanes];
    store(both[0], g);
    store(both[1], h);
    for (std::size_t lane = 0; lane < n; ++lane)
      gradients[i + lane] = {both[0][lane], both[1][lane]};
  });
  return {{largest(most_g), largest(most_h)}, sum(total)};
}

void route(const BinnedSplit* splits, std::size_t split_count, std::size_t first, std::size_t count,
           std::uint16_t* nodes) {
  constexpr std::size_t abreast = std::size_t{4} * words;
  // NOLINTBEGIN(modernize-use-using)
  typedef std::uint8_t Bytes __attribute__((vector_size(abreast), aligned(1), may_alias));
  typedef std::uint16_t Shorts __attribute__((vector_size(2 * abreast), aligned(2), may_alias));
  // NOLINTEND(modernize-use-using)
  __builtin_memset(nodes, 0, (count + abreast) * sizeof *nodes);
  for (const BinnedSplit* split = splits; split < splits + split_count; ++split) {
    const std::uint8_t* const bins = split->bins + first;
    const std::uint16_t node = split->node, first_right = split->first_right, span = split->span;
    const Shorts left = Shorts{} + static_cast<std::uint16_t>(split->next), right = left + 1;
    for (std::size_t i = 0; i < count; i += abreast) {
      const Shorts own = __builtin_convertvector(*reinterpret_cast<const Bytes*>(bins + i), Shorts);
      const Shorts at = *reinterpret_cast<Shorts*>(nodes + i);
      const Shorts child = own - first_right <= span ? right : left;
      *reinterpret_cast<Shorts*>(nodes + i) = at == node ? child : at;
    }
  }
}

void log_sum_exp(const float* sums, std::size_t outputs, std::size_t stride, std::size_t count,
                 float* offsets) {
  simd::for_runs(count, [&](std::size_t i, std::size_t n) {
    Vec top = load(sums + i, n), total = 0.0F;
    for (std::size_t k = 1; k < outputs; ++k) top = max(top, load(sums + k * stride + i, n));
    for (std::size_t k = 0; k < outputs; ++k)
      total += simd::exp(max(load(sums + k * stride + i, n) - top, least_exponent));
    store(offsets + i, top + simd::log(total), n);
  });
}

}  // namespace
}  // namespace neuma::nn

template <>
const neuma::nn::TreeKernels& neuma::kernels_for<neuma::nn::TreeKernels, neuma::simd::isa>() {
  static constexpr nn::TreeKernels table = {nn::add_rows,        nn::combine, nn::best_cuts,
                                            nn::write_gradients, nn::route,   nn::log_sum_exp};
  return table;
}
