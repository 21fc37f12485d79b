// Whole numbers in files, and a hash. Bytes are held in std::string and std::string_view.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace neuma {

enum class Endian { little, big };

/// The unsigned number in the `size` bytes at `bytes`.
inline std::uint64_t read_unsigned(const char* bytes, int size, Endian order) {
  std::uint64_t value = 0;
  for (int i = 0; i < size; ++i) {
    value = value << 8 | static_cast<unsigned char>(bytes[order == Endian::big ? i : size - 1 - i]);
  }
  return value;
}

inline void append_unsigned(std::string& bytes, std::uint64_t value, int size, Endian order) {
  for (int i = 0; i < size; ++i) {
    bytes += static_cast<char>(value >> 8 * (order == Endian::big ? size - 1 - i : i));
  }
}

/// The memory of a vector or span of numbers, which is little-endian on every supported CPU.
template <class Numbers>
std::string_view bytes_of(const Numbers& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(*numbers.data())};
}

/// Scrambles 64 bits one to one: the output function of SplitMix64 (Steele, Lea and Flood, "Fast
/// splittable pseudorandom number generators"), with Stafford's constants.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

/// A hash that notices accidents, not attacks. Pass an earlier hash as `seed` to chain.
std::uint64_t hash(std::string_view bytes, std::uint64_t seed = 0);
/// Sixteen hexadecimal digits.
std::string hexadecimal(std::uint64_t value);

}  // namespace neuma
