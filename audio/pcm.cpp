// Uncompressed samples to floats. An integer of n bytes is divided by 2^(8n - 1).
#include <neuma/audio/decoder.h>
#include <neuma/audio/kernels.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace neuma::audio {
namespace {

using Kind = PcmLayout::Kind;

constexpr std::size_t block_samples = 1 << 14;
constexpr std::uint64_t most_channels = 4096;

/// The value of a one-byte sample. ITU-T G.711 defines the two logarithmic codes: a sign, three
/// bits of exponent and four of mantissa, with some of the bits inverted.
float value_of_byte(Kind kind, int byte) {
  if (kind == Kind::unsigned_integer) return static_cast<float>(byte - 128) / 128;
  if (kind == Kind::signed_integer) return static_cast<float>((byte ^ 128) - 128) / 128;
  const int code = byte ^ (kind == Kind::a_law ? 0x55 : 0x7F);
  const int exponent = code >> 4 & 7;
  const int mantissa = code & 15;
  const int size = kind == Kind::mu_law ? ((8 * mantissa + 132) << exponent) - 132
                   : exponent == 0      ? 16 * mantissa + 8
                                        : (8 * mantissa + 132) << exponent;
  return static_cast<float>(code >= 128 ? size : -size) / 32768;
}

std::string encoding_name(const PcmLayout& layout) {
  if (layout.kind == Kind::a_law) return "A-law";
  if (layout.kind == Kind::mu_law) return "mu-law";
  return cat(layout.bits, layout.kind == Kind::real ? "-bit float" : "-bit PCM");
}

class PcmDecoder : public Decoder {
 public:
  PcmDecoder(Source source, const PcmLayout& layout)
      : source_(std::move(source)), layout_(layout), remaining_(layout.bytes) {
    format = {cat(layout.container, ", ", encoding_name(layout)), static_cast<int>(layout.rate),
              static_cast<int>(layout.channels)};
    for (int byte = 0; byte < 256; ++byte) byte_values_[byte] = value_of_byte(layout.kind, byte);
  }

  std::span<const float> read() override {
    const std::size_t frame_bytes = layout_.channels * layout_.width;
    const std::uint64_t wanted =
        std::min<std::uint64_t>(remaining_, block_samples / layout_.channels * frame_bytes);
    const std::string_view bytes = source_.take(wanted);
    remaining_ -= bytes.size();
    if (bytes.size() < wanted) {
      if (layout_.bytes != PcmLayout::to_the_end) {
        repairs.push_back(cat("cut off after ", layout_.bytes - remaining_, " of ", layout_.bytes,
                              " bytes of samples"));
      }
      remaining_ = 0;
    }
    samples_.resize(bytes.size() / frame_bytes * layout_.channels);
    if (layout_.width == 1) {
      for (std::size_t i = 0; i < samples_.size(); ++i) {
        samples_[i] = byte_values_[static_cast<unsigned char>(bytes[i])];
      }
    } else if (layout_.kind == Kind::real) {
      if (!copy_floats(bytes))
        layout_.width == 4 ? decode_reals<float>(bytes) : decode_reals<double>(bytes);
    } else {
      decode_integers(bytes);
    }
    done_ += samples_.size();
    return samples_;
  }

 private:
  /// False unless they are floats as we hold them, and all in range.
  bool copy_floats(std::string_view bytes) {
    if (layout_.width != 4 || layout_.order != Endian::little) return false;
    bytes.copy(reinterpret_cast<char*>(samples_.data()), samples_.size() * sizeof(float));
    const Level level = kernels<SampleKernels>().measure(samples_.data(), samples_.size());
    return level.peak <= static_cast<float>(largest_sample) && !std::isnan(level.squares);
  }

  template <class Real>
  void decode_reals(std::string_view bytes) {
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      char word[sizeof(Real)];
      std::copy_n(&bytes[i * sizeof word], sizeof word, word);
      if (layout_.order == Endian::big) std::reverse(word, word + sizeof word);
      const auto value = std::bit_cast<Real>(word);
      if (!(std::abs(value) <= static_cast<Real>(largest_sample))) refuse(value, done_ + i);
      samples_[i] = static_cast<float>(value);
    }
  }

  [[noreturn]] void refuse(double value, std::uint64_t sample) const {
    fail(source_.path(), ": frame ", sample / layout_.channels, " has a sample that is ",
         std::isnan(value)   ? "NaN"
         : std::isinf(value) ? "infinite"
                             : cat(value, ", where full scale is 1"));
  }

  void decode_integers(std::string_view bytes) {
    if (layout_.padding > 0) find_padding(bytes);
    const bool big = layout_.order == Endian::big;
    if (layout_.width == 2) {
      return kernels<SampleKernels>().decode_16_bits(bytes.data(), samples_.size(), big,
                                                     samples_.data());
    }
    // The top four bytes hold more than a float can.
    const std::size_t width = layout_.width;
    const int used = std::min(layout_.width - spare_top_, 4);
    const int step = big ? 1 : -1;
    const char* top = bytes.data() + (big ? spare_top_ : layout_.width - 1 - spare_top_);
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      const auto byte = [&](int n) -> std::uint32_t {
        return n < used ? static_cast<unsigned char>((top + i * width)[n * step]) : 0;
      };
      const std::uint32_t word = byte(0) << 24 | byte(1) << 16 | byte(2) << 8 | byte(3);
      samples_[i] = static_cast<float>(static_cast<std::int32_t>(word)) * 0x1p-31F;
    }
  }

  /// The standard puts spare bytes at the low end, as zeros, but ALSA's recorder puts them at the
  /// top. The first block with any sound in it tells which.
  void find_padding(std::string_view bytes) {
    if (bytes.find_first_not_of('\0') == std::string_view::npos) return;
    const std::size_t lowest = layout_.order == Endian::big ? layout_.width - 1 : 0;
    for (std::size_t i = lowest; i < bytes.size(); i += layout_.width) {
      if (bytes[i] != 0) spare_top_ = layout_.padding;
    }
    layout_.padding = 0;
  }

  Source source_;
  PcmLayout layout_;
  std::uint64_t remaining_, done_ = 0;
  int spare_top_ = 0;
  float byte_values_[256];
  std::vector<float> samples_;
};

}  // namespace

std::unique_ptr<Decoder> open_pcm(Source source, const PcmLayout& layout) {
  const auto expect = [&](bool holds, std::string_view expected, std::uint64_t found) {
    if (holds) return;
    fail(source.path(), ": damaged ", layout.container, " header: expected ", expected, ", found ",
         found);
  };
  expect(layout.channels >= 1 && layout.channels <= most_channels,
         cat("1 to ", most_channels, " channels"), layout.channels);
  expect(layout.rate >= 1 && layout.rate <= highest_stated_rate,
         cat("a rate of 1 to ", highest_stated_rate, " Hz"), layout.rate);
  expect(layout.bits >= 1 && layout.bits <= 64, "samples of 1 to 64 bits", layout.bits);
  expect(layout.kind != Kind::real || layout.bits == 32 || layout.bits == 64,
         "floats of 32 or 64 bits", layout.bits);
  return std::make_unique<PcmDecoder>(std::move(source), layout);
}

}  // namespace neuma::audio
