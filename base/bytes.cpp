#include <neuma/base/bytes.h>

#include <bit>
#include <cstring>

namespace neuma {

static_assert(std::endian::native == std::endian::little, "neuma needs a little-endian CPU");

std::uint64_t hash(std::string_view bytes, std::uint64_t seed) {
  // Each word is mixed with its position and the results are added, so no step waits for another.
  std::uint64_t sum = mix(seed + 1) + bytes.size();
  std::uint64_t position = seed;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    position += 0x9E3779B97F4A7C15;
    sum += mix(word ^ position);
  }
  return mix(mix(sum) ^ read_unsigned(bytes.data(), static_cast<int>(bytes.size()), Endian::big));
}

std::string hexadecimal(std::uint64_t value) {
  std::string text;
  for (int shift = 60; shift >= 0; shift -= 4) text += "0123456789abcdef"[value >> shift & 15];
  return text;
}

}  // namespace neuma
