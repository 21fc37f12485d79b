#include <neuma/audio/ogg.h>

#include <array>

namespace neuma::audio {
namespace {

constexpr auto checksum_table = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t sum = byte << 24;
    for (int bit = 0; bit < 8; ++bit) sum = sum << 1 ^ (sum >> 31) * 0x04C11DB7;
    table[byte] = sum;
  }
  return table;
}();

}  // namespace

std::size_t Page::stated_size() const {
  if (bytes.size() < header_bytes || !bytes.starts_with("OggS")) return 0;
  std::size_t size = header_bytes + segments();
  if (size > bytes.size()) return 0;
  for (std::size_t i = 0; i < segments(); ++i) size += byte(header_bytes + i);
  return size;
}

std::uint32_t Page::checksum() const {
  std::uint32_t sum = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const bool own_place = i >= checksum_at && i < checksum_at + 4;
    sum = sum << 8 ^ checksum_table[sum >> 24 ^ (own_place ? 0 : byte(i))];
  }
  return sum;
}

void Page::add_to(std::vector<std::string>& packets) const {
  for (std::size_t i = 0, at = header_bytes + segments(); i < segments(); ++i) {
    const std::size_t size = byte(header_bytes + i);
    packets.back() += bytes.substr(at, size);
    at += size;
    if (size < 255) packets.emplace_back();
  }
}

Page next_page(Source& source) {
  while (true) {
    Page page{source.peek(Page::header_bytes + 255)};
    if (page.bytes.size() < Page::header_bytes) return {};
    if (const std::size_t size = page.stated_size(); size > 0) {
      page.bytes = source.peek(size);
      if (page.bytes.size() == size && page.checksum() == page.field(Page::checksum_at))
        return {source.take(size)};
    }
    const std::size_t next = page.bytes.find('O', 1);
    source.take(next == std::string_view::npos ? page.bytes.size() : next);
  }
}

}  // namespace neuma::audio
