#pragma once

namespace neuma {

inline constexpr const char* release = "0.1.0";

}  // namespace neuma
