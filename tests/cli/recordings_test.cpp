// `analyze`, and the reports, on synthetic recordings.
#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/base/table.h>
#include <neuma/midi/file.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/tasks/corpus/catalogue.h>
#include <neuma/tasks/corpus/search.h>
#include <neuma/tests/support/command.h>

#include <cmath>

using namespace neuma;

namespace {

using test::run_command;
constexpr int rate = 11025;

/// Ten beats of I IV V I I over drums.
midi::Score song_in(midi::Key key, double tempo) {
  midi::Score score{.tempos = {{midi::Ticks(0), static_cast<int>(60e6 / tempo)}}};
  constexpr int roots[] = {0, 3, 4, 0, 0};
  for (std::int64_t beat = 0; beat < 10; ++beat) {
    const auto add = [&](int pitch, std::uint8_t channel) {
      score.notes.push_back({midi::Ticks(480 * beat), midi::Ticks(480 * beat + 400),
                             static_cast<std::uint8_t>(pitch), 90, channel});
    };
    for (const int step : {0, 7, 9, 11}) add(36 + key.pitch_of(roots[beat / 2] + step), 0);
    add(beat % 2 == 0 ? 36 : 38, midi::drum_channel);
  }
  return score;
}

struct Library : test::TemporaryFolder {
  std::string music = *this / "music";

  std::string record(const std::string& name, const midi::Score& score) const {
    std::string file = write("music/" + name, "");
    audio::WavWriter wav(file, {rate, 2});
    midi::synthesise(score, rate, [&](std::span<const float> block) { wav.write(block); });
    wav.finish();
    return file;
  }
  std::string text(std::string_view name) const { return read_file(*this / name, 1 << 24); }
};

TEST_CASE("analyze gives recordings and MIDI files the same columns") {
  const Library library;
  const midi::Score song = song_in({9, true}, 126);
  const std::string sound = library.record("a.wav", song);
  library.write("music/b.mid", midi::encode(song));
  audio::write_wav(library / "music/c.wav", std::vector<float>(rate), {rate});
  library.write("music/d.wav", "RIFF");
  const test::CommandResult result =
      run_command({"analyze", library.music, "--json", "--report", library / "r.html"});
  CHECK(result.status == 1);
  const std::vector<Json> rows = result.lines();
  REQUIRE(rows.size() == 4);
  CHECK(rows[0].find("error") != nullptr);
  for (const Json& row : {rows[1], rows[2]}) {
    CHECK(row["key"] == Json("A:min"));
    CHECK(row["camelot"] == Json("8A"));
    CHECK(std::abs(row["tempo"].number() - 126) < 1.5);
  }
  CHECK(rows[1]["loudness"].number() < 0);
  CHECK(rows[1]["notes"].is_null());
  CHECK(rows[2]["loudness"].is_null());
  for (const char* column : {"tempo", "key", "loudness", "genre"}) CHECK(rows[3][column].is_null());
  CHECK(rows[3]["seconds"].number() == 1);
  CHECK(library.text("r.html").find("Camelot") != std::string::npos);
  CHECK(library.text("r.html").find("Instruments against") != std::string::npos);

  const Json predicted = run_command({"predict", "genre", sound, "--json"}).lines().at(0);
  CHECK(rows[1]["unfamiliar"] == predicted["unfamiliar"]);
  CHECK(rows[1]["genre"] == (predicted["unfamiliar"].boolean() ? Json() : predicted["label"]));

  REQUIRE(run_command({"inspect", sound, "--report", library / "i.html"}).status == 0);
  CHECK(library.text("i.html").find("downbeats") != std::string::npos);
  CHECK(library.text("i.html").find("A:min (8A)") != std::string::npos);
}

TEST_CASE("a playlist has the rows in order, and replaces none of the user's") {
  const Library library;
  const std::string g = library.record("a.wav", song_in({7}, 140));
  const std::string d_flat = library.record("b.wav", song_in({1}, 140));
  const std::string d = library.record("c.wav", song_in({2}, 140));
  const std::vector<std::string> call = {"analyze", library.music, "--where", "key!=3B",
                                         "--sort",  "-camelot",    "-o",      library / "set.m3u"};
  REQUIRE(run_command(call).status == 0);
  REQUIRE(run_command(call).status == 0);
  CHECK(library.text("set.m3u").ends_with(
      cat("#EXTINF:6,c\n", absolute_path(d), "\n#EXTINF:6,a\n", absolute_path(g), '\n')));
  library.write("set.m3u", "#EXTM3U\nmine.mp3\n");
  CHECK(run_command(call).says("so it stays"));

  const std::string copy = library.write("music/e.wav", read_file(d_flat, 1 << 24));
  const std::vector<Json> copies =
      run_command({"analyze", d_flat, copy, "--duplicates", "--columns", "copy,copy_of", "--json"})
          .lines();
  REQUIRE(copies.size() == 2);
  CHECK(copies[1]["copy"] == Json("exact"));
  CHECK(copies[1]["copy_of"] == Json(d_flat));
}

TEST_CASE("only what a search looks at is measured") {
  const Table header = corpus::catalogue_of({}, {.midi = false, .audio = true});
  std::vector<std::string> names;
  for (const std::size_t column :
       corpus::columns_in(header, {"not Artist~a or key=8a", "-seconds"}))
    names.push_back(header.columns()[column]);
  const corpus::Measures measures = corpus::measures_for(names);
  CHECK((measures.tags && measures.key && measures.length));
  CHECK(!(measures.tempo || measures.loudness || measures.genre));
}

TEST_CASE("tags stay text" * doctest::skip(!Process::is_on_path("ffmpeg"))) {
  const Library library;
  const std::string title = "=1+1 <script>\n/etc/x.mp3;\\\n[STREAM]\nartist=x",
                    artist = "Zoë, \"Z\"";
  const std::string source = library / "source.wav";
  audio::write_wav(source, test::random_floats(rate / 2, 1), {rate});
  library.write("music/b.mp3", "no sound");
  for (const char* name : {"music/a.flac", "music/c.wav", "music/d.oga"}) {
    Process ffmpeg({"ffmpeg", "-nostdin", "-i", source, "-metadata", "title=" + title, "-metadata",
                    "ARTIST=" + artist, "-metadata", "genre=1,5", library / name});
    REQUIRE(ffmpeg.finish().succeeded);
  }
  CHECK(run_command(
            {"analyze", library.music, "-o", library / "t.csv", "--report", library / "r.html"})
            .says("b.mp3"));
  const Table table = Table::read(library / "t.csv");
  REQUIRE(table.rows() == 3);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    CHECK(table.cell(row, table.column("title")) == title);
    CHECK(table.cell(row, table.column("artist")) == artist);
    CHECK(table.cell(row, table.column("genre_tag")) == "1,5");
    CHECK(table.number(row, table.column("seconds")) == 0.5);
  }
  CHECK(library.text("t.csv").find("\"'=1+1") != std::string::npos);
  CHECK(library.text("r.html").find("<script") == std::string::npos);
  REQUIRE(run_command({"analyze", library / "t.csv", "-o", library / "l.m3u"}).status == 0);
  CHECK(split(library.text("l.m3u"), '\n').size() == 2 + 2 * 3 + 1);
}

TEST_CASE("a report's worst mistakes can be played") {
  const Library library;
  library.record("classical/a.wav", song_in({0}, 140));
  write_file(library.write("music/rock/b.wav", ""), library.text("music/classical/a.wav"));
  REQUIRE(run_command({"eval", "genre", library.music, "--report", library / "r.html"}).status ==
          0);
  CHECK(library.text("r.html").find("<td><audio controls src='data:audio/wav;base64,UklGR") !=
        std::string::npos);
}

}  // namespace
