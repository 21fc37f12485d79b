#include <neuma/api/music_page.h>
#include <neuma/audio/reader.h>
#include <neuma/base/files.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;

namespace {

/// The WAV files in a page.
std::vector<std::string> clips_in(std::string_view page) {
  constexpr std::string_view start = "data:audio/wav;base64,";
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::vector<std::string> clips;
  for (std::size_t at = 0; (at = page.find(start, at)) != page.npos;) {
    std::string& bytes = clips.emplace_back();
    std::size_t bits = 0, count = 0;
    for (at += start.size(); digits.find(page[at]) != digits.npos; ++at) {
      bits = bits << 6 | digits.find(page[at]);
      if ((count += 6) >= 8) bytes += static_cast<char>(bits >> (count -= 8));
    }
  }
  return clips;
}

TEST_CASE("a report plays the given notes, and then all, from shortly before the new ones") {
  const auto note = [](int second, std::uint8_t pitch) {
    return midi::Note{midi::Ticks(960 * second), midi::Ticks(960 * (second + 1)), pitch};
  };
  const midi::Score score{.notes = {note(0, 60), note(95, 57), note(100, 69), note(900, 69)}};
  const test::TemporaryFolder folder;
  api::save_music_page(folder / "r.html", "", "", score, [&](const midi::Note& each) {
    return std::string_view(&each < &score.notes[2] ? "" : "new");
  });
  const std::vector<std::string> clips = clips_in(read_file(folder / "r.html", 4'000'000));
  REQUIRE(clips.size() == 2);
  const auto amplitude = [&](int clip, std::size_t second, double hertz) {
    const std::vector<float> samples =
        audio::load_mono(folder.write("clip.wav", clips[clip]), 16'000);
    double x = 0, y = 0;
    for (std::size_t n = 16'000 * second; n < std::min(samples.size(), 16'000 * (second + 1));
         ++n) {
      x += samples[n] * std::cos(6.283185307 * hertz * static_cast<double>(n) / 16'000);
      y += samples[n] * std::sin(6.283185307 * hertz * static_cast<double>(n) / 16'000);
    }
    return std::hypot(x, y) / 8000;
  };
  CHECK(amplitude(0, 25, 220) > 0.1);
  CHECK(amplitude(1, 25, 220) == doctest::Approx(amplitude(0, 25, 220)));
  CHECK(amplitude(0, 30, 440) < 0.001);
  CHECK(amplitude(1, 30, 440) > 0.1);
}

}  // namespace
