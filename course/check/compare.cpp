// Compares a result with the right one, and tells from its numbers what went wrong.
#include "check.h"
#include <cstdio>

namespace course::check {
namespace {

std::string digits(float value) {
  if (!std::isfinite(value)) return std::isnan(value) ? "NaN" : "infinite";
  char text[32];
  std::snprintf(text, sizeof text, "%.5g", value + 0.0);
  return text;
}

/// The places where they differ by more than `tolerance` times the largest expected value.
Integers differences(const Numbers& got, const Numbers& expected, float tolerance) {
  float largest = 0;
  for (const float value : expected.values) largest = std::max(largest, std::abs(value));
  Integers places;
  for (int i = 0; i < got.values.size(); ++i) {
    if (!(std::abs(got.values[i] - expected.values[i]) <= tolerance * largest)) places.push_back(i);
  }
  return places;
}

bool same_shape(const Numbers& a, const Numbers& b) {
  return a.shape == b.shape && a.values.size() == b.values.size();
}

bool agree(const Numbers& got, const Numbers& expected, float tolerance) {
  return same_shape(got, expected) && std::isfinite(sum(expected)) &&
         differences(got, expected, tolerance).size() == 0;
}

bool matches(const Numbers& got, const Slip& slip, float tolerance) {
  if (!slip.symptom) return agree(got, slip.result, tolerance);
  return slip.symptom == Symptom::any || !std::isfinite(sum(got));
}

/// For a mistake that the check does not know.
std::string general_hint(const Numbers& got, const Numbers& expected, float tolerance) {
  if (!same_shape(got, expected)) {
    const bool swapped = got.shape == std::vector(expected.shape.rbegin(), expected.shape.rend());
    return swapped ? "Its rows and columns are swapped." : "The comment gives the result's shape.";
  }
  if (!std::isfinite(sum(got))) {
    return "Look for a division by 0, the logarithm or root of a number that is not above 0, an "
           "overflow, a variable with no first value, or a read outside an array.";
  }
  if (!std::isfinite(sum(got * got))) return "It is huge. Does each variable get a first value?";
  if (sum(got * got) == 0)
    return "All of it is 0. Is the result stored? Is a quotient of two ints rounded down to 0?";
  if (agree(0 - got, expected, tolerance)) return "Only the sign is wrong.";
  const float factor = sum(got * expected) / sum(expected * expected);
  if (got.values.size() > 2 && agree(got / factor, expected, tolerance))
    return cat("Every value is ", digits(factor), " times the right one.");
  const Integers places = differences(got, expected, tolerance);
  if (std::ranges::all_of(places, [&](int i) { return got.values[i] == 0; }))
    return "The wrong values are all 0. Does a condition, or a loop's start or end, skip them?";
  if (agree(got, expected, 0.01F))
    return "It is close. Is a constant rounded, or a small term missing?";
  if (places[0] > 0 && places[0] + places.size() == got.values.size())
    return "It starts right, and is wrong from there on. Is a sum not reset for the next value?";
  return "Compare each index and sign with the equation. What you print is shown here.";
}

void compare(const std::string& name, const Numbers& got, const Numbers& expected, Slips slips,
             float tolerance, const char* source) {
  if (agree(got, expected, tolerance)) return;
  std::string finding =
      cat(name, " has the shape ", got.shape_text(), ", and should have ", expected.shape_text());
  if (same_shape(got, expected)) {
    const Integers places = differences(got, expected, tolerance);
    const int first = places[0], count = got.values.size();
    finding = cat(name, got.place_text(first), " is ", digits(got.values[first]),
                  ", and should be ", digits(expected.values[first]), source,
                  count > 1 ? cat(" (wrong: ", places.size(), " of ", count, ")") : "");
  }
  for (const Slip& slip : slips) {
    if (matches(got, slip, tolerance)) wrong(finding, slip.hint);
  }
  wrong(finding, general_hint(got, expected, tolerance));
}

}  // namespace

void expect(const std::string& name, const Numbers& got, const Numbers& expected, Slips slips) {
  compare(name, got, expected, slips, 1e-4F, "");
}

void expect_gradient(const std::string& name, const Numbers& got, const Numbers& numeric,
                     Slips slips) {
  compare(name, got, numeric, slips, 1e-3F, " by the numeric gradient");
}

}  // namespace course::check
