// Files of the wrong kind, and names that hold control characters.
#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/tests/support/command.h>

using namespace neuma;

namespace {

using namespace std::string_literals;
using test::run_command;

std::string midi_file(const std::string& track_name) {
  const std::string events = cat("\0\xFF\3"s, static_cast<char>(track_name.size()), track_name,
                                 "\0\x90\x3C\x40\x60\x80\x3C\0\0\xFF\x2F\0"s);
  return cat("MThd\0\0\0\6\0\0\0\1\0\x60MTrk\0\0\0"s, static_cast<char>(events.size()), events);
}

std::string zip_of(const std::string& entry) { return "PK\3\4" + std::string(26, '\0') + entry; }

TEST_CASE("every reader says what a wrong file is, and what to do") {
  const test::TemporaryFolder folder;
  const std::string tune = folder.write("tune.mid", midi_file("")), tone = folder / "tone.wav";
  audio::write_wav(tone, test::random_floats(22050, 1), {.rate = 22050});
  const std::string model = folder / "model.safetensors";
  const struct {
    std::string path;
    std::string_view what, advice;
  } files[] = {{folder.write("a.musicxml", "<?xml version=\"1.0\"?>\n<score-partwise>"),
                "a MusicXML score", "MIDI"},
               {folder.write("a.mxl", zip_of("score.xml")), "a MusicXML score", "MIDI"},
               {folder.write("a.mscz", zip_of("META-INF/")), "a MuseScore score", "MIDI"},
               {folder.write("a.xlsx", zip_of("[Content_Types].xml")), "a spreadsheet", "CSV"},
               {folder.write("a.bin", zip_of("archive/data.pkl")), "a PyTorch file", "save_file"},
               {folder.write("a.npz", zip_of("x.npy")), "a NumPy .npz", "numpy.save"},
               {folder.write("a.zip", zip_of("a.mid" + midi_file(""))), "a zip archive", "unpack"},
               {folder.write("a.onnx", "\x08\x08\x12\x04skl2"), "an ONNX model", "neuma import"},
               {folder.write("page.mid", "<!DOCTYPE html><HTML>"), "an HTML page", "again"},
               {folder.write("a.npy", "version https://git-lfs"), "a Git LFS pointer", "pull"}};
  for (const auto& file : files) {
    for (const std::vector<std::string>& words :
         {std::vector{"inspect"s, file.path},
          {"notes", file.path},
          {"predict", file.path, tune},
          {"predict", "genre", file.path},
          {"train", "table", file.path, "--target", "y", "-o", model}}) {
      if (words[0] == "inspect" && file.path.ends_with(".onnx")) continue;  // It reads those.
      const test::CommandResult result = run_command(words);
      INFO(join(words, " "), ": ", result.err);
      CHECK(result.status == 1);
      CHECK(result.says(cat(file.path, ": this is ", file.what)));
      CHECK(result.says(file.advice));
    }
  }
  CHECK(run_command({"predict", "genre", tune}).says("this is a MIDI file, not audio; "));
  CHECK(run_command({"predict", "composer", tone}).says("this is WAV audio, not a MIDI file; "));
  CHECK(run_command({"train", "table", tone, "--target", "y", "-o", model})
            .says("WAV audio, not a table"));
  CHECK(run_command({"predict", tone, "genre"}).says("a model goes before its inputs"));
  CHECK(run_command({"notes", folder.write("0.mid", std::string(99, '\0'))}).says("zeros"));
  const std::string weights = folder.write("w.safetensors", "\2\0\0\0\0\0\0\0{}"s);
  CHECK(run_command({"inspect", weights}).says("neuma import"));
}

TEST_CASE("a table may start as another kind of file does") {
  const test::TemporaryFolder folder;
  for (const std::string first : {"ID3", "OggS", "<date>", "x:", "ustar"})
    CHECK(Table::read(folder.write("a.csv", first + ",y\n1,2\n")).columns()[0] == first);
}

#if !defined(_WIN32)  // Its file names have no control characters.
TEST_CASE("control characters stay text on the terminal, and stay true in files and JSON") {
  const test::TemporaryFolder folder;
  const std::string name = "a\x1B[2J\r\x7F\xC2\x9B\n\tb";
  const std::string tune = folder.write(name + ".mid", midi_file(name));
  const std::string tone = folder / (name + ".wav");
  audio::write_wav(tone, test::random_floats(22050, 1), {.rate = 22050});
  for (std::vector<std::string> words : {std::vector{"inspect"s, tune},
                                         {"analyze", tune},
                                         {"features", "beat", tone},
                                         {"predict", "genre", tone},
                                         {"notes", tone}}) {
    for (const bool json : {false, true}) {
      if (json) words.emplace_back("--json");
      const test::CommandResult result = run_command(words);
      const std::string shown = result.out + result.err;
      INFO(words[0], ": ", printable(shown));
      CHECK(shown.find("[2J") != std::string::npos);
      for (const char* control : {"\x1B", "\r", "\x7F", "\xC2\x9B", "\n\tb", "\tb."})
        CHECK(shown.find(control) == std::string::npos);
    }
  }
  CHECK(run_command({"inspect", tune, "--json"}).lines()[0]["file"].string() == tune);
  REQUIRE(run_command({"analyze", tune, "-o", folder / "out.tsv"}).status == 0);
  CHECK(read_file(folder / "out.tsv", 1 << 20).find(name) != std::string::npos);
}
#endif

}  // namespace
