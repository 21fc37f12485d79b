#include <neuma/base/files.h>
#include <neuma/base/system.h>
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

TEST_CASE_FIXTURE(Songs, "a saved map answers as its collection does, even without it") {
  for (int seed = 10; seed < 60; ++seed)  // More than one block of points.
    write_score(folder, cat("music/more/", seed, ".mid"), melody::synthetic_song(seed).score);
  write_score(folder, "new.mid", melody::synthetic_song(99).score);
  const std::string saved = folder / "music.map", member = folder / "music/piano <b>/9.mid";
  const std::string summary = run_command({"map", music, "-o", saved}).out;
  CHECK(run_command({"map", saved, "-o", folder / "places.tsv"}).out == summary);
  const auto like = [&](const std::string& input, const std::string& file) {
    const CommandResult result = run_command({"map", input, "--like", file});
    CHECK(result.status == 0);
    return result.out;
  };
  const std::string near_member = like(music, member), near_new = like(music, folder / "new.mid");
  CHECK(like(saved, folder / "music/band/../piano <b>/9.mid") == near_member);
  CHECK(like(folder / "places.tsv", member) == near_member);

  const std::string moved = folder.write("9.mid", read_file(member, 1 << 20));
  CHECK(like(saved, moved) == like(music, moved));
  remove_file(member);
  CHECK(like(saved, member) == near_member);
  CHECK(like(saved, "piano <b>/9.mid") == near_member);
  CHECK(like(saved, moved) == near_member);
  CHECK(like(saved, folder / "new.mid") == near_new);
  CHECK(run_command({"map", saved, "--like", "9.mid"}).says("could be"));
  CHECK(run_command({"map", folder / "places.tsv", "--like", member}).says("only places"));
}

TEST_CASE_FIXTURE(Songs, "what is no saved map, or no longer whole, is refused") {
  const std::string saved = folder / "music.map", other = folder.write("other.map", "notes");
  for (int n = 0; n < 2; ++n) CHECK(run_command({"map", music, "-o", saved}).status == 0);
  CHECK(run_command({"map", music, "-o", other}).says("stays"));
  CHECK(run_command({"map", other}).says("not a map that neuma saved"));
  CHECK(run_command({"map", saved, "--method", "pca"}).says("cannot change a saved map"));
  CHECK(run_command({"inspect", saved}).says("a saved map"));
  const std::string bytes = read_file(saved, 1 << 20);
  const auto query = [&](const std::string& map) {
    return run_command({"map", folder.write("bad.map", map), "--like", "band/1.mid"});
  };
  for (const std::size_t size : {std::size_t{12}, std::size_t{500}, bytes.size() - 1})
    CHECK(query(bytes.substr(0, size)).says("cut off"));
  for (const std::size_t at : {bytes.find("band/2.mid"), bytes.size() - 9}) {
    std::string damaged = bytes;
    damaged[at] ^= 1;
    CHECK(query(damaged).says("damaged"));
  }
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
  run_command({"map", table, "--clusters", "2", "-o", folder / "t.map"});
  CHECK((run_command({"map", folder / "t.map", "--like", "q", "--json"}).lines() == lines));
  CHECK(run_command({"map", folder / "t.map", "--like", "z"}).says("no row"));
  CHECK(run_command({"map", table, "--clusters", "5"}).says("4 pieces into 5 clusters"));
  CHECK(run_command({"map", table, "-o", table}).status == 2);
  CHECK(run_command({"map", folder.write("u.csv", "a,b\n1,x\n2,3\n4,5\n")})
            .says("row 2, column 'b'"));
  write_score(folder, "silent.mid", {.tracks = {{}}});
  CHECK(run_command({"map", folder / "silent.mid"}).says("pitched"));
}
