// Loops along a row of samples or levels.
#include <neuma/audio/kernels.h>
#include <neuma/audio/simd_sums.h>
#include <neuma/base/simd_math.h>

namespace neuma::audio {
namespace {

using namespace simd;

void decode_16_bits(const char* bytes, std::size_t count, bool big_endian, float* samples) {
  using Words = std::uint16_t __attribute__((vector_size(2 * width)));
  for_lanes(count, [&](std::size_t i, std::size_t n) {
    Words words[parts] = {};
    __builtin_memcpy(words, bytes + 2 * i, 2 * n);
    Bits codes;
    NEUMA_EACH_PART (p) codes.part[p] = __builtin_convertvector(words[p], BitRegister);
    const Bits top = big_endian ? codes << 24 | codes >> 8 << 16 : codes << 16;
    store(samples + i, to_floats(top) * 0x1p-31F, n);
  });
}

template <int channel>
struct EveryOther {
  static consteval int at(int i) { return 2 * i + channel; }
};

void mix_down(const float* samples, std::size_t frames, std::size_t channels, float* mono) {
  std::size_t i = 0;
  for (; channels == 2 && i + width <= frames; i += width) {
    // NOLINTNEXTLINE(modernize-use-auto): `auto` would lose the lower alignment.
    const Unaligned* pair = reinterpret_cast<const Unaligned*>(samples + 2 * i);
    *reinterpret_cast<Unaligned*>(mono + i) =
        (shuffle<EveryOther<0>>(pair[0], pair[1]) + shuffle<EveryOther<1>>(pair[0], pair[1])) *
        0.5F;
  }
  const float share = 1.0F / static_cast<float>(channels);
  for (; i < frames; ++i) {
    float total = samples[i * channels];
    for (std::size_t c = 1; c < channels; ++c) total += samples[i * channels + c];
    mono[i] = total * share;
  }
}

Level measure(const float* samples, std::size_t count) {
  Vec peak = 0.0F;
  Vec squares = 0.0F;
  for_lanes(count, [&](std::size_t i, std::size_t n) {
    const Vec x = load(samples + i, n);
    peak = max(peak, abs(x));
    squares = fma(x, x, squares);
  });
  return {largest(peak), sum(squares)};
}

NEUMA_INLINE_LONG Vec products(const float* x, const float* filter, std::size_t taps) {
  Vec total = load(x) * load(filter);
  for (std::size_t i = lanes; i < taps; i += lanes) {
    total = fma(load(x + i), load(filter + i), total);
  }
  return total;
}

/// Outputs that are `up` apart have the same filter, and inputs `down` apart. This makes `width`.
NEUMA_INLINE void filter_many(const ResamplerTables& tables, const float* x, const float* filter,
                              float* output) {
  Vec totals[width];
  NEUMA_UNROLL for (std::size_t k = 0; k < width; ++k) totals[k] =
      load(x + k * tables.down) * load(filter);
  for (std::size_t i = lanes; i < tables.taps; i += lanes) {
    NEUMA_UNROLL for (std::size_t k = 0; k < width; ++k) {
      totals[k] = fma(load(x + k * tables.down + i), load(filter + i), totals[k]);
    }
  }
  const Register values = sums(totals);
  if (tables.up == 1) {
    *reinterpret_cast<Unaligned*>(output) = values;
  } else {
    NEUMA_UNROLL for (std::size_t k = 0; k < width; ++k) output[k * tables.up] = values[k];
  }
}

std::size_t resample(const ResamplerTables& tables, ResamplerPosition& position, const float* input,
                     std::size_t count, float* output, std::size_t room) {
  const auto [up, down, phases, taps, filters] = tables;
  const std::uint32_t whole_step = down / up;
  const std::uint32_t phase_step = down % up;
  auto [sample, phase] = position;
  std::size_t made = 0;
  const std::size_t outputs = std::size_t{width} * up, inputs = std::size_t{width} * down;
  // The baseline is kept small.
  const bool by_periods = isa != Isa::baseline && phases == up;
  for (; by_periods && made + outputs <= room && sample + inputs + taps <= count; made += outputs) {
    const float* x = input + sample;
    for (std::size_t n = 0, p = phase; n < up; ++n) {
      filter_many(tables, x, filters + p * taps, output + made + n);
      const bool carry = p + phase_step >= up;
      p = p + phase_step - (carry ? up : 0);
      x += whole_step + carry;
    }
    sample += inputs;
  }
  for (; made < room && sample + taps <= count; ++made) {
    if (phases == up) {
      output[made] = sum(products(input + sample, filters + phase * taps, taps));
    } else {
      const std::uint64_t scaled = std::uint64_t{phase} * phases;
      const float* filter = filters + scaled / up * taps;
      const Vec before = products(input + sample, filter, taps);
      const Vec after = products(input + sample, filter + taps, taps);
      const float blend = static_cast<float>(scaled % up) / static_cast<float>(up);
      output[made] = sum(fma(after - before, blend, before));
    }
    phase += phase_step;
    const bool carry = phase >= up;
    phase -= carry ? up : 0;
    sample += whole_step + carry;
  }
  position = {sample, phase};
  return made;
}

float mean(const float* x, std::size_t count) {
  Vec total = 0.0F;
  for_lanes(count, [&](std::size_t i, std::size_t n) { total += load(x + i, n); });
  return sum(total) / static_cast<float>(count);
}

Spread spread(const float* samples, std::size_t count) {
  const float middle = mean(samples, count);
  Vec power = 0.0F;
  Vec change = 0.0F;
  Vec slow_change = 0.0F;
  // Whole vectors only, since lanes of zeros would lie far from the mean.
  std::size_t i = 0;
  for (; i + lanes + 8 <= count; i += lanes) {
    const Vec x = load(samples + i);
    const Vec step = load(samples + i + 1) - x;
    const Vec leap = load(samples + i + 8) - x;
    power = fma(x - middle, x - middle, power);
    change = fma(step, step, change);
    slow_change = fma(leap, leap, slow_change);
  }
  const auto used = static_cast<float>(i);
  return {middle, sum(power) / used, sum(change) / used, sum(slow_change) / used};
}

void level_rows(float* x, std::size_t rows, std::size_t columns) {
  const float level = mean(x, rows * columns);
  const float gain = 1 / (level < 1e-12F ? 1e-12F : level);
  for (float* row = x; row < x + rows * columns; row += columns) {
    for_lanes(columns, [&](std::size_t i, std::size_t n) {
      store(row + i, sqrt(sqrt(load(row + i, n) * gain)), n);
    });
    const float middle = mean(row, columns);
    for_lanes(columns,
              [&](std::size_t i, std::size_t n) { store(row + i, load(row + i, n) - middle, n); });
  }
}

void compress(float* x, std::size_t count, bool root, float gain, float offset) {
  for (std::size_t i = 0; i < count; i += lanes) {
    const Vec value = load(x + i, count - i);
    store(x + i, log(fma(root ? sqrt(value) : value, gain, offset)), count - i);
  }
}

void project(const float* x, std::size_t rows, const float* basis, std::size_t count,
             std::size_t size, float* y) {
  for (const float* row = x; row < x + rows * size; row += size) {
    for (const float* axis = basis; axis < basis + count * size; axis += size) {
      Vec total = 0.0F;
      for_lanes(size, [&](std::size_t i, std::size_t n) {
        total = fma(load(row + i, n), load(axis + i, n), total);
      });
      *y++ = sum(total);
    }
  }
}

}  // namespace
}  // namespace neuma::audio

template <>
const neuma::audio::SampleKernels&
neuma::kernels_for<neuma::audio::SampleKernels, neuma::simd::isa>() {
  using namespace audio;
  static constexpr SampleKernels table = {decode_16_bits, mix_down,   measure,  spread,
                                          resample,       level_rows, compress, project};
  return table;
}
