#include <neuma/audio/wav_writer.h>
#include <neuma/base/bytes.h>
#include <neuma/base/files.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tests/support/command.h>

using namespace neuma;

TEST_CASE("a picture of features has a column for each frame and a stripe for each band") {
  const test::TemporaryFolder folder;
  const std::string sound = folder / "a.wav", picture = folder / "a.png";
  audio::write_wav(sound, genre::synthesize(genre::Style::house, 4, 1), {genre::synthetic_rate});
  const std::string note =
      folder.write("a.mid", midi::encode({.notes = {{.end = midi::Ticks(480)}}}));
  const auto size_of = [&](const char* kind, const std::string& path) {
    const test::CommandResult result = test::run_command({"features", kind, path, "-o", picture});
    if (result.says("stb")) return std::string();
    const std::string png = read_file(picture, 1 << 22);
    return cat(read_unsigned(&png.at(16), 4, Endian::big), 'x',
               read_unsigned(&png.at(20), 4, Endian::big));
  };
  if (size_of("events", note).empty()) return;  // This build has no stb.
  CHECK(size_of("events", note) == "4x388");    // A velocity, a start, a wait and an end.
  CHECK(size_of("beat", sound) == "160x120");
  CHECK(size_of("spectrum", sound) == "120x140");
  CHECK(size_of("mel", sound) == "173x256");  // 1 + 4 x 22050 / 512 frames, as librosa has.
  CHECK(size_of("mfcc", sound) == "173x160");
}
