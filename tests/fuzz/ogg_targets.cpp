// Ogg Vorbis. Pages get their checksums mended, as if a faulty program had written them.
#include <neuma/audio/ogg.h>
#include <neuma/base/random.h>
#include <neuma/tests/fuzz/targets.h>

#include <cmath>

namespace neuma::fuzz {
namespace {

using audio::Page;

std::string with_checksums(std::string bytes) {
  for (std::size_t at = 0; (at = bytes.find("OggS", at)) != std::string::npos; ++at) {
    Page page{std::string_view(bytes).substr(at)};
    page.bytes = page.bytes.substr(0, page.stated_size());
    if (page.bytes.empty()) continue;
    std::string checksum;
    append_unsigned(checksum, page.checksum(), 4, Endian::little);
    bytes.replace(at + Page::checksum_at, 4, checksum);
    at += page.bytes.size() - 1;
  }
  return bytes;
}

void use_ogg(std::string_view bytes) {
  if (!bytes.starts_with("OggS")) fail("not Ogg");
  const ScratchFile file(with_checksums(std::string(bytes)));
  audio::Reader reader(file.path);
  require(reader.format().rate > 0 && reader.format().channels > 0, "a format makes sense");
  // A packet of one byte may stand for thousands of samples.
  for (std::size_t count = 0; count < 20'000;) {
    const std::span<const float> samples = reader.read();
    if (samples.empty()) return;
    double sum = 0;
    for (const float sample : samples) sum += sample * sample;
    require(std::isfinite(sum), "samples are finite");
    count += samples.size();
  }
}

struct Field {
  std::uint64_t value;
  int bits;
};

std::string header(char type, std::initializer_list<Field> fields) {
  std::string bytes = cat(type, "vorbis");
  int used = 0;
  for (const auto [value, bits] : fields) {
    for (int bit = 0; bit < bits; ++bit, used = (used + 1) % 8) {
      if (used == 0) bytes += '\0';
      bytes.back() = static_cast<char>(bytes.back() | (value >> bit & 1) << used);
    }
  }
  return bytes;
}

/// Each packet must be under 255 bytes.
std::string page(int number, int flags, const Inputs& packets) {
  std::string bytes = cat("OggS", '\0', static_cast<char>(flags));
  append_unsigned(bytes, number < 2 ? 0 : 400 * (number - 1), 8, Endian::little);  // Frames so far.
  for (const int field : {1, number, 0}) append_unsigned(bytes, field, 4, Endian::little);
  bytes += static_cast<char>(packets.size());
  for (const std::string& packet : packets) bytes += static_cast<char>(packet.size());
  return bytes + join(packets, "");
}

/// The smallest of decoders. Every string of bits is a word of its codebooks, so random packets
/// decode to noise.
std::string setup(std::uint64_t residue_type) {
  // clang-format off
  return header(5, {
      {1, 8},                                                            // Two codebooks:
      {0x564342, 24}, {1, 16}, {2, 24}, {0, 2}, {0, 10}, {0, 4},         // two scalars,
      {0x564342, 24}, {2, 16}, {4, 24}, {1, 1}, {1, 5}, {4, 3},          // and four vectors
      {1, 4}, {0xE2800001, 32}, {0x62800002, 32}, {0, 5}, {2, 2},        // on a lattice.
      {0, 6}, {0, 16},                                                   // A placeholder.
      {0, 6}, {1, 16}, {1, 5}, {0, 4}, {0, 3}, {0, 2}, {1, 8},           // A floor
      {0, 2}, {7, 4}, {40, 7},                                           // with three points.
      {0, 6}, {residue_type, 16}, {0, 24}, {32, 24}, {7, 24},            // A residue
      {1, 6}, {0, 8}, {1, 4}, {1, 4}, {1, 8}, {1, 8},                    // with two classes.
      {0, 6}, {0, 16}, {0, 1}, {1, 1}, {0, 8}, {2, 2}, {0, 2}, {0, 24},  // Coupled channels.
      {1, 6}, {0, 41}, {1, 41}, {1, 1}});                                // Short and long blocks.
  // clang-format on
}

Inputs ogg_samples() {
  Inputs samples;
  Random random(1);
  const std::string format =
      header(1, {{0, 32}, {2, 8}, {8000, 32}, {0, 48}, {0, 48}, {0x86, 8}, {1, 8}});
  const std::string comments =
      header(3, {{1, 32}, {'x', 8}, {1, 32}, {2, 32}, {0x3D61, 16}, {1, 8}});
  for (const int residue_type : {0, 1, 2}) {
    std::string file = page(0, 2, {format}) + page(1, 0, {comments, setup(residue_type)});
    for (const int number : {2, 3}) {
      Inputs packets(4);
      for (std::string& packet : packets) {
        append_unsigned(packet, random.bits() << 5 | 0b11110, 8, Endian::little);  // A long block.
        append_unsigned(packet, random.bits(), 8, Endian::little);
      }
      file += page(number, number == 3 ? 4 : 0, packets);
    }
    samples.push_back(with_checksums(file));
  }
  samples.push_back(samples[0] + samples[1]);
  return samples;
}

}  // namespace

const Target ogg_target = {"ogg", use_ogg, ogg_samples, "OggS|BCV|\1vorbis|\xFF\xFF\xFF\x7F"};

}  // namespace neuma::fuzz
