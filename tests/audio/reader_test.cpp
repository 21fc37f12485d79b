#include <neuma/audio/front_end.h>
#include <neuma/audio/mel.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/bytes.h>
#include <neuma/base/files.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;
using namespace neuma::audio;

namespace {

using namespace std::string_literals;
using Signal = std::vector<float>;
constexpr Endian little = Endian::little, big = Endian::big;

std::string number(std::uint64_t value, int size, Endian order = little) {
  std::string bytes;
  append_unsigned(bytes, value, size, order);
  return bytes;
}

std::string chunk(const std::string& name, const std::string& body, Endian order = little) {
  return name + number(body.size(), 4, order) + body + std::string(body.size() % 2, '\0');
}

std::string format_body(int tag, int channels, int width, int bits, Endian order = little) {
  return number(tag, 2, order) + number(channels, 2, order) + number(8000, 4, order) +
         number(8000 * channels * width, 4, order) + number(channels * width, 2, order) +
         number(bits, 2, order);
}

std::string wav(const std::string& chunks) { return chunk("RIFF", "WAVE" + chunks); }
std::string wav(int tag, int width, int bits, const std::string& data) {
  return wav(chunk("fmt ", format_body(tag, 1, width, bits)) + chunk("data", data));
}

std::string aiff(const std::string& codec, int bits, const std::string& data) {
  const std::string rate = "\x40\x0B\xFA\0\0\0\0\0\0\0"s;  // 8000
  const std::string common = number(1, 2, big) + number(2, 4, big) + number(bits, 2, big) + rate;
  const std::string sound = number(2, 4, big) + number(0, 4, big) + "??" + data;
  return chunk("FORM",
               (codec.empty() ? "AIFF" : "AIFC") + chunk("SSND", sound, big) +
                   chunk("COMM", common + codec, big),
               big);
}

std::string au(int encoding, std::uint64_t size, const std::string& data) {
  return ".snd" + number(28, 4, big) + number(size, 4, big) + number(encoding, 4, big) +
         number(8000, 4, big) + number(1, 4, big) + "note" + data;
}

/// 0.5 and -0.25, as integers of `width` bytes.
std::string pair(int width, Endian order = little) {
  return number(0x40ULL << 8 * (width - 1), width, order) +
         number(0xE0ULL << 8 * (width - 1), width, order);
}

const Signal the_pair = {0.5F, -0.25F};
const std::string format16 = chunk("fmt ", format_body(1, 1, 2, 16));

Signal read_all(Reader& reader) {
  Signal samples;
  for (std::span<const float> block; !(block = reader.read()).empty();) {
    samples.insert(samples.end(), block.begin(), block.end());
  }
  return samples;
}

/// The ending says nothing, or the wrong thing.
Signal decoded(const std::string& bytes) {
  const test::TemporaryFolder folder;
  Reader reader(folder.write("sound.mp3", bytes));
  return read_all(reader);
}

bool refused(const std::string& bytes, std::string_view cause) {
  return test::fails_with(cat("sound.mp3: ", cause), [&] { decoded(bytes); });
}

TEST_CASE("every encoding of WAV reads the same") {
  test::for_each_isa([] {
    CHECK(decoded(wav(1, 1, 8, "\xC0\x60")) == the_pair);
    for (int width = 2; width <= 8; ++width) {
      CHECK(decoded(wav(1, width, 8 * width - 3, pair(width))) == the_pair);
      const std::string chunks = chunk("fmt ", format_body(1, 1, width, 8 * width, big), big) +
                                 chunk("data", pair(width, big), big);
      CHECK(decoded(chunk("RIFX", "WAVE" + chunks, big)) == the_pair);
    }
  });
  CHECK(decoded(wav(3, 4, 32, std::string(bytes_of(the_pair)))) == the_pair);
  CHECK(decoded(wav(3, 8, 64, std::string(bytes_of(std::vector{0.5, -0.25})))) == the_pair);
  CHECK(decoded(wav(6, 1, 8, "\xD5\x2A")) == Signal{8 / 32768.F, -32256 / 32768.F});
  CHECK(decoded(wav(7, 1, 8, "\xFE\0"s)) == Signal{8 / 32768.F, -32124 / 32768.F});

  const std::string extension =
      number(22, 2) + number(20, 2) + number(4, 4) + number(1, 4) + std::string(12, 'x');
  CHECK(decoded(wav(chunk("fmt ", format_body(0xFFFE, 1, 4, 32) + extension) +
                    chunk("data", pair(4)))) == the_pair);
  // 24 bits in four bytes, at the top and at the bottom.
  CHECK(decoded(wav(1, 4, 24, pair(4))) == the_pair);
  CHECK(decoded(wav(1, 4, 24, number(0x400001, 4) + number(0xE00000, 4))) ==
        Signal{0.5F + 0x1p-23F, -0.25F});
}

TEST_CASE("AIFF and AU read the same") {
  CHECK(decoded(aiff("", 8, pair(1) + "padding")) == the_pair);
  CHECK(decoded(aiff("", 20, pair(3, big))) == the_pair);
  CHECK(decoded(aiff("sowt", 16, pair(2))) == the_pair);
  CHECK(decoded(aiff("42n1", 24, pair(3))) == the_pair);
  CHECK(decoded(aiff("fl32", 32, "\x3F\0\0\0\xBE\x80\0\0"s)) == the_pair);
  CHECK(decoded(au(3, 4, pair(2, big) + "more")) == the_pair);
  CHECK(decoded(au(4, 0xFFFFFFFF, pair(3, big))) == the_pair);
}

TEST_CASE("odd chunks and wrong sizes lose no samples") {
  const std::string data = chunk("data", pair(2));
  CHECK(decoded(wav(chunk("bext", "odd") + format16 + data + "LIST\xFF\0\0\0cut"s)) == the_pair);
  CHECK(decoded(wav("JUNK\3\0\0\0odd"s + format16 + data)) == the_pair);
  CHECK(decoded(wav(data + format16)) == the_pair);
  CHECK(decoded(wav(chunk("JUNK", std::string(200000, 'x')) + format16 + data)) == the_pair);
  CHECK(decoded("ID3\4\0\0\0\0\0\2.."s + wav(format16 + data)) == the_pair);
  CHECK(decoded("ID3\4\0\0\0\0\0\2.."s + std::string(9000, '\0') + wav(format16 + data)) ==
        the_pair);
  for (const std::uint64_t size : {0U, 1000U, 0x7FFFF000U, 0xFFFFFFFFU}) {
    CHECK(decoded("RIFF\0\0\0\0WAVE"s + format16 + "data" + number(size, 4) + pair(2) + "x") ==
          the_pair);
  }
  const std::string sizes = chunk("ds64", number(0, 8) + number(4, 8) + number(2, 8));
  CHECK(decoded("RF64\xFF\xFF\xFF\xFFWAVE" + sizes + format16 + "data\xFF\xFF\xFF\xFF" + pair(2) +
                chunk("LIST", "info")) == the_pair);
}

TEST_CASE("what cannot be read is refused with its cause") {
  CHECK(refused("", "the file is empty"));
  CHECK(refused("<html>", "this is an HTML page, not audio"));
  CHECK(refused("#EXTM3U\nother.mp3\n", "this is a playlist, not audio"));
  CHECK(refused(std::string(9000, '\0'), "not audio (it holds only tags or zeros)"));
  CHECK(refused(wav(0x38, 2, 4, pair(2)), "NMS ADPCM in WAV cannot be decoded"));
  CHECK(refused(au(26, 4, pair(2)), "G.723 ADPCM in AU cannot be decoded"));
  CHECK(refused(wav(format16), "the WAV file is cut off or damaged: it has no \"data\" chunk"));
  CHECK(refused(wav(format16).substr(0, 30), "the \"fmt \" chunk is cut off"));
  CHECK(refused(wav(format16 + chunk("data", "") + chunk("LIST", "info")),
                "the file has no samples"));
  CHECK(refused(wav(3, 4, 32, std::string(bytes_of(Signal{0, NAN}))),
                "frame 1 has a sample that is NaN"));
  CHECK(refused(wav(3, 4, 32, std::string(bytes_of(Signal{INFINITY}))),
                "frame 0 has a sample that is infinite"));
  CHECK(refused(wav(chunk("fmt ", format_body(1, 0, 2, 16)) + chunk("data", "ab")),
                "damaged WAV header: expected 1 to 4096 channels, found 0"));

  const test::TemporaryFolder folder;
  folder.write("a.wav", wav(1, 2, 16, pair(2)));
  CHECK(test::fails_with("too short", [&] { beat_matrices(Reader(folder / "a.wav")); }));
}

TEST_CASE("a file cut anywhere, or with any byte changed, is read or refused") {
  for (const std::string& whole :
       {wav(1, 3, 24, pair(3)), aiff("", 16, pair(2)), au(3, 4, pair(2))}) {
    for (std::size_t i = 0; i < whole.size(); ++i) {
      std::string changed = whole;
      changed[i] = '\xFF';
      // A changed codec would start ffmpeg.
      const bool names_codec = whole[0] == 'R' ? i == 20 || i == 21 : whole[0] == '.' && i / 4 == 3;
      for (const std::string& bytes : {whole.substr(0, i), names_codec ? whole : changed}) {
        try {
          CHECK(decoded(bytes).size() <= bytes.size());
        } catch (const Error& error) {
          CHECK(std::string_view(error.what()).find("sound.mp3: ") != std::string_view::npos);
        }
      }
    }
  }
}

TEST_CASE("what is written reads back, and mixes down to the mean") {
  const test::TemporaryFolder folder;
  const std::string path = folder / "out.wav";
  const Signal x = test::random_floats(6 * 7001, 1);
  for (const int channels : {1, 2, 3}) {
    for (const auto& [encoding, step] : {std::pair{WavEncoding::pcm16, 0x1p-15},
                                         {WavEncoding::pcm24, 0x1p-23},
                                         {WavEncoding::float32, 0}}) {
      write_wav(path, x, {22050, channels, encoding});
      Reader reader(path);
      CHECK(test::largest_difference(read_all(reader), x) <= step);
      CHECK(reader.format().channels == channels);
      CHECK(reader.repairs().empty());
    }
    Signal mean(x.size() / channels);
    for (std::size_t i = 0; i < x.size(); ++i) mean[i / channels] += x[i] / channels;
    test::for_each_isa(
        [&] { CHECK(test::largest_difference(load_mono(path, 22050), mean) < 2e-7); });
  }

  write_wav(path, Signal{2, -2, 0, 0}, {});
  CHECK(test::fails_with("NaN", [&] { write_wav(path, Signal{NAN}, {}); }));
  const Summary summary = summarize(path);
  CHECK(summary.frames == 4);
  CHECK(summary.peak == 1);
  CHECK(std::abs(summary.rms - std::sqrt(0.5)) < 1e-4);
  CHECK(summarize(folder.write("cut.wav", read_file(path, 100).substr(0, 49))).repairs ==
        std::vector{"cut off after 5 of 8 bytes of samples"s});
}

TEST_CASE("a file too long to hold in memory gives the same MFCCs") {
  const test::TemporaryFolder folder;
  Signal x = test::random_floats(70000, 1);
  for (std::size_t i = 0; i < 60000; ++i) x[i] *= 1e-4F;  // Under the floor that the end sets.
  write_wav(folder / "a.wav", x, {22050, 1, WavEncoding::float32});
  const MelOptions options = {.fft_size = 64, .hop = 1, .bands = 64};
  Signal streamed;
  stream_mfcc(Reader(folder / "a.wav"), options, 2, [&](std::span<const float> rows) {
    streamed.insert(streamed.end(), rows.begin(), rows.end());
  });
  CHECK((streamed == mfcc(mel_spectrogram(x, options), 64, 2)));
}

}  // namespace
