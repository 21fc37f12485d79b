// No command writes over a file of the user's, and each may be run again.
#include <neuma/api/command.h>
#include <neuma/api/playlists.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/image.h>
#include <neuma/base/system.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/model.h>
#include <neuma/nn/safetensors.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tests/support/command.h>

#include <unistd.h>

#include <algorithm>

using namespace neuma;

namespace {

using test::run_command;
using Words = std::vector<std::string>;

std::string contents(const std::string& path) { return read_file(path, 1 << 26); }

std::string song(std::uint64_t seed) {
  const midi::Score whole = melody::synthetic_song(seed).score;
  return midi::encode(midi::slice(whole, midi::Ticks(0), midi::Ticks(16 * whole.ppq)));
}

std::string state_dict() {
  nn::Safetensors file;
  file.arrays.add("0.weight", nn::Tensor({1, 2}, {1, 2}));
  file.arrays.add("0.bias", nn::Tensor({1}, {3}));
  return file.bytes();
}

std::vector<Setting> output_flags_of(const api::Command& command) {
  std::vector<Setting> flags = command.flags;
  std::erase_if(flags, [](const Setting& flag) {
    return flag.name != "output" && flag.value != "OUT" && !flag.value.starts_with("OUT.") &&
           !(flag.kind == Setting::Kind::text && flag.help.starts_with("write"));
  });
  return flags;
}

/// Songs, tables and weights. In a command line, @ stands for the folder.
struct Desk : test::TemporaryFolder {
  Desk() {
    for (int n = 0; n < 3; ++n) write(cat("songs/", n, ".mid"), song(n));
    for (const int first : {0, 40}) {
      std::string rows = "file,u,v,price,label\n";
      for (int n = first; n < first + 40; ++n)
        rows += cat('f', n, ',', n % 7, ',', n * n % 11, ',', n % 7 * 1.5, ',', n % 7 / 4, '\n');
      write(first == 0 ? "a.csv" : "b.csv", rows);
    }
    write("weights.safetensors", state_dict());
  }

  test::CommandResult run(std::string_view line) const {
    Words words = split(line, ' ');
    for (std::string& word : words) {
      std::ranges::replace(word, '_', ' ');
      if (word.starts_with('@')) word = *this / word.substr(1);
    }
    return run_command(words);
  }
  void runs_twice(std::string_view line) const {
    for (int turn = 0; turn < 2; ++turn) {
      const test::CommandResult result = run(line);
      INFO(line, ": ", result.err);
      CHECK(result.status == 0);
    }
  }
  void is_refused(std::string_view line, std::string_view name) const {
    const std::string before = contents(*this / name);
    const test::CommandResult result = run(line);
    INFO(line, ": ", result.err);
    CHECK(result.status == 2);
    CHECK(result.says(name));
    CHECK(result.out.empty());
    CHECK((contents(*this / name) == before));
  }
};

TEST_CASE("no output of any command replaces a file of another kind, whatever its ending") {
  const test::TemporaryFolder folder;
  audio::write_wav(folder / "take.wav", std::vector<float>(99), {8000});
  const std::string workbook("PK\3\4\x14\0\6\0 a, b", 13);
  const std::pair<const char*, std::string> files[] = {
      {"notes.xlsx", workbook},
      {"notes.csv", workbook},
      {"notes.tsv", "Buy strings, and rosin.\nCall home.\n"},
      {"labels.csv", "File;Label\r\na.wav;rock\r\n"},
      {"index.html", "<!DOCTYPE html>\n<title>Our band</title>\n"},
      {"main.h", "#pragma once\n"},
      {"torch.safetensors", state_dict()},
      {"torch.onnx", "\x08\x08\x12\x07pytorch"},
      {"song.mid", song(1)},
      {"song.musicxml", "<?xml version=\"1.0\"?>\n<score-partwise/>\n"},
      {"take.wav", contents(folder / "take.wav")},
      {"x.npy", workbook},
      {"x.png", workbook},
      {"Makefile", "all:\n"}};
  for (const api::Command& command : api::all_commands()) {
    for (const Setting& flag : output_flags_of(command)) {
      // The example's inputs are not there, so the refusal comes before any work.
      Words words = split(command.example.substr(0, command.example.find(" -")), ' ');
      const bool needs_output = run_command(words).says("needs -o");
      if (needs_output && flag.name != "output")
        words.insert(words.end(), {"-o", folder / (command.name == "train" ? "new" : "new.mid")});
      words.insert(words.end(), {cat("--", flag.name), ""});
      int judged_by_content = 0;
      for (const auto& [name, bytes] : files) {
        words.back() = folder.write(name, bytes);
        const test::CommandResult result = run_command(words);
        INFO(join(words, " "), ": ", result.err);
        CHECK(result.status != 0);
        CHECK(result.says(name));
        CHECK((contents(words.back()) == bytes));
        judged_by_content += result.says("so it stays");
      }
      INFO(join(words, " "));
      CHECK(judged_by_content > 0);
    }
  }
}

TEST_CASE("every command replaces its own outputs, and an empty file") {
  const Desk desk;
  desk.write("model", "");
  nn::Model({nn::any_length, 1}, {nn::Dense(1)}).save(desk / "pedal.safetensors");
  const Words lines = {
      "train table @a.csv --target label --epochs 2 -o @model --history @h.csv --report @r.html",
      "eval @model @b.csv --report @r.html",
      "predict @model -o @labelled.csv @b.csv",
      "explain @model -o @why.csv @b.csv --orders 1 --report @r.html",
      "map -o @map.csv @a.csv --method pca --report @r.html",
      "export @model -o @m.h",
      "export @model -o @m.onnx",
      "import -o @m.safetensors @weights.safetensors --layers dense_1",
      "export --weights int8 -o @small.safetensors @m.safetensors",
      "train table @a.csv --target price --epochs 2 -o @model",
      "predict @model -o @prices.csv @b.csv",
      "inspect @songs/0.mid --report @r.html",
      "analyze @songs -o @t.tsv --report @r.html",
      "analyze -o @top.tsv @t.tsv --top 2 --columns tempo",
      "notes @songs/0.mid -o @t.tsv",
      "features roll @songs -o @t.tsv",
      "features roll @songs -o @x.npy",
      png_available() ? "features roll @songs -o @x.png" : "features roll @songs",
      "melody -o @out.mid @songs/0.mid",
      "harmonize --bars 1 --sweeps 0 -o @out.mid --report @r.html",
      "continue @songs/0.mid --seconds 0.1 -o @out.mid",
      "melody -o @out.musicxml @songs/0.mid",
      "continue @songs/0.mid --seconds 0.1 -o @out.musicxml",
      "render @songs/0.mid --to 0.1 -o @out.wav",
      "run @pedal.safetensors @out.wav -o @played.wav",
      "beats @out.wav -o @clicks.wav",
      "beats @out.wav -o @found.beats"};
  for (const std::string& line : lines) desk.runs_twice(line);
  for (const api::Command& command : api::all_commands()) {
    const auto runs_it = [&](const std::string& line) { return line.starts_with(command.name); };
    INFO(command.name);
    CHECK((output_flags_of(command).empty() || std::ranges::any_of(lines, runs_it)));
  }
  CHECK_FALSE(midi::read(desk / "out.mid", {.strict = true}).notes.empty());
}

TEST_CASE("sheet music that the user has changed stays") {
  const Desk desk;
  const std::string_view line = "harmonize --bars 1 --sweeps 0 -o @hymn.musicxml";
  desk.runs_twice(line);
  const std::string xml = contents(desk / "hymn.musicxml");
  CHECK(xml.find("<work-title>hymn<") != std::string::npos);
  CHECK(xml.find("<part-name>Tenor<") != std::string::npos);
  desk.write("hymn.musicxml", xml + "<!-- mine -->\n");
  desk.is_refused(line, "hymn.musicxml");
}

TEST_CASE("an input that a pattern puts after -o stays") {
  const Desk desk;
  for (const char* command : {"melody", "harmonize", "continue"})
    desk.is_refused(cat(command, " -o @songs/0.mid @songs/1.mid"), "songs/0.mid");
  desk.is_refused("harmonize -o @songs/0.mid", "songs/0.mid");
  REQUIRE(desk.run("melody @songs -o @tunes").status == 0);
  desk.is_refused("harmonize -o @tunes/0.mid @tunes/1.mid", "tunes/0.mid");

  for (const char* target : {"price", "label"}) {
    const std::string model = cat('@', target, ".safetensors");
    REQUIRE(
        desk.run(cat("train table @b.csv --epochs 1 --target ", target, " -o ", model)).status ==
        0);
    for (const std::string& command : {"predict " + model, "explain " + model})
      desk.is_refused(command + " -o @a.csv @b.csv", "a.csv");
  }
  for (const char* command : {"analyze -o", "map -o", "train table -o @m --history"})
    desk.is_refused(cat(command, " @a.csv @b.csv"), "a.csv");
  desk.is_refused("analyze -o @a.csv @songs/0.mid @b.csv", "a.csv");
  desk.is_refused("export -o @label.safetensors @price.safetensors", "label.safetensors");
}

TEST_CASE("a file that only has a checkpoint's name is not discarded") {
  const Desk desk;
  desk.write("m.checkpoint", state_dict());
  desk.is_refused("train table @a.csv -o @m --restart", "m.checkpoint");
}

TEST_CASE("in a folder, melodies replace only melodies that nobody has changed") {
  const Desk desk;
  desk.write("library/2.mid", song(7));
  desk.is_refused("melody @songs -o @library", "library/2.mid");
  CHECK(list_folder(desk / "library") == Words{"2.mid"});

  desk.runs_twice("melody @songs -o @songs/tunes");
  CHECK(list_folder(desk / "songs/tunes") == Words{"0.mid", "1.mid", "2.mid"});
  std::string tune = contents(desk / "songs/tunes/0.mid");
  desk.write("songs/0.mid", song(8));
  CHECK(desk.run("melody @songs -o @songs/tunes").status == 0);
  CHECK((contents(desk / "songs/tunes/0.mid") != tune));
  tune[tune.size() - 6] ^= 1;
  desk.write("songs/tunes/0.mid", tune);
  desk.is_refused("melody @songs/0.mid -o @songs/tunes", "songs/tunes/0.mid");

  CHECK(desk.run("melody @songs/2.mid @library/2.mid -o @both").says("two of the outputs"));
  make_folder(desk / "links");
  REQUIRE(symlink("../library/2.mid", (desk / "links/1.mid").c_str()) == 0);
  REQUIRE(symlink("unplugged/2.mid", (desk / "links/2.mid").c_str()) == 0);
  desk.is_refused("melody @songs/1.mid -o @links", "links/1.mid");
  CHECK(desk.run("melody @songs/2.mid -o @links").says("it stays"));
}

TEST_CASE("playlists leave the user's own alone, and keep unfamiliar files apart") {
  const test::TemporaryFolder folder;
  const std::string lists = folder / "lists", own = "#EXTM3U\n/music/mine.mp3\n";
  const Json strange = Json::object({{"unfamiliar", true}});
  const auto sort = [&](std::initializer_list<Prediction> predictions) {
    api::Playlists playlists(lists, {"House", "house", "rock", "../up", "unfamiliar"});
    for (const Prediction& prediction : predictions)
      playlists.add(prediction, {&prediction.label, 1});
    playlists.write(train::Monitor::silent());
  };
  const auto entries = [&](std::string_view name) {
    Words lines = split(contents(join_path(lists, name)), '\n');
    std::erase_if(lines, [](const std::string& line) { return !line.starts_with('/'); });
    return join(lines, " ");
  };
  folder.write("lists/rock.m3u", own);
  sort({{"/a", "House"},
        {"/b", "house"},
        {"/c", "rock"},
        {"/d", "House", {}, strange},
        {"/e", "", {}, strange}});
  CHECK(list_folder(lists) == Words{".._up.m3u", "House.m3u", "house-2.m3u", "rock-2.m3u",
                                    "rock.m3u", "unfamiliar-2.m3u", "unfamiliar.m3u"});
  CHECK(entries("House.m3u") == "/a");
  CHECK(entries("rock-2.m3u") == "/c");
  CHECK(entries("unfamiliar-2.m3u") == "/d /e");

  folder.write("lists/House.m3u", contents(lists + "/House.m3u") + "/added\n");
  sort({{"/f", "rock"}});
  CHECK(entries("House.m3u") == "/a /added");
  CHECK(entries("rock-2.m3u") == "/f");
  CHECK(entries("unfamiliar-2.m3u").empty());
  CHECK(contents(lists + "/rock.m3u") == own);
}

}  // namespace
