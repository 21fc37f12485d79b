#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tests/support/command.h>

#include <algorithm>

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

TEST_CASE_FIXTURE(Pages, "a recording's page has the scores that predict gives") {
  const std::string path = folder / "house.wav";
  audio::write_wav(path, genre::synthesize(genre::Style::house, 4, 1), {genre::synthetic_rate});
  const std::string page = page_of({"inspect", path});
  CHECK(has(page, "<figcaption>Mel spectrogram<"));
  CHECK(has(page, "<figcaption>Beat matrix<"));
  CHECK(has(page, "scores the 3 s around it"));
  const Json prediction = test::run_command({"predict", "genre", path, "--json"}).lines().at(0);
  for (const auto& [label, score] : prediction["scores"].members()) {
    const std::size_t at = page.find(cat("<title>", label, ": ")) + label.size() + 9;
    const std::string shown = page.substr(at, page.find('<', at) - at);
    CHECK(parse_number(shown).value_or(-1) == doctest::Approx(score.number()).epsilon(0.001));
  }
}

TEST_CASE_FIXTURE(Pages, "a recording's page draws no scores across a silence") {
  const std::string path = folder / "gap.wav";
  std::vector<float> sound = genre::synthesize(genre::Style::house, 12, 1);
  sound.insert(sound.begin() + 6 * genre::synthetic_rate, 10 * genre::synthetic_rate, 0.0F);
  audio::write_wav(path, sound, {genre::synthetic_rate});
  const std::string page = page_of({"inspect", path});
  const std::size_t end = page.find("' fill='none'", page.rfind("><title>ambient<") - 100);
  const std::size_t start = page.rfind("<path d='", end);
  CHECK(std::ranges::count(page.substr(start, end - start), 'M') == 2);
}

TEST_CASE_FIXTURE(Pages, "a collection's page counts its labels, and its melodies") {
  std::string labels = "file,mood\n";
  for (int n = 0; n < 8; ++n) {
    folder.write(cat("songs/", n, ".mid"), midi::encode(melody::synthetic_song(n).score));
    labels += cat(n, ".mid,mood ", n % 7, '\n');
  }
  const std::string page =
      page_of({"analyze", folder / "songs", "--labels", folder.write("moods.csv", labels)});
  CHECK(has(page, "<title>mood 0: 2</title>"));
  CHECK(has(page, "the rest: median"));
  CHECK(has(page, "chose 8 parts as melodies and left 24 others"));
  CHECK(has(page, "<figcaption>Along the discriminant<"));
}

TEST_CASE_FIXTURE(Pages, "a regression's page names the row that is furthest off") {
  std::string table = "file,x,y\n";
  for (int i = 0; i < 40; ++i) table += cat("f", i, ',', i, ',', i < 20 ? 0.5 : 100.5, '\n');
  const std::string model = folder / "m.safetensors";
  page_of({"train", "table", folder.write("t.csv", table), "--target", "y", "--learner", "forest",
           "--test-share", "0", "-o", model});
  const std::string page =
      page_of({"eval", model, folder.write("u.csv", "file,x,y\nfine,39,100.5\nodd,0,7.5\n")});
  CHECK(has(page,
            "<tbody><tr><td>odd</td><td class='number'>7.5</td><td class='number'>0.5</td>"
            "<td class='number'>-7</td>"));
}

TEST_CASE_FIXTURE(Pages, "an explanation gives all the credit to the only feature that varies") {
  const std::string header = "file,still,x,label\n", model = folder / "m.safetensors";
  std::string table = header;
  for (int i = 0; i < 40; ++i) {
    const int x = 2 * (i % 20) + 1;  // Each value twice, or it would be a row counter.
    table += cat("f", i, ",3,", x, x < 20 ? ",low\n" : ",high\n");
  }
  const std::string path = folder.write("t.csv", table);
  page_of({"train", "table", path, "--learner", "forest", "--test-share", "0", "-o", model});
  const std::string page = page_of({"explain", model, path});
  CHECK(has(page, "<figcaption>Gini importance<"));
  CHECK(has(page, "<title>x: 1</title>"));
  CHECK(has(page, "<title>still: 0</title>"));

  const std::string one = folder.write("one.csv", header + "last,3,39,high\n");
  CHECK(has(page_of({"explain", model, one}), " to 1.0000</figcaption>"));
  const std::string text = test::run_command({"explain", model, one}).out;
  CHECK(text.starts_with("last: high."));
  CHECK(has(text, "\nx           39  +0."));
  CHECK(text.ends_with(" 1.0000\n"));
}

TEST_CASE_FIXTURE(Pages, "a map tells what sets each cluster apart") {
  std::string table = "file,label,pace\n";
  for (int i = 0; i < 10; ++i)
    table += cat("f", i, i < 6 ? ",slow," : ",fast,", i < 6 ? i : 100 + i, '\n');
  const std::vector<std::string> call = {
      "map", folder.write("t.csv", table), "--clusters", "2", "--method", "pca"};
  const std::string page = page_of(call);
  CHECK(has(page, "<td>slow 100%</td><td>low pace</td>"));
  CHECK(has(page, "<td>fast 100%</td><td>high pace</td>"));
}
