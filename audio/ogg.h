// An Ogg file is a row of pages (RFC 3533). A page has a header with a checksum, a table of the
// sizes of its segments, and the segments, which join up into packets. Streams that run side by
// side make a link, and files joined end to end, or a recording of radio, are a chain of links.
#pragma once

#include <neuma/audio/decoder.h>

#include <map>

namespace neuma::audio {

struct Page {
  static constexpr std::size_t header_bytes = 27, checksum_at = 22;

  std::string_view bytes;  // None at the end of the file.

  unsigned byte(std::size_t at) const { return static_cast<unsigned char>(bytes[at]); }
  std::uint64_t field(std::size_t at) const { return read_unsigned(&bytes[at], 4, Endian::little); }
  bool is_first() const { return (byte(5) & 2) != 0; }
  bool starts_vorbis() const { return is_first() && bytes.find("\1vorbis") == 28; }
  bool is_last() const { return (byte(5) & 4) != 0; }
  /// The frames up to the end of the last packet that ends here: its granule position.
  std::uint64_t granule() const { return read_unsigned(&bytes[6], 8, Endian::little); }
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

/// The pages of the link that starts at a source's position. Lost pages are added to `repairs`.
class Link {
 public:
  Link(Source& source, std::vector<std::string>& repairs) : source_(source), repairs_(repairs) {}

  /// The next whole page that has the right checksum; none at the end of the link. It is valid
  /// until the source moves on.
  Page next();
  /// Whether pages of its stream are missing just before the last one given.
  bool follows_gap() const { return follows_gap_; }
  const Source& source() const { return source_; }

 private:
  Source& source_;
  std::vector<std::string>& repairs_;
  std::map<std::uint64_t, std::uint64_t> next_numbers_;  // Of each stream that has not ended.
  bool past_first_pages_ = false, follows_gap_ = false;
};

/// Decodes a link's first stream. Null if it is not Vorbis that stb decodes rightly.
std::unique_ptr<Decoder> open_vorbis(Link link);

/// Throws if the second or third packet of a Vorbis stream has sizes that cannot be true.
void check_vorbis_headers(std::string_view comments, std::string_view setup);

}  // namespace neuma::audio
