// Statistics of a column, or of the answers, along an order of the rows.
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/tasks/table/sheet.h>

namespace neuma::table {

using Values = std::vector<double>;
using Series = FunctionRef<double(std::size_t)>;
/// Each row, with another to compare it with.
using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;

inline constexpr std::size_t most_pairs = 2000;

/// For each row, the number of its class or its first target. Empty if there is nothing to predict.
struct Answers {
  std::vector<double> values;
  std::size_t classes = 0;
};

Rows in_order(std::size_t count);
Values along(const Rows& order, Series value);
/// The places of the values that are no gaps, from the least on.
Rows rising_order(const Values& values);

/// Whether it never falls or never rises. Gaps are passed over.
bool is_monotonic(Values values);
/// As the ticks of a clock are.
bool is_evenly_spaced(const Values& values);
/// The range of sorted whole numbers, in the largest unit that divides all their steps.
double range_in_units(const Values& sorted);
/// Whether sorted numbers were handed out, and not measured. Measurements leave uneven gaps
/// (as large in deviation as in mean), and n of them among r values coincide about n^2 / 2r times.
bool are_allotted(const Values& sorted);
/// Whether y is a formula in x, or a trend with noise: neither a drift, nor noise that was sorted.
bool is_function(const Values& x, const Values& y);

/// The rows of each class in this order; of all, if there are no classes.
std::vector<Rows> by_class(const Rows& order, const Answers& answers);
/// A sample of the rows that lie `lag` apart in these lists.
Pairs neighbours_in(const std::vector<Rows>& lists, std::size_t rows, std::size_t lag = 1);
/// The same first rows, each with any other of its class.
Pairs strangers_for(Pairs pairs, const Answers& answers);
/// How far apart the pairs are, on average.
double distance(const Pairs& pairs, Series value);
enum class Trend { rests, wanders, trends, sorted };
/// A column is sorted also if it starts anew now and then, as a second key or a grid's axis does.
Trend trend_of(const Pairs& neighbours, Series value);

/// Whether the table is sorted by its answers, in this order.
bool is_sorted_along(const Rows& order, const Answers& answers);
/// Whether the classes come in blocks with clean edges, which a measurement hardly ever makes.
bool comes_in_blocks(const Rows& order, const Answers& answers);
/// Whether a row's answer tends to be that of the row before.
bool answers_persist(const Rows& order, const Answers& answers);

}  // namespace neuma::table
