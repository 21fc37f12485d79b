// An Ogg file is a row of pages (RFC 3533). A page has a header with a checksum, a table of the
// sizes of its segments, and the segments, which join up into packets.
#pragma once

#include <neuma/audio/decoder.h>

namespace neuma::audio {

struct Page {
  static constexpr std::size_t header_bytes = 27, checksum_at = 22;

  std::string_view bytes;  // None at the end of the file.

  unsigned byte(std::size_t at) const { return static_cast<unsigned char>(bytes[at]); }
  std::uint64_t field(std::size_t at) const { return read_unsigned(&bytes[at], 4, Endian::little); }
  bool starts_vorbis() const { return (byte(5) & 2) != 0 && bytes.find("\1vorbis") == 28; }
  bool is_last() const { return (byte(5) & 4) != 0; }
  std::uint64_t stream() const { return field(14); }
  std::uint64_t number() const { return field(18); }
  std::size_t segments() const { return byte(26); }

  /// The size that the page at the start of `bytes` claims, or zero if no page starts there.
  std::size_t stated_size() const;
  /// A CRC of the page, with zeros in the checksum's own place.
  std::uint32_t checksum() const;
  /// Adds the segments to the last of `packets`, and starts another wherever one ends.
  void add_to(std::vector<std::string>& packets) const;
};

/// The next whole page that has the right checksum. It is valid until the source moves on.
Page next_page(Source& source);

/// Throws if the second or third packet of a Vorbis stream has sizes that cannot be true.
void check_vorbis_headers(std::string_view comments, std::string_view setup);

}  // namespace neuma::audio
