// The headers of WAV, AIFF and AU files.
//
// WAV and AIFF are rows of chunks: a four-letter name, a 32-bit size, the body, and a pad byte if
// the size is odd. One chunk describes the samples and one holds them, in either order.
#include <neuma/audio/decoder.h>

#include <algorithm>
#include <cmath>
#include <optional>

namespace neuma::audio {
namespace {

using Kind = PcmLayout::Kind;
constexpr std::uint64_t to_the_end = PcmLayout::to_the_end;

/// The start of a header or a chunk, which must have at least `least` bytes.
class Fields {
 public:
  Fields(Source& source, std::string_view name, std::uint64_t size, std::size_t least, Endian order)
      : bytes_(source.peek(std::min<std::uint64_t>(size, 64))), order_(order) {
    if (bytes_.size() >= least) return;
    fail(source.path(), ": the ", name, " is cut off: expected ", least, " bytes, found ",
         bytes_.size());
  }

  std::size_t size() const { return bytes_.size(); }
  std::uint64_t number(std::size_t at, int size) const {
    return read_unsigned(&bytes_[at], size, order_);
  }
  std::string text(std::size_t at) const { return bytes_.substr(at, 4); }

 private:
  std::string bytes_;
  Endian order_;
};

struct Chunk {
  std::string name;
  std::uint64_t start = 0, size = 0;  // Of the body.
};

bool starts_with_name(std::string_view bytes) {
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  return bytes.size() >= 8 && bytes[0] != ' ' &&
         std::all_of(bytes.begin(), bytes.begin() + 4, is_printable);
}

std::optional<Chunk> next_chunk(Source& source, const Chunk& previous, Endian order) {
  source.move_to(previous.start + previous.size);
  // Some writers leave the pad byte out.
  if (previous.size % 2 == 1 && !starts_with_name(source.peek(8))) source.take(1);
  const std::string_view head = source.take(8);
  if (head.size() < 8 || read_unsigned(head.data(), 8, order) == 0) return {};
  return Chunk{std::string(head.substr(0, 4)), source.position(),
               read_unsigned(&head[4], 4, order)};
}

/// Whether a size is what a program wrote that could not go back to fill it in: zero, or just under
/// 2 or 4 GiB. In a file of over 4 GiB, no 32-bit size can be trusted.
bool is_placeholder(std::uint64_t size, const Source& source) {
  return size == 0 || (size >= 0x7F000000 && size <= 0x80000000) || size >= 0xFFFF0000 ||
         source.size() > 0xFFFFFFFF;
}

/// How many bytes of samples follow, given the size that their chunk declares.
std::uint64_t sample_bytes(Source& source, std::uint64_t declared, Endian order) {
  if (!is_placeholder(declared, source)) return declared;
  // The size is true after all if a whole chunk starts where it points.
  const std::uint64_t start = source.position();
  if (declared + 8 > source.size() - std::min(start, source.size())) return to_the_end;
  source.move_to(start + declared);
  const std::string_view head = source.take(8);
  const bool is_chunk = starts_with_name(head) &&
                        read_unsigned(&head[4], 4, order) <= source.size() - source.position();
  source.move_to(start);
  return is_chunk ? declared : to_the_end;
}

void set_width(PcmLayout& layout, Kind kind, int bits) {
  layout.kind = kind;
  layout.bits = bits;
  layout.width = (bits + 7) / 8;
}

std::string wav_codec(std::uint64_t tag) {
  switch (tag) {
    case 0x02: return "Microsoft ADPCM";
    case 0x11: return "IMA ADPCM";
    case 0x31: return "GSM 6.10";
    case 0x38: return "NMS ADPCM";
    case 0x40: return "G.721 ADPCM";
    case 0x50: return "MP2";
    case 0x55: return "MP3";
    default: return cat("codec 0x", hexadecimal(tag).substr(12));
  }
}

/// The "fmt " chunk: tag, channels, rate, bytes a second, bytes a frame, bits a sample. In the
/// extensible form, the true tag is the start of a GUID at byte 24.
void read_wav_format(const Fields& fields, PcmLayout& layout) {
  const bool extensible = fields.number(0, 2) == 0xFFFE && fields.size() >= 28;
  const std::uint64_t tag = extensible ? fields.number(24, 4) & 0xFFFF : fields.number(0, 2);
  layout.channels = fields.number(2, 2);
  layout.rate = fields.number(4, 4);
  const std::uint64_t frame_bytes = fields.number(12, 2);
  const auto bits = static_cast<int>(fields.number(14, 2));
  // Cool Edit marks its floats, which it passes off as integers, by an extension that holds 1.
  if (tag == 1 && bits == 32 && fields.size() == 20 && fields.number(16, 4) == 0x10002)
    layout.codec = "Cool Edit's floats";
  switch (tag) {
    case 1: set_width(layout, Kind::signed_integer, bits); break;
    case 3: return set_width(layout, Kind::real, bits);
    case 6: return set_width(layout, Kind::a_law, 8);
    case 7: return set_width(layout, Kind::mu_law, 8);
    default: layout.codec = wav_codec(tag); return;
  }
  // A frame size that leaves room for the bits gives the container's width; any other is a slip.
  if (layout.channels > 0 && bits > 0 && frame_bytes % layout.channels == 0) {
    const auto container = static_cast<int>(frame_bytes / layout.channels);
    if (container > layout.width && container <= 8) {
      layout.padding = extensible ? 0 : container - layout.width;
      layout.width = container;
    }
  }
  if (layout.width == 1) layout.kind = Kind::unsigned_integer;
}

/// The "COMM" chunk: channels, frames, bits, the rate as an 80-bit float and, in AIFF-C, a codec.
void read_aiff_format(const Fields& fields, bool has_codec, PcmLayout& layout) {
  layout.channels = fields.number(0, 2);
  const int exponent = static_cast<int>(fields.number(8, 2)) - 16383 - 63;
  const double rate = std::ldexp(static_cast<double>(fields.number(10, 8)), exponent);
  layout.rate = static_cast<std::uint64_t>(std::min(rate + 0.5, 1e18));

  const auto bits = static_cast<int>(fields.number(6, 2));
  const std::string codec = has_codec ? lower(fields.text(18)) : "none";
  if (codec == "sowt" || codec == "42ni" || codec == "42n1" || codec == "23ni")
    layout.order = Endian::little;
  const struct {
    std::string_view name;
    Kind kind;
    int bits;
  } known[] = {{"none", Kind::signed_integer, bits},
               {"twos", Kind::signed_integer, bits},
               {"sowt", Kind::signed_integer, bits},
               {"raw ", Kind::unsigned_integer, 8},
               {"in24", Kind::signed_integer, 24},
               {"42ni", Kind::signed_integer, 24},
               {"42n1", Kind::signed_integer, 24},  // As libsndfile spells it.
               {"in32", Kind::signed_integer, 32},
               {"23ni", Kind::signed_integer, 32},
               {"fl32", Kind::real, 32},
               {"fl64", Kind::real, 64},
               {"alaw", Kind::a_law, 8},
               {"ulaw", Kind::mu_law, 8}};
  for (const auto& entry : known) {
    if (entry.name == codec) return set_width(layout, entry.kind, entry.bits);
  }
  layout.codec = codec == "ima4" ? "IMA ADPCM" : cat("codec \"", printable(fields.text(18)), '"');
}

[[noreturn]] void fail_for_lack(const Source& source, const PcmLayout& layout, const char* chunk) {
  fail(source.path(), ": the ", layout.container, " file is cut off or damaged: it has no \"",
       chunk, "\" chunk");
}

}  // namespace

PcmLayout read_wav_header(Source& source) {
  const Endian order = source.peek(4) == "RIFX" ? Endian::big : Endian::little;
  PcmLayout layout{.container = "WAV", .order = order};
  bool described = false;
  std::uint64_t start = 0;
  std::uint64_t long_size = 0;  // RF64 keeps the samples' size in a chunk of its own.
  std::optional<Chunk> chunk = Chunk{.start = source.position() + 12};
  while ((!described || start == 0) && (chunk = next_chunk(source, *chunk, order))) {
    if (chunk->name == "ds64") {
      long_size = Fields(source, "\"ds64\" chunk", chunk->size, 16, order).number(8, 8);
    } else if (chunk->name == "fmt ") {
      read_wav_format(Fields(source, "\"fmt \" chunk", chunk->size, 16, order), layout);
      described = true;
    } else if (chunk->name == "data") {
      start = chunk->start;
      layout.bytes = long_size > 0 ? long_size : sample_bytes(source, chunk->size, order);
    }
  }
  if (start == 0 || !described) fail_for_lack(source, layout, start == 0 ? "data" : "fmt ");
  source.move_to(start);
  return layout;
}

PcmLayout read_aiff_header(Source& source) {
  constexpr Endian order = Endian::big;
  const bool has_codec = source.peek(12).ends_with("AIFC");
  PcmLayout layout{.container = has_codec ? "AIFF-C" : "AIFF", .order = order};
  std::optional<std::uint64_t> frames;
  std::uint64_t start = 0;
  std::optional<Chunk> chunk = Chunk{.start = source.position() + 12};
  while ((!frames || start == 0) && (chunk = next_chunk(source, *chunk, order))) {
    if (chunk->name == "COMM") {
      const Fields fields(source, "\"COMM\" chunk", chunk->size, has_codec ? 22 : 18, order);
      read_aiff_format(fields, has_codec, layout);
      frames = fields.number(2, 4);
    } else if (chunk->name == "SSND") {
      // The body starts with the offset of the samples and a block size.
      const std::uint64_t lead = 8 + Fields(source, "\"SSND\" chunk", 8, 8, order).number(0, 4);
      start = chunk->start + lead;
      source.move_to(start);
      layout.bytes = sample_bytes(source, chunk->size - std::min(lead, chunk->size), order);
    }
  }
  if (start == 0 || !frames) fail_for_lack(source, layout, start == 0 ? "SSND" : "COMM");
  // The chunk may be padded beyond the last frame.
  if (*frames > 0 && layout.bytes != to_the_end) {
    layout.bytes = std::min(layout.bytes, *frames * layout.channels * layout.width);
  }
  source.move_to(start);
  return layout;
}

/// Six 32-bit fields: ".snd", the offset and the size of the samples, encoding, rate, channels.
PcmLayout read_au_header(Source& source) {
  const Endian order = source.peek(4) == ".snd" ? Endian::big : Endian::little;
  const Fields fields(source, "AU header", 24, 24, order);
  PcmLayout layout{"AU", fields.number(16, 4), fields.number(20, 4)};
  layout.order = order;
  const std::uint64_t encoding = fields.number(12, 4);
  if (encoding == 1 || encoding == 27) {
    set_width(layout, encoding == 1 ? Kind::mu_law : Kind::a_law, 8);
  } else if (encoding >= 2 && encoding <= 5) {
    set_width(layout, Kind::signed_integer, 8 * static_cast<int>(encoding - 1));
  } else if (encoding == 6 || encoding == 7) {
    set_width(layout, Kind::real, encoding == 6 ? 32 : 64);
  } else {
    layout.codec = encoding == 23                     ? "G.721 ADPCM"
                   : encoding == 24                   ? "G.722 ADPCM"
                   : encoding == 25 || encoding == 26 ? "G.723 ADPCM"
                                                      : cat("encoding ", encoding);
  }
  if (!is_placeholder(fields.number(8, 4), source)) layout.bytes = fields.number(8, 4);
  source.move_to(source.position() + std::max<std::uint64_t>(fields.number(4, 4), 24));
  return layout;
}

}  // namespace neuma::audio
