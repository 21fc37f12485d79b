#pragma once

namespace neuma {

/// Zero where there is no whole, as for the precision of a label that is never predicted.
constexpr double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace neuma
