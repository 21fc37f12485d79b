#pragma once

namespace neuma {

inline constexpr const char* release = "0.2.0";

}  // namespace neuma
