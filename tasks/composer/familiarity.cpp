#include <neuma/base/math.h>
#include <neuma/base/ranking.h>
#include <neuma/nn/classic/pca.h>
#include <neuma/tasks/composer/familiarity.h>
#include <neuma/tasks/composer/patterns.h>

#include <algorithm>

namespace neuma::composer {
namespace {

constexpr std::size_t words = pattern_columns / 32;
constexpr std::size_t staples_per_family = 16, staple_count = staples_per_family * family_count;
constexpr std::size_t most_components = 32, least_pieces = 40;
constexpr double usual_share = 0.97;

float limit_of(std::vector<double> values, double share) {
  return quantile(sorted(std::move(values)), share);
}

/// The square of a value is its pattern's share.
template <class IsCommon>
float rarity(const nn::SparseRow& piece, const IsCommon& is_common) {
  float share = 0;
  for (const auto [column, value] : piece) share += is_common(column) ? 0 : value * value;
  return share;
}

/// The columns of each family's commonest patterns.
std::vector<std::int32_t> staples_of(std::span<const nn::SparseRow> pieces) {
  std::vector<double> sums(pattern_columns);
  for (const nn::SparseRow& piece : pieces) {
    for (const auto [column, value] : piece) sums[column] += value;
  }
  std::vector<std::int32_t> staples;
  for (std::size_t first = 0; first < pattern_columns; first += family_columns) {
    for (const std::size_t i : largest_first({&sums[first], family_columns}, staples_per_family))
      staples.push_back(first + i);
  }
  return staples;
}

void write_staples(const nn::SparseRow& piece, std::span<const std::int32_t> staples, float* row) {
  for (const std::uint32_t column : staples) {
    const auto found = std::partition_point(
        piece.begin(), piece.end(), [&](const auto& pattern) { return pattern.column < column; });
    *row++ = found != piece.end() && found->column == column ? found->value : 0;
  }
}

/// ln(|x - mean|^2 - sum_k (axis_k . (x - mean))^2)
double log_distance(const nn::SparseRow& piece, std::span<const std::int32_t> staples,
                    std::span<const float> mean, const nn::Tensor& axes) {
  float x[staple_count];
  write_staples(piece, staples, x);
  double square = 0;
  for (std::size_t d = 0; d < staple_count; ++d) {
    x[d] -= mean[d];
    square += double{x[d]} * x[d];
  }
  for (std::size_t k = 0; k < axes.rows(); ++k) {
    double along = 0;
    for (std::size_t d = 0; d < staple_count; ++d) along += double{axes(k, d)} * x[d];
    square -= along * along;
  }
  return math::log(std::max(square, 1e-9));
}

/// Of the least-squares line.
float slope_of(std::span<const double> x, std::span<const double> y) {
  double mean = 0, products = 0, squares = 0;
  for (const double value : x) mean += value / x.size();
  for (std::size_t i = 0; i < x.size(); ++i) {
    products += (x[i] - mean) * y[i];
    squares += (x[i] - mean) * (x[i] - mean);
  }
  return products / (squares + 1e-3);
}

/// Every second piece gives the plane, and the others, which are new to it, the line and the limit.
void learn_oddness(std::span<const nn::SparseRow> pieces, std::span<const std::size_t> lengths,
                   nn::Arrays& extras) {
  const std::vector<std::int32_t> staples = staples_of(pieces);
  nn::Tensor x({pieces.size() / 2, staple_count});
  for (std::size_t i = 0; i < x.rows(); ++i) write_staples(pieces[2 * i + 1], staples, &x(i, 0));
  const nn::Pca plane(x, std::min(most_components, x.rows() / 4));

  std::vector<double> log_lengths, oddness;
  for (std::size_t i = 0; i < pieces.size(); i += 2) {
    log_lengths.push_back(math::log(lengths[i]));
    oddness.push_back(log_distance(pieces[i], staples, plane.mean, plane.axes));
  }
  const float slope = slope_of(log_lengths, oddness);
  for (std::size_t i = 0; i < oddness.size(); ++i) oddness[i] -= slope * log_lengths[i];
  extras.add("staple_patterns", {staple_count}, staples);
  extras.add("staple_mean", {staple_count}, plane.mean);
  extras.add("staple_axes", plane.axes);
  extras.add("oddness_slope", nn::Tensor({1}, {slope}));
  extras.add("oddness_limit", nn::Tensor({1}, {limit_of(oddness, usual_share)}));
}

bool is_odd(const nn::SparseRow& piece, std::size_t length, const nn::Arrays& extras) {
  if (extras.find("staple_patterns") == nullptr) return false;
  const double distance =
      log_distance(piece, extras.integers("staple_patterns", {staple_count}),
                   extras.floats("staple_mean", {staple_count}),
                   extras.floats("staple_axes", {nn::any_length, staple_count}));
  return distance - extras.floats("oddness_slope", {1})[0] * math::log(length) >
         extras.floats("oddness_limit", {1})[0];
}

}  // namespace

void learn_rarity(std::span<const nn::SparseRow> pieces, double familiar_share,
                  nn::Arrays& extras) {
  const std::size_t enough = pieces.size() / 100 + 1;
  std::vector<std::uint32_t> holders(pattern_columns);
  for (const nn::SparseRow& piece : pieces) {
    for (const nn::SparseValue& pattern : piece) ++holders[pattern.column];
  }
  std::vector<std::int32_t> common(words);
  for (std::size_t column = 0; column < pattern_columns; ++column)
    common[column / 32] |= (holders[column] >= enough ? 1 : 0) << column % 32;

  std::vector<double> shares;
  for (const nn::SparseRow& piece : pieces)
    shares.push_back(rarity(piece, [&](auto column) { return holders[column] - 1 >= enough; }));
  extras.add("common_patterns", {words}, common);
  extras.add("rarity_limit", nn::Tensor({1}, {limit_of(shares, familiar_share)}));
}

bool is_rare(const nn::SparseRow& piece, const nn::Arrays& extras) {
  const std::vector<std::int32_t> common = extras.integers("common_patterns", {words});
  const auto is_common = [&](auto column) { return (common[column / 32] >> column % 32 & 1) != 0; };
  return rarity(piece, is_common) > extras.floats("rarity_limit", {1})[0];
}

void learn_familiarity(std::span<const nn::SparseRow> pieces, std::span<const std::size_t> lengths,
                       nn::Arrays& extras) {
  learn_rarity(pieces, usual_share, extras);
  if (pieces.size() >= least_pieces) learn_oddness(pieces, lengths, extras);
}

bool is_unfamiliar(const nn::SparseRow& piece, std::size_t length, const nn::Arrays& extras) {
  return is_rare(piece, extras) || is_odd(piece, length, extras);
}

}  // namespace neuma::composer
