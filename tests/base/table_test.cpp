#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/base/table.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;

namespace {

Table parse(std::string_view text) { return Table::parse(std::string(text), "t.csv"); }

}  // namespace

TEST_CASE("a table reads the same however it was saved") {
  for (const std::string_view text : {
           "file,tempo\n\"a, b.mid\",120.5\nc.mid,-3\n",
           "file\ttempo\na, b.mid\t120.5\nc.mid\t-3",
           "file;tempo\na, b.mid;120,5\nc.mid;-3\n",
           "file\ttempo\na, b.mid\t120,5\nc.mid\t-3\n",
           "\"file\",\"tempo\"\n\"a, b.mid\",\"120,5\"\n\"c.mid\",\"-3\"\n",
           "\xEF\xBB\xBF\"file\",tempo\r\n\"a, b.mid\",120.5\r\nc.mid,-3\r\n",
           "file,tempo\r\"a, b.mid\",1.205e2\rc.mid,-3.0\r",
           "\nfile,tempo\n\n\"a, b.mid\",120.5\n  \nc.mid,-3\n,\n,\n",
           "My songs\nfile,tempo\n\"a, b.mid\",120.5\nc.mid,-3\n",
           "Songs, fast and slow;\n;\nfile;tempo\na, b.mid;120,5\nc.mid;-3\n",
           "sep=;\nfile;tempo\na, b.mid;120,5\nc.mid;-3\n",
           "# Saved: Monday, noon\nfile,tempo\n\"a, b.mid\",120.5\nc.mid,-3\n",
           "# file,tempo\n\"a, b.mid\",120.5\nc.mid,-3\n",
           " TEMPO , File \n120.5, \"a, b.mid\" \n-3 , c.mid\n",
           ",file,tempo,\n,\"a, b.mid\",120.5,\n,c.mid,-3,\n",
           "file,tempo\n\"a, b.mid\",120.5,\nc.mid,-3,\n",
           "file\u00A0,tempo\n\"a, b.mid\",\u00A0120.5\nc.mid \u200B,-3\n",
           "```\nfile,tempo\n\"a, b.mid\",120.5\nc.mid,-3\n```\n",
       }) {
    CAPTURE(text);
    const Table table = parse(text);
    REQUIRE(table.rows() == 2);
    CHECK(table.columns().size() == 2);
    CHECK(table.text(0, table.column("file")) == "a, b.mid");
    CHECK(table.text(1, table.column("file")) == "c.mid");
    CHECK(table.number(0, table.column("tempo")) == 120.5);
    CHECK(table.integer(1, table.column("tempo")) == -3);
  }
}

TEST_CASE("a quote is special only around a whole cell") {
  const Table table =
      parse("file\tn\n\"Heroes\" live\t1\nTra\"nen\t2\n\"a\"\"\nb\"\t3\n\"open\t4\n");
  REQUIRE(table.rows() == 4);
  CHECK(table.cell(0, 0) == "\"Heroes\" live");
  CHECK(table.cell(1, 0) == "Tra\"nen");
  CHECK(table.cell(2, 0) == "a\"\nb");
  CHECK(table.cell(3, 0) == "\"open");
}

TEST_CASE("separators within cells do not mislead") {
  CHECK(parse("a,b\n1,\"x\ty\nx\ty\nx\ty\"\n").rows() == 1);
  CHECK(parse("file,tags\na,x;y\nb,z;w\n").cell(1, 1) == "z;w");
  CHECK(parse("file\na\n10,000 Maniacs\nb\n").cell(1, 0) == "10,000 Maniacs");
  CHECK(parse(",label\n0,a\n1,b\n").columns() == std::vector<std::string>{"", "label"});
  CHECK(parse("file\tchannels\na\nb\nc\t4\n").cell(0, 1).empty());
}

TEST_CASE("a header may lack R's row names, or be missing") {
  const Table named = parse("\"x\"\t\"y\"\n\"1\"\t5\t6\n\"2\"\t7\t8\n");
  CHECK(named.number(1, named.column("x")) == 7);
  const Table bare = Table::parse("5,a\n7,b\n", "t", {.has_header = false});
  CHECK(bare.cell(0, bare.column("1")) == "a");
}

TEST_CASE("a mark that may set off thousands is read only as the table shows") {
  CHECK(parse("a;b\n1,234;2\n").number(0, 0) == 1.234);
  CHECK(parse("a,b\n1.234,2\n").number(0, 0) == 1.234);
  CHECK(parse("a;b\n1.234;2.5\n").number(0, 0) == 1.234);
  CHECK(parse("a,b\n118.211,0.5\n120,1\n98.045,1\n").number(0, 0) == 118.211);
  CHECK(Table::parse("a;b\n1.234;2\n", "t", {.usual_decimal_mark = '.'}).number(0, 0) == 1.234);
  CHECK(!Table::parse("a\n1.234\n", "t", {.usual_decimal_mark = ','}).try_number(0, 0));
  CHECK(parse("a\tb\n1,234\t0,5\n").number(0, 0) == 1.234);
  for (const char* text :
       {"a;b\n1.234;0,5\n", "a;b\n1,234;0.5\n", "a,b\n\"1,234\",2\n", "a;b\n1.234;2\n",
        "a,b\n2.566,1\n987,2\n", "a;b\n2,566;1\n987;2\n", "a,b\n2.566,0.5\n987,2\n1.947,3\n"}) {
    CHECK(test::fails_with("thousands mark", [&] { parse(text).number(0, 0); }));
  }
}

TEST_CASE("table errors name the place and the cause") {
  const Table table = parse("Title\n\nx,X,note pitch,y,y\n,n/a,1.5,NaN,1\n");
  CHECK(table.column("X") == 1);
  CHECK(table.column("Note_Pitch") == 2);
  CHECK(
      test::fails_with("t.csv: row 4, column 'x': the cell is empty", [&] { table.number(0, 0); }));
  CHECK(test::fails_with("expected a number, found 'n/a'", [&] { table.number(0, 1); }));
  CHECK(test::fails_with("expected a whole number", [&] { table.integer(0, 2); }));
  CHECK(test::fails_with("found 'NaN'", [&] { table.number(0, 3); }));
  CHECK(test::fails_with("columns 4 and 5 are both named 'y'", [&] { table.column("y"); }));
  CHECK(test::fails_with("no column 'z'; the header has 'x', ", [&] { table.column("z"); }));
  CHECK(test::fails_with("row 2 has 3 cells", [] { parse("a,b\n1,2,3\n4,5,6\n"); }));
  CHECK(test::fails_with("row 2: a quote opens", [] { parse("a,b\n1,\"x\n2,y\n"); }));
  CHECK(test::fails_with("t.csv: empty", [] { parse("\n \n"); }));
  CHECK(test::fails_with("line 2 is not UTF-8", [] { parse("a\nDvo\xF8\xE1k\n"); }));
  CHECK(test::fails_with("line 1 is not UTF-8", [] { parse({"a\0,\0b\0", 6}); }));
}

TEST_CASE("rows of units or totals are not taken for data") {
  const test::TemporaryFolder folder;
  CHECK(test::fails_with("row of units",
                         [&] { Table::read(folder.write("t.csv", "a,b\n,(bpm)\nx,1\n")); }));
  CHECK(test::fails_with("row of totals",
                         [&] { Table::read(folder.write("t.csv", "a,b\nx,1\nTotal,1\n")); }));
}

TEST_CASE("written names come back intact and never start a formula") {
  const std::vector<std::string> names = {"a,b", "a;b", "\"q\"", "t\tt", "l\r\nl", " pad ", "=1+1",
                                          "+x",  "-x",  "@x",    "'=x",  "'tis",   "\t=x",  "é"};
  const test::TemporaryFolder folder;
  for (const std::string& path : {folder / "t.csv", folder / "t.tsv"}) {
    TableWriter out(path);
    out.row("file", "value");
    for (const std::string& name : names) out.row(name, -0.1F);
    out.finish();
    const Table table = Table::read(path);
    REQUIRE(table.rows() == names.size());
    for (std::size_t row = 0; row < names.size(); ++row) {
      CHECK(table.cell(row, 0) == names[row]);
      CHECK(table.cell(row, 1) == "-0.1");
    }
  }
  std::string text;
  const auto sink = [&](std::string_view bytes) { text += bytes; };
  TableWriter out(sink, '\t');
  out.row("=1+1", "-x", -2, std::vector{0.5F, 2.0F});
  out.row("a,b");
  CHECK(text == "'=1+1\t'-x\t-2\t0.5\t2\n\"a,b\"\n");
}

TEST_CASE("packed numbers keep their text, and are read to the last bit") {
  std::vector<std::string> cells = {"0",
                                    "-0",
                                    "-0.0",
                                    "007",
                                    "1.",
                                    ".5",
                                    "+3",
                                    "1e5",
                                    "12,50",
                                    "-",
                                    "1.2.3",
                                    "9007199254740993",
                                    "4503599627370497.5",
                                    "999999999999999999",
                                    "9999999999999999999",
                                    "0.000000000000000000001",
                                    "0.0000000000000000000001",
                                    std::string(59, 'x'),
                                    std::string(60, '1'),
                                    ""};
  Random random(1);
  for (int i = 0; i < 20'000; ++i) {
    const double size = std::pow(10, random.uniform(-4, 12));
    cells.push_back(fixed(size * random.uniform(-1, 1), static_cast<int>(random.below(22))));
  }
  TableCells packed;
  for (const std::string& cell : cells) packed.add(cell, true);
  TableCells::Spelling spelling;
  std::size_t wrong = 0, count = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    wrong += packed.text(i, spelling) != cells[i] || packed.number(i) != parse_number(cells[i]);
    count += packed.is_packed(i);
  }
  CHECK(wrong == 0);
  CHECK(count > cells.size() / 2);
  CHECK(std::signbit(*packed.number(2)));
}

TEST_CASE("a table of many megabytes reads as a short one does") {
  const std::string filler(1000, 'x');
  for (const std::string_view end : {"\n", "\r\n", "\r"}) {
    std::string text = cat("n,note", end);
    constexpr std::size_t rows = 3000;
    for (std::size_t i = 0; i < rows; ++i)
      text += cat(i, ",\"", filler, end, "\"\"", filler, '"', end);
    const Table table = Table::parse(text, "t.csv", {.packs_numbers = true});
    REQUIRE(table.rows() == rows);
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < rows; ++i) {
      wrong += table.number(i, 0) != i || table.row_number(i) != i + 2 ||
               table.copy_of(i, 1) != cat(filler, end, '"', filler);
    }
    CHECK(wrong == 0);
    CHECK(test::fails_with("row 3002: a quote", [&] { parse(text + "1,\"open"); }));
    if (end != "\r")
      CHECK(test::fails_with("line 6002 is not UTF-8", [&] { parse(text + "\xFF"); }));
  }
}
