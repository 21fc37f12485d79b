#include <neuma/base/files.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/corpus/catalogue.h>
#include <neuma/tasks/corpus/labels.h>
#include <neuma/tasks/corpus/search.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tests/support/command.h>

using namespace neuma;
using test::run_command;

namespace {

const char* const saved =
    "file;tempo;key;programs;triplets;genre;rank\n"
    "a;99,5;Gb:maj;0 73;yes;Soft rock;10\n"
    "b;140;A:min;7;no;R&B and soul;n/a\n"
    "c;150;;;no;\n"
    "d;140;A:min;73;no;pop;9\n";

std::string found(const corpus::Query& query) {
  const Table table = Table::parse(saved, "saved");
  std::string files;
  for (const std::size_t row : corpus::search(table, query)) files += table.cell(row, 0);
  return files;
}

std::string song_bytes(int seed) { return midi::encode(melody::synthetic_song(seed).score); }

}  // namespace

TEST_CASE("a search compares each column as its kind") {
  CHECK(found({"tempo>=140 and key=a minor"}) == "bd");
  CHECK(found({"tempo < 100"}) == "a");
  CHECK(found({"key=F#:maj"}) == "a");
  CHECK(found({"programs=7"}) == "b");
  CHECK(found({"genre=soft rock or genre='r&b and soul'"}) == "ab");
  CHECK(found({"triplets=true or tempo=140 and genre~PO"}) == "ad");
  CHECK(found({"not (key=none or programs!=73)"}) == "ad");
  CHECK(found({.sort = "-tempo,genre", .top = 3}) == "cdb");
  CHECK(found({"rank>9"}) == "a");
  CHECK(found({.sort = "rank"}) == "dabc");
  CHECK(found({.sort = "genre:desc"}) == "abdc");
}

TEST_CASE("a slip in a search is named") {
  CHECK(test::fails_with("tempi", [] { found({"tempi>1"}); }));
  CHECK(test::fails_with("expected a number", [] { found({"tempo>fast"}); }));
  CHECK(test::fails_with("expected a key", [] { found({"key=H"}); }));
  CHECK(test::fails_with("'and' or 'or'", [] { found({"genre=pop tempo>1"}); }));
  CHECK(test::fails_with("')'", [] { found({"(tempo>1"}); }));
  CHECK(test::fails_with("a value", [] { found({"tempo>1 and key="}); }));
}

TEST_CASE("a label goes to the file nearest the top, and may not contradict itself") {
  const Table files = Table::parse("file\tkey\nm/x/a.mid\tC\nm/a.mid\tC\nm/x/b.mid\tC\n", "files");
  const auto joined =
      corpus::join_labels(files, Table::parse("File,Key\na.mid,D\nx\\b.mid,E\n", "labels"));
  const std::size_t column = joined.table.column("label_key");
  CHECK(joined.unlabelled == 1);
  CHECK(joined.table.cell(1, column) == "D");
  CHECK(joined.table.cell(2, column) == "E");
  CHECK(test::fails_with("differs from row 2", [&] {
    corpus::join_labels(files, Table::parse("file,x\na,1\na,2\n", "labels"));
  }));
}

TEST_CASE("analyze goes on past a bad file, and its saved table gives the same answers") {
  const test::TemporaryFolder folder;
  const melody::SyntheticSong song = melody::synthetic_song(1);
  const std::string odd = folder.write("in/=a,\"b\"\tc.MID", song_bytes(1));
  folder.write("in/bad.mid", "<html>");
  folder.write("in/empty.mid", midi::encode({}));
  const auto fresh = run_command({"analyze", folder / "in", "--json", "-o", folder / "t.csv"});
  CHECK(fresh.status == 1);
  CHECK(fresh.says("HTML"));
  const std::vector<Json> rows = run_command({"analyze", folder / "t.csv", "--json"}).lines();
  REQUIRE(rows.size() == 2);
  CHECK(rows[0] == fresh.lines().at(1));
  CHECK(rows[0]["file"].string() == odd);
  CHECK(rows[0]["key"].string() == song.key.name());
  CHECK(rows[0]["notes"].count() == song.score.notes.size());
  CHECK(rows[0]["melody_channel"].number() == song.melody_channel + 1);
  CHECK(rows[1]["key"].is_null());
  CHECK(run_command({"analyze", folder / "in", "--where", "temp>1"}).status == 2);
}

TEST_CASE("analyze groups exact and near copies") {
  const test::TemporaryFolder folder;
  folder.write("a.mid", song_bytes(1));
  folder.write("b.mid", midi::encode({.notes = {midi::Note{}}}));
  folder.write("c.mid", midi::encode(midi::transpose(melody::synthetic_song(1).score, 2)));
  folder.write("d.mid", song_bytes(1));
  const auto rows = run_command({"analyze", folder.path(), "--duplicates", "--json"}).lines();
  REQUIRE(rows.size() == 3);
  CHECK(rows[1]["copy"].string() == "near");
  CHECK(rows[2]["copy"].string() == "exact");
  CHECK(rows[2]["copy_of"].string() == folder / "a.mid");
}

TEST_CASE("melody writes the tune alone, and never over an input") {
  const test::TemporaryFolder folder;
  const std::string path = folder.write("in/a/song.mid", song_bytes(2));
  REQUIRE(run_command({"melody", folder / "in", "-o", folder / "out"}).status == 0);
  midi::Score tune = melody::synthetic_song(2).score;
  std::erase_if(tune.notes, [](const midi::Note& note) { return note.track != 0; });
  CHECK(midi::read(folder / "out/a/song.mid").notes == tune.notes);
  CHECK(run_command({"melody", folder / "in", "-o", folder / "in"}).status == 2);
  CHECK(run_command({"melody", path, "-o", path}).status == 2);
  CHECK(run_command({"melody", folder.write("none.mid", midi::encode({})), "--json"})
            .lines()
            .at(0)["channel"]
            .is_null());
}

TEST_CASE("notes, features and render show one file in seconds") {
  const test::TemporaryFolder folder;
  const std::string path = folder.write(
      "a.mid", midi::encode({.notes = {{midi::Ticks(480), midi::Ticks(960), 69, 90, 1, 73}}}));
  CHECK(split(run_command({"notes", path}).out, '\n').at(1) == "0.5\t1\t69\t90\tFlute\t73\t2\t1");
  const Json roll = run_command({"features", "roll", path, "--fps", "2", "--json"}).lines().at(0);
  CHECK(roll["values"].items()[1].items()[69].number() == 90);
  CHECK(run_command({"features", "channels", path}).out.ends_with("\t1\t0\t0\t0\t69\t1\t1\n"));
  CHECK(run_command({"render", path, "-o", folder / "a.wav", "--rate", "8000", "--from", "0.5",
                     "--transpose", "-2"})
            .status == 0);
  CHECK(read_file(folder / "a.wav", 1 << 20).size() / 4000 == 20);
}
