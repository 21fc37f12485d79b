// A checksum shows only that a page is as it was written. A tag editor or a converter may have
// written nonsense, and stb allocates and indexes by the sizes in these headers unchecked. Their
// layout is in the Vorbis I specification, sections 3.2.1, 4.2.4 and 5.2.1.
#include <neuma/audio/ogg.h>

#include <bit>
#include <cmath>

namespace neuma::audio {
namespace {

/// For all codebooks together. libvorbis's largest have 52,488 values each.
constexpr std::uint64_t most_values = 1 << 21;

/// The fields of a header packet, which start at each byte's lowest bit.
class Bits {
 public:
  Bits(std::string_view packet, std::string_view name) : packet_(packet), name_(name) {
    skip(56);  // The type, and "vorbis".
  }

  void expect(bool holds) const {
    if (!holds) fail("the Vorbis ", name_, " header is damaged near its byte ", at_ / 8);
  }

  void skip(std::uint64_t count) {
    expect(count <= 8 * std::uint64_t{packet_.size()} - at_);
    at_ += count;
  }

  std::uint64_t take(int count) {
    skip(count);
    std::uint64_t value = 0;
    for (std::uint64_t bit = at_; bit-- > at_ - count;)
      value = value << 1 | (packet_[bit / 8] >> bit % 8 & 1);
    return value;
  }

 private:
  std::string_view packet_, name_;
  std::uint64_t at_ = 0;
};

void check_comments(Bits bits) {
  bits.skip(8 * bits.take(32));  // The vendor's name.
  for (std::uint64_t count = bits.take(32); count > 0; --count) bits.skip(8 * bits.take(32));
}

/// A word of n bits uses up 2^-n of all strings of bits, so those shares add up to at most 1.
void check_word_lengths(Bits& bits, std::uint64_t entries) {
  std::uint64_t left = std::uint64_t{1} << 32;
  const auto add_words = [&](std::uint64_t count, std::uint64_t length) {
    bits.expect(length < 32 && count << (32 - length) <= left);
    left -= count << (32 - length);
  };
  if (bits.take(1) == 1) {  // Runs of rising lengths.
    for (std::uint64_t length = bits.take(5) + 1; entries > 0; ++length) {
      const std::uint64_t run = bits.take(std::bit_width(entries));
      bits.expect(run <= entries);
      add_words(run, length);
      entries -= run;
    }
    return;
  }
  const bool sparse = bits.take(1) == 1;
  for (; entries > 0; --entries) {
    if (!sparse || bits.take(1) == 1) add_words(1, bits.take(5) + 1);
  }
}

/// Returns the number of values that the codebook stands for.
std::uint64_t check_codebook(Bits& bits) {
  bits.expect(bits.take(24) == 0x564342);
  const std::uint64_t dimensions = bits.take(16);
  const std::uint64_t entries = bits.take(24);
  bits.expect(dimensions > 0 && entries > 0 && dimensions * entries <= most_values);
  check_word_lengths(bits, entries);
  if (const std::uint64_t lookup = bits.take(4); lookup > 0) {
    bits.skip(64);
    const std::uint64_t width = bits.take(4) + 1;
    // The first kind is a lattice, and lists only the values along one side.
    const auto side = static_cast<std::uint64_t>(std::pow(entries + 0.5, 1.0 / dimensions));
    bits.expect(lookup == 2 || (lookup == 1 && std::pow(side + 1, dimensions) <= INT32_MAX));
    bits.skip(1 + width * (lookup == 1 ? side : dimensions * entries));
  }
  return dimensions * entries;
}

void check_setup(Bits bits) {
  std::uint64_t values = 0;
  for (std::uint64_t books = bits.take(8) + 1; books > 0; --books) {
    values += check_codebook(bits);
    bits.expect(values <= most_values);
  }
}

}  // namespace

void check_vorbis_headers(std::string_view comments, std::string_view setup) {
  check_comments({comments, "comment"});
  check_setup({setup, "setup"});
}

}  // namespace neuma::audio
