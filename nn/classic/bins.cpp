#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/bins.h>
#include <neuma/nn/classic/blocks.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace neuma::nn {
namespace {

/// The bins of more rows are chosen from a sample, and from each feature's extremes.
constexpr std::size_t most_sampled = 65'000;

/// A byte at a time, by bits that order as the floats do.
void radix_sort(std::vector<float>& values) {
  std::vector<float> other(values.size());
  for (int shift = 0; shift < 32; shift += 8) {
    const auto digit = [&](float value) {
      const auto bits = std::bit_cast<std::uint32_t>(value);
      return (bits ^ (-(bits >> 31) | 1U << 31)) >> shift & 255;
    };
    std::array<std::uint32_t, 256> places{};
    for (const float value : values) ++places[digit(value)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const float value : values) other[places[digit(value)]++] = value;
    values.swap(other);
  }
}

/// As [features, 2 + rows]: the least value, the largest, and one row of each stretch of `x`.
Tensor sample_features(const RowSource& x) {
  const std::size_t count = std::min(x.rows, most_sampled);
  Tensor sample({x.columns, 2 + count});
  std::vector<float> row(x.columns), least(x.columns, INFINITY), most(x.columns, -INFINITY);
  Random random(1);
  for (std::size_t n = 0; n < count; ++n) {
    const std::size_t begin = std::uint64_t{n} * x.rows / count;
    const std::size_t end = std::uint64_t{n + 1} * x.rows / count;
    const std::size_t taken = begin + random.below(end - begin);
    for (std::size_t i = begin; i < end; ++i) {
      x.write(i, row.data());
      for (std::size_t f = 0; f < x.columns; ++f) {
        if (row[f] >= least[f] && row[f] <= most[f]) continue;
        check_feature(row[f], i, f);
        sample(f, 0) = least[f] = std::min(least[f], row[f]);
        sample(f, 1) = most[f] = std::max(most[f], row[f]);
      }
      for (std::size_t f = 0; i == taken && f < x.columns; ++f) sample(f, 2 + n) = row[f];
    }
  }
  return sample;
}

/// How many of the `edges`, which are one less than a power of two, lie below each value. The
/// searches go abreast, so that none waits for its last step.
void find_bins(std::span<const float> edges, const float* values, std::size_t stride,
               std::span<std::uint8_t> bins) {
  constexpr std::size_t abreast = 8;
  for (std::size_t first = 0; first < bins.size(); first += abreast, values += abreast * stride) {
    std::size_t at[abreast] = {};
    for (std::size_t step = (edges.size() + 1) / 2; step > 0; step /= 2) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < abreast; ++i)
        at[i] += step & -static_cast<std::size_t>(edges[at[i] + step - 1] < values[i * stride]);
    }
    std::copy_n(at, std::min(abreast, bins.size() - first), &bins[first]);
  }
}

}  // namespace

std::vector<BinnedFeatures::Bin> BinnedFeatures::choose_bins(std::span<const float> sorted) {
  std::size_t distinct = 1;
  for (std::size_t i = 1; i < sorted.size(); ++i) distinct += sorted[i] != sorted[i - 1] ? 1 : 0;
  std::vector<Bin> bins;
  for (std::size_t begin = 0, end = 0; begin < sorted.size(); begin = end) {
    // What is left is shared anew each time, so a very common value wastes no bins.
    const std::size_t spare = most_bins - bins.size();
    const std::size_t share = distinct <= spare ? 1 : (sorted.size() - begin + spare - 1) / spare;
    while (end < sorted.size() && (end < begin + share || sorted[end] == sorted[end - 1])) {
      distinct -= end == begin || sorted[end] != sorted[end - 1] ? 1 : 0;
      ++end;
    }
    bins.push_back({sorted[begin] + 0.0F, sorted[end - 1] + 0.0F});  // -0 becomes 0.
  }
  return bins;
}

void BinnedFeatures::choose_columns(const RowSource& x) {
  const Tensor sample = sample_features(x);
  parallel_job(x.columns, [&](std::size_t f) {
    std::vector<float> values(sample.row(f).begin() + (rows > most_sampled ? 0 : 2),
                              sample.row(f).end());
    radix_sort(values);
    bins_[f] = choose_bins(values);
  });
  std::vector<char> has_high;  // For each sampled row, in the last column. Empty if it is no flag.
  for (std::size_t f = 0; f < x.columns; ++f) {
    const std::span<const float> values = sample.row(f).subspan(2);
    const auto is_high = [&](std::size_t i) { return values[i] > bins_[f][0].most; };
    const bool is_flag = bins_[f].size() == 2;
    bool joins = is_flag && !has_high.empty() && columns.back().bins < most_bins;
    for (std::size_t i = 0; joins && i < values.size(); ++i) joins = !(is_high(i) & has_high[i]);
    if (joins) {
      columns.back() = {columns.back().feature, columns.back().bins + 1, true};
    } else {
      columns.push_back({f, bins_[f].size()});
      has_high.assign(is_flag ? values.size() : 0, 0);
    }
    column_of.push_back(columns.size() - 1);
    for (std::size_t i = 0; i < has_high.size(); ++i) has_high[i] |= is_high(i);
  }
}

BinnedFeatures::BinnedFeatures(const RowSource& x) : rows(x.rows), bins_(x.columns) {
  check_matrix(x.shape);
  choose_columns(x);
  std::vector<std::vector<float>> edges(x.columns);
  for (std::size_t f = 0; f < x.columns; ++f) {
    edges[f].assign(std::bit_ceil(bins_[f].size()) - 1, INFINITY);
    for (std::size_t b = 0; b + 1 < bins_[f].size(); ++b) edges[f][b] = threshold(f, b, b + 1);
  }
  const std::size_t width = columns.size();
  by_row_.resize(rows * width);
  by_column_.resize(rows * width + 64);  // A vector may read past the last row.
  constexpr std::size_t block = 256;
  for_blocks(rows, block, [&](std::size_t begin, std::size_t end) {
    Tensor values({(end - begin + 7) / 8 * 8, x.columns});
    for (std::size_t i = begin; i < end; ++i) x.write(i, values.row(i - begin).data());
    for (std::size_t c = 0; c < width; ++c) {
      const auto [feature, count, is_bundle] = columns[c];
      const std::span<std::uint8_t> own(&by_column_[c * rows + begin], end - begin);
      if (!is_bundle) find_bins(edges[feature], &values[feature], x.columns, own);
      // Where two are high in a row that was not sampled, the last counts.
      for (std::size_t bin = 1; is_bundle && bin < count; ++bin) {
        const float* const member = &values[feature + bin - 1];
        const float edge = edges[feature + bin - 1][0];
        for (std::size_t i = 0, stride = x.columns; i < own.size(); ++i)
          own[i] = member[i * stride] > edge ? bin : own[i];
      }
      std::uint8_t* const across = &by_row_[begin * width + c];
      for (std::size_t i = 0, stride = width; i < own.size(); ++i) across[i * stride] = own[i];
    }
  });
}

float BinnedFeatures::threshold(std::size_t feature, std::size_t lower_bin,
                                std::size_t upper_bin) const {
  const float below = bins_[feature][lower_bin].most;
  const float above = bins_[feature][upper_bin].least;
  const float halfway = below / 2 + above / 2;
  return halfway >= below && halfway < above ? halfway : below;
}

}  // namespace neuma::nn
