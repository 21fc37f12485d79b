// Files that ffmpeg makes from a synthetic sound. Without ffmpeg, these tests are skipped.
#include <neuma/audio/ogg.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/read_ahead.h>
#include <neuma/tests/support/support.h>

#include <cmath>
#include <csignal>

using namespace neuma;
using namespace neuma::audio;

namespace {

using namespace std::string_literals;
using Signal = std::vector<float>;
constexpr int rate = 44100, frames = 66150;

/// The output of a call to ffmpeg, which must succeed.
std::string output_of(std::vector<std::string> command) {
  Process process(std::move(command));
  std::string output(1 << 16, '\0');
  output.resize(process.read(output));
  if (const Process::Outcome outcome = process.finish(); !outcome.succeeded) fail(outcome.messages);
  return output;
}

bool lacks_ffmpeg() {
  if (!Process::is_on_path("ffmpeg")) return true;
  const std::string version = output_of({"ffmpeg", "-version"});
  return version.find("libvorbis") == std::string::npos ||
         version.find("libmp3lame") == std::string::npos;
}

const bool skipped = lacks_ffmpeg();

struct Studio : test::TemporaryFolder {
  /// The bytes of a file in which each channel has a tone of its own, with an RMS of 0.1.
  std::string encode(const std::string& name, int channels,
                     const std::string& options = "-y") const {
    Signal x(std::size_t{frames} * channels);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const std::size_t frame = i / channels, channel = i % channels;
      x[i] = static_cast<float>(0.1414 * std::sin(0.003 * frame * (channel + 2)));
    }
    write_wav(*this / "source.wav", x, {rate, channels});
    std::vector<std::string> command = {"ffmpeg", "-v", "error", "-i", *this / "source.wav"};
    for (const std::string& word : split(options, ' ')) command.push_back(word);
    command.push_back(*this / name);
    output_of(command);
    return read_file(*this / name, 1 << 24);
  }

  Summary summary(const std::string& bytes) const { return summarize(write("sound", bytes)); }
  Signal mono(const std::string& bytes) const { return load_mono(write("sound", bytes), rate); }
};

bool is_whole(const Summary& summary, double seconds = 1.5) {
  return std::abs(static_cast<double>(summary.frames) / summary.format.rate - seconds) < 0.1 &&
         std::abs(summary.rms - 0.1) < 0.01 && summary.peak < 0.25 && summary.repairs.empty();
}

/// Lowers the granule position of every page of sound, as an editor does to trim the start.
std::string trimmed(std::string ogg, std::uint64_t spare) {
  for (std::size_t at = 0, size = 0; at < ogg.size(); at += size) {
    const auto page = [&] { return Page{std::string_view(ogg).substr(at, size)}; };
    const auto set = [&](std::size_t field, int bytes, std::uint64_t value) {
      std::string number;
      append_unsigned(number, value, bytes, Endian::little);
      ogg.replace(at + field, bytes, number);
    };
    size = Page{std::string_view(ogg).substr(at)}.stated_size();
    if (page().granule() > 0) set(6, 8, page().granule() - spare);
    set(Page::checksum_at, 4, page().checksum());
  }
  return ogg;
}

TEST_CASE_FIXTURE(Studio,
                  "Vorbis of any number of channels is its sound" * doctest::skip(skipped)) {
  for (const int channels : {1, 2, 3, 6, 8}) {
    const Summary found = summary(encode("a.ogg", channels));
    INFO(channels, " channels");
    CHECK(is_whole(found));
    CHECK(found.format.channels == channels);
  }
}

TEST_CASE_FIXTURE(Studio, "Ogg streams are trimmed, and joined" * doctest::skip(skipped)) {
  const std::string ogg = encode("a.ogg", 1);
  const Signal whole = mono(ogg);
  REQUIRE(whole.size() == frames);
  CHECK((mono(trimmed(ogg, 12345)) == Signal(whole.begin() + 12345, whole.end())));
  CHECK(summary(ogg + trimmed(ogg, 100) + ogg).frames == 3 * frames - 100);

  const std::string flac = encode("a.oga", 1, "-c:a flac -page_duration 100000");
  CHECK(is_whole(summary(ogg + flac + encode("b.ogg", 1, "-ar 8000") + ogg), 6));
  CHECK_FALSE(summary(flac.substr(0, flac.size() - 100)).repairs.empty());
}

TEST_CASE_FIXTURE(Studio, "ffmpeg finds sound after tags and zeros, and in video" *
                              doctest::skip(skipped)) {
  for (const char* name : {"a.mp3", "a.flac", "a.aac", "a.m4b"}) {
    INFO(std::string(name));
    CHECK(is_whole(summary("ID3\3\0\0\0\0\0\2.."s + std::string(30000, '\0') + encode(name, 2))));
  }
  CHECK(is_whole(summary(encode("a.flac", 2) + "TAG" + std::string(125, ' '))));
  const std::string video = "-f lavfi -i color=s=32x32:d=1.5 -c:v mpeg4";
  for (const char* name : {"video/a.avi", "video/a.mkv", "video/a.mov"}) {
    make_folder(*this / "video");
    CHECK(is_whole(summary(encode(name, 1, video))));
  }
  CHECK(find_files(*this / "video", endings).paths.size() == 3);
  CHECK(test::fails_with("no sound track", [&] { summary(encode("a.mp4", 1, video + " -an")); }));
}

TEST_CASE_FIXTURE(Studio, "ffmpeg's complaints are repairs" * doctest::skip(skipped)) {
  for (const char* name : {"a.flac", "a.mp3", "a.caf"}) {
    const std::string whole = encode(name, 1);
    INFO(std::string(name));
    CHECK(summary(whole.substr(0, whole.size() * 2 / 3)).repairs.size() == 1);
  }
}

TEST_CASE_FIXTURE(Studio,
                  "ffmpeg reads no other file, and makes no noise" * doctest::skip(skipped)) {
  encode("a.mp3", 1);
  // The last line keeps it from being refused as text, before ffmpeg sees it.
  CHECK(test::fails_with("playlist", [&] { summary("ffconcat version 1.0\nfile a.mp3\n#\1\n"); }));
  const std::string noise(bytes_of(test::random_floats(100000, 1)));
  for (const char* name : {"noise.mp3", "noise.aac", "noise.ul"})
    CHECK(test::fails_with("not audio", [&] { summarize(write(name, noise)); }));

  // Dolby Digital that poses as samples, under the header of a WAV that gives no size.
  const std::string stream = encode("a.spdif", 2, "-c:a ac3");
  CHECK(is_whole(
      summary(read_file(*this / "source.wav", 1 << 24).substr(0, 40) + "\0\0\0\0"s + stream)));
}

TEST_CASE_FIXTURE(Studio, "files that share a run of ffmpeg give what they give alone" *
                              doctest::skip(skipped)) {
  const std::string mp3 = encode("a.mp3", 2), flac = encode("a.flac", 1);
  const std::vector<std::string> good = {write("-i", mp3),
                                         write("-y 'a,b'.mp3", encode("b.mp3", 1, "-ar 8000")),
                                         write("c.m4a", encode("a.m4a", 6)), write("d.flac", flac)};
  std::vector<Extent> extents;
  for (const std::string& path : good) extents.push_back({path, 0, 0, 0});
  const std::vector<std::string> wavs = convert_with_ffmpeg(extents, 1 << 24);
  REQUIRE(wavs.size() == good.size());
  for (std::size_t n = 0; n < good.size(); ++n) CHECK((mono(wavs[n]) == load_mono(good[n], rate)));
  CHECK(convert_with_ffmpeg(extents, 1 << 20).empty());

  const auto outcome = [](const std::string& path) -> std::string {
    try {
      const Summary found = summarize(path);
      return cat(found.format.name, found.frames, ' ', found.rms, join(found.repairs, ","));
    } catch (const Error& error) {
      return error.what();
    }
  };
  const std::string tagged = "ID3\3\0\0\0\0\0\2.."s + mp3;
  for (const std::string& second : {tagged, mp3.substr(0, mp3.size() / 2),
                                    std::string(bytes_of(test::random_floats(999, 1)))}) {
    const std::string paths[] = {write("1.mp3", mp3), write("2.mp3", second), good[1]};
    ReadAhead ahead({std::begin(paths), std::end(paths)});
    for (std::size_t n = 0; n < 3; ++n) {
      const std::string alone = outcome(paths[n]);
      ahead.visit(n, [&] { CHECK(outcome(paths[n]) == alone); });
    }
  }
}

#if defined(SIGCHLD)
TEST_CASE_FIXTURE(Studio, "a host may ignore SIGCHLD" * doctest::skip(skipped)) {
  const std::string flac = encode("a.flac", 1);
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  CHECK_NOTHROW(CHECK(is_whole(summary(flac))));
  CHECK(test::fails_with("ffmpeg", [&] { summary(flac.substr(0, 20)); }));
  std::signal(SIGCHLD, before);
}
#endif

}  // namespace
