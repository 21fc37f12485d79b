#include <neuma/base/files.h>
#include <neuma/midi/file.h>
#include <neuma/tests/support/command.h>

using namespace neuma;

namespace {

struct Pages {
  test::TemporaryFolder folder;

  std::string page_of(std::vector<std::string> words) const {
    words.insert(words.end(), {"--report", folder / "page.html"});
    const test::CommandResult result = test::run_command(words);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return read_file(folder / "page.html", 1 << 22);
  }

  std::string write_scale(const std::string& name, int notes, std::uint8_t channel = 0) const {
    midi::Score score;
    score.tracks = {{"<b>tune"}};
    for (int i = 0; i < notes; ++i) {
      const auto pitch = static_cast<std::uint8_t>(60 + "\0\2\4\5\7\11\13"[i % 7]);
      score.notes.push_back({midi::Ticks(480 * i), midi::Ticks(480 * i + 400), pitch, 80, channel});
    }
    return folder.write(name, midi::encode(score));
  }
};

bool has(const std::string& page, std::string_view part) { return page.find(part) != page.npos; }

}  // namespace

TEST_CASE_FIXTURE(Pages, "a training page has the counts around SMOTE and the mistakes") {
  std::string table = "file,x,label\n";
  for (int i = 0; i < 40; ++i) table += cat("f", i, ',', i, i < 30 ? ",low\n" : ",<i>high\n");
  const std::string path = folder.write("t.csv", table), model = folder / "m.safetensors";
  const std::string page = page_of({"train", "table", path, "--balance", "smote", "-o", model});
  CHECK(has(page, "&lt;i&gt;high, before: 8<"));
  CHECK(has(page, "&lt;i&gt;high, after: 24<"));
  CHECK(has(page, "<figcaption>Loss<"));
  const std::string wrong = folder.write("wrong.csv", "file,x,label\nodd,39,low\nfine,1,low\n");
  const std::string scored = page_of({"eval", model, wrong});
  CHECK(has(scored, "<td>odd</td><td>low</td><td>&lt;i&gt;high</td>"));
  CHECK_FALSE(has(scored, "<td>fine"));
}

TEST_CASE_FIXTURE(Pages, "a collection's page is split by folder, and follows the search") {
  write_scale("music/a/long.mid", 70);
  write_scale("music/a/short.mid", 14);
  write_scale("music/b/drums.mid", 20, midi::drum_channel);
  write_scale("music/b/empty.mid", 0);
  const std::string page = page_of({"analyze", folder / "music", "-o", folder / "saved.tsv"});
  CHECK(has(page, "<title>a: 2</title>"));
  CHECK(has(page, "<tbody><tr><td>a/long.mid</td><td class='number'>70</td>"));
  CHECK(has(page, "<title>C, a: 14.3</title>"));
  CHECK_FALSE(has(page_of({"analyze", folder / "saved.tsv", "--where", "notes<70"}), "long.mid"));
  CHECK(has(page_of({"analyze", folder / "music", "--where", "notes>70"}), "0 files"));
}

TEST_CASE_FIXTURE(Pages, "a piece's page, also without pitches or notes") {
  const std::string page = page_of({"inspect", write_scale("scale.mid", 70)});
  CHECK(has(page, "<td>&lt;b&gt;tune</td>"));
  CHECK(has(page, "runs from F to B"));
  CHECK(has(page_of({"inspect", write_scale("drums.mid", 9, midi::drum_channel)}), "Beat graph"));
  CHECK_FALSE(has(page_of({"inspect", write_scale("empty.mid", 0)}), "<figure"));
}
