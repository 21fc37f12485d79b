// int8.h has the equation and the layout.
#include <neuma/base/isa_extensions.h>
#include <neuma/base/simd.h>
#include <neuma/nn/kernels/int8.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace neuma::nn {
namespace {

using namespace simd;
using std::size_t;

/// A register of sums. `add` gives lane i w[2i] times the low 16 bits of x[i], plus w[2i + 1] times
/// its high ones.
#if defined(NEUMA_SET_neon)
// The two rows are summed apart, so that one instruction multiplies and adds. SDOT would need x in
// two bytes and the weights shuffled, which leaves little of its gain.
struct PairSums {
  int32x4_t low, high;

  NEUMA_INLINE void add(const std::int8_t* w, BitRegister x) {
    const int16x8_t wide = vmovl_s8(vld1_s8(w));
    const int16x8_t halves = vreinterpretq_s16_u32(x);
    low = vmlal_s16(low, vget_low_s16(wide), vget_low_s16(halves));
    high = vmlal_high_s16(high, wide, halves);
  }
  NEUMA_INLINE BitRegister total() const { return vreinterpretq_u32_s32(vpaddq_s32(low, high)); }
};
#else
struct PairSums {
  BitRegister sums;

  NEUMA_INLINE void add(const std::int8_t* w, BitRegister x) {
#if defined(NEUMA_SET_avx512)
    const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(w));
    sums += BitRegister(_mm512_madd_epi16(_mm512_cvtepi8_epi16(bytes), __m512i(x)));
#elif defined(NEUMA_SET_avx2)
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(w));
    sums += BitRegister(_mm256_madd_epi16(_mm256_cvtepi8_epi16(bytes), __m256i(x)));
#elif defined(__SSE2__)
    const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(w));
    const __m128i wide = _mm_srai_epi16(_mm_unpacklo_epi8(bytes, bytes), 8);
    sums += BitRegister(_mm_madd_epi16(wide, __m128i(x)));
#else
    NEUMA_UNROLL for (int i = 0; i < width; ++i) {
      sums[i] += w[2 * i] * static_cast<std::int16_t>(x[i]) +
                 w[2 * i + 1] * static_cast<std::int16_t>(x[i] >> 16);
    }
#endif
  }
  NEUMA_INLINE BitRegister total() const { return sums; }
};
#endif

#if defined(NEUMA_SET_avx512) && !defined(NEUMA_EMULATE_AVX512)
struct VnniSums : PairSums {
  NEUMA_INLINE void add(const std::int8_t* w, BitRegister x) {
    const __m512i wide =
        _mm512_cvtepi8_epi16(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(w)));
    BitRegister result = sums;
    asm("vpdpwssd %2, %1, %0" : "+v"(result) : "v"(wide), "v"(x));
    sums = result;
  }
};
#else
using VnniSums = PairSums;
#endif

/// A stretch of one row of x, as `step` times whole numbers.
struct Rounded {
  alignas(4 * width) std::int16_t values[int8_stretch];
  float step;
};

void round_stretch(Rounded& to, const float* x, size_t count) {
  Vec top = 1e-30F;
  Vec not_finite = 0.0F;  // Becomes NaN, which the step carries into the result.
  for (size_t k = 0; k < count; k += lanes) {
    const Vec some = load(x + k, count - k);
    top = max(top, abs(some));
    not_finite += some * 0.0F;
  }
  const float range = largest(top);
  to.step = range / 32767 + sum(not_finite);
  const float gain = 32767 / range;
  for (size_t k = 0; k < count; k += lanes) {
    // Adding 1.5 x 2^23 rounds to a whole number, and leaves it in the lowest bits.
    const Bits whole = as_bits(load(x + k, count - k) * gain + 0x1.8p23F);
    using Shorts = std::int16_t __attribute__((vector_size(2 * width)));
    NEUMA_EACH_PART (i) {
      const Shorts shorts = __builtin_convertvector(whole.part[i], Shorts);
      __builtin_memcpy(to.values + k + i * width, &shorts, sizeof shorts);
    }
  }
}

/// y = start + x W, for one stretch.
struct Stretch {
  Matrix y;
  ConstMatrix start;
  const Rounded* x;
  size_t pairs;
  const float* scales;
  const std::int8_t* w;
  size_t panel_step;
};

/// Keeps the sums of `rows` x `panels` Vecs of y, from column j on, in registers.
template <class Sums, int rows, int panels>
[[gnu::noinline]] void tile(const Stretch& s, size_t j) {
  Sums sums[rows * panels * parts];
  NEUMA_UNROLL for (Sums& sum : sums) sum = Sums();
  const std::int8_t* w = s.w + j / lanes * s.panel_step;
  for (size_t k = 0; k < s.pairs; ++k, w += 2 * lanes) {
    NEUMA_UNROLL for (int n = 0; n < rows * panels; ++n) {
      std::uint32_t pair = 0;
      __builtin_memcpy(&pair, s.x[n / panels].values + 2 * k, sizeof pair);
      const std::int8_t* const panel = w + n % panels * s.panel_step;
      NEUMA_EACH_PART (i) sums[n * parts + i].add(panel + 2 * width * i, pair + BitRegister{});
    }
  }
  NEUMA_UNROLL for (int n = 0; n < rows * panels; ++n) {
    const size_t row = n / panels;
    const size_t column = j + n % panels * lanes;
    const size_t count = s.y.columns - column;
    Bits whole;
    NEUMA_EACH_PART (i) whole.part[i] = sums[n * parts + i].total();
    const Vec product = to_floats(whole) * (load(s.scales + column) * s.x[row].step);
    store(s.y.row(row) + column, load(s.start.row(row) + column, count) + product, count);
  }
}

/// The Vecs in a tile. Rows share the work of widening the weights; a single row takes several
/// panels instead, to hide the latency of its sums.
constexpr int tile_size = width == 1 ? 1 : parts > 2 ? 2 : parts == 2 ? 4 : 16;
constexpr int tile_rows = smaller(tile_size, 4);

template <class Sums, int rows>
void multiply_rows(const Matrix& y, const ConstMatrix& x, const float* w, const float* bias) {
  constexpr int panels = smaller(tile_size / rows, 4);
  const Int8Layout layout{x.columns, y.columns};
  Rounded rounded[rows];
  for (size_t k = 0; k < x.columns; k += int8_stretch) {
    const size_t depth = smaller(int8_stretch, x.columns - k);
    for (int r = 0; r < rows; ++r) round_stretch(rounded[r], x.row(r) + k, depth);
    const Stretch stretch{.y = y,
                          .start = k == 0 ? every_row(bias) : ConstMatrix(y),
                          .x = rounded,
                          .pairs = divide_up(depth, 2),
                          .scales = w,
                          .w = reinterpret_cast<const std::int8_t*>(w) + layout.place(k, 0),
                          .panel_step = layout.panel_step()};
    size_t j = 0;
    for (; j + (panels - 1) * lanes < y.columns; j += panels * lanes)
      tile<Sums, rows, panels>(stretch, j);
    for (; j < y.columns; j += lanes) tile<Sums, rows, 1>(stretch, j);
  }
}

template <class Sums>
void multiply(const Matrix& y, const ConstMatrix& x, const float* w, const float* bias) {
  size_t i = 0;
  for (; i + tile_rows <= y.rows; i += tile_rows)
    multiply_rows<Sums, tile_rows>(y.some_rows(i, tile_rows), x.some_rows(i, tile_rows), w, bias);
  // A single row has too few sums to hide the latency of VNNI.
  for (; i < y.rows; ++i) multiply_rows<PairSums, 1>(y.some_rows(i, 1), x.some_rows(i, 1), w, bias);
}

}  // namespace
}  // namespace neuma::nn

template <>
const neuma::nn::Int8Kernels& neuma::kernels_for<neuma::nn::Int8Kernels, neuma::simd::isa>() {
  static constexpr nn::Int8Kernels table = {nn::multiply<nn::PairSums>};
  static constexpr nn::Int8Kernels with_vnni = {nn::multiply<nn::VnniSums>};
  return simd::isa == Isa::avx512 && has_extension(Extension::vnni) ? with_vnni : table;
}
