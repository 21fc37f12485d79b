#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tests/support/command.h>

using namespace neuma;
using namespace neuma::test;

namespace {

void write_score(const TemporaryFolder& folder, std::string_view name, const midi::Score& score) {
  midi::write(folder.write(name, ""), score);
}

/// Ten songs for a band, and the same with every note on a piano.
struct Songs {
  Songs() {
    for (int seed = 0; seed < 10; ++seed) {
      midi::Score score = melody::synthetic_song(seed).score;
      write_score(folder, cat("music/band/", seed, ".mid"), score);
      std::erase_if(score.notes, [](const midi::Note& note) { return note.is_drum(); });
      score.controls.clear();
      for (midi::Note& note : score.notes) note.program = 0;
      write_score(folder, cat("music/piano <b>/", seed, ".mid"), score);
    }
  }
  TemporaryFolder folder;
  std::string music = folder / "music";
};

}  // namespace

TEST_CASE_FIXTURE(Songs, "map places every readable file, by each method") {
  folder.write("music/broken.mid", "not MIDI");
  folder.write("music/stray.wav", "");
  for (const char* method : {"umap", "pca", "som"}) {
    const CommandResult result = run_command({"map", music, "--json", "--method", method, "-o",
                                              folder / "map.csv", "--report", folder / "map.html"});
    CHECK(result.status == 1);
    CHECK(result.says("left out 1 audio file"));
    const std::vector<Json> lines = result.lines();
    REQUIRE(lines.size() == 21);
    CHECK(lines[0]["file"].string() == folder / "music/broken.mid");
    const Table table = Table::read(folder / "map.csv");
    REQUIRE(table.rows() == 20);
    CHECK(table.number(19, table.column("y")) == lines[20]["y"].number());
    const std::string page = read_file(folder / "map.html", 1 << 20);
    CHECK(page.find("piano &lt;b&gt;/9.mid") != std::string::npos);
    CHECK(page.find("<b>") == std::string::npos);
  }
}

TEST_CASE_FIXTURE(Songs, "map --like finds a piece in another key and at other velocities") {
  midi::Score score = melody::synthetic_song(3).score;
  for (midi::Note& note : score.notes) {
    note.pitch += note.is_drum() ? 0 : 5;
    note.velocity = 30;
  }
  write_score(folder, "cover.mid", score);
  const std::string original = folder / "music/band/3.mid";
  const auto lines = run_command({"map", music, "--like", folder / "cover.mid", "--json"}).lines();
  REQUIRE(lines.size() == 10);
  CHECK(lines[0]["file"].string() == original);
  CHECK(lines[0]["distance"].number() < 1e-3);
  CHECK(run_command({"map", music, "--like", original}).out.find(original) == std::string::npos);
}

TEST_CASE("map parts synthetic house from jungle without their labels") {
  const TemporaryFolder folder;
  genre::write_synthetic_tracks(folder / "music", genre::Style::jungle, 16, 6);
  const auto lines = run_command({"map", folder / "music", "--clusters", "2", "--json"}).lines();
  REQUIRE(lines.size() == 32);
  std::size_t with_their_own = 0;
  for (std::size_t i = 0; i < 32; ++i) {
    with_their_own += (lines[i]["cluster"] == lines[0]["cluster"]) == (i < 16) ? 1 : 0;
  }
  CHECK(with_their_own >= 28);
}

TEST_CASE("map takes a table, and names what it cannot do") {
  const TemporaryFolder folder;
  const std::string table = folder.write("t.csv", "file,a,label\np,0,x\nq,1,x\nr,1.5,x\ns,10,y\n");
  const auto lines =
      run_command({"map", table, "--like", "q", "--clusters", "2", "--json"}).lines();
  REQUIRE(lines.size() == 3);
  CHECK(lines[0]["file"].string() == "r");
  CHECK(lines[2]["cluster"].count() == 2);
  CHECK(run_command({"map", table, "--clusters", "5"}).says("4 pieces into 5 clusters"));
  CHECK(run_command({"map", table, "-o", table}).status == 2);
  CHECK(run_command({"map", folder.write("u.csv", "a,b\n1,x\n2,3\n4,5\n")})
            .says("row 2, column 'b'"));
  write_score(folder, "silent.mid", {.tracks = {{}}});
  CHECK(run_command({"map", folder / "silent.mid"}).says("pitched"));
}
