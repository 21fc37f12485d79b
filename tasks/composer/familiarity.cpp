#include <neuma/tasks/composer/familiarity.h>
#include <neuma/tasks/composer/patterns.h>

#include <algorithm>

namespace neuma::composer {
namespace {

constexpr std::size_t words = pattern_columns / 32;

/// The square of a value is its pattern's share.
template <class IsCommon>
float strangeness(const nn::SparseRow& piece, const IsCommon& is_common) {
  float share = 0;
  for (const auto [column, value] : piece) share += is_common(column) ? 0 : value * value;
  return share;
}

}  // namespace

void learn_familiarity(std::span<const nn::SparseRow> pieces, nn::Arrays& extras) {
  const std::size_t enough = pieces.size() / 100 + 1;
  std::vector<std::uint32_t> holders(pattern_columns);
  for (const nn::SparseRow& piece : pieces) {
    for (const nn::SparseValue& pattern : piece) ++holders[pattern.column];
  }
  std::vector<std::int32_t> common(words);
  for (std::size_t column = 0; column < pattern_columns; ++column)
    common[column / 32] |= (holders[column] >= enough ? 1 : 0) << column % 32;

  std::vector<float> shares;
  for (const nn::SparseRow& piece : pieces)
    shares.push_back(
        strangeness(piece, [&](auto column) { return holders[column] - 1 >= enough; }));
  const auto limit = shares.begin() + std::ssize(shares) * 98 / 100;
  std::nth_element(shares.begin(), limit, shares.end());
  extras.add("common_patterns", {words}, common);
  extras.add("strangeness_limit", nn::Tensor({1}, {*limit}));
}

bool is_unfamiliar(const nn::SparseRow& piece, const nn::Arrays& extras) {
  const std::vector<std::int32_t> common = extras.integers("common_patterns", {words});
  const auto is_common = [&](auto column) { return (common[column / 32] >> column % 32 & 1) != 0; };
  return strangeness(piece, is_common) > extras.floats("strangeness_limit", {1})[0];
}

}  // namespace neuma::composer
