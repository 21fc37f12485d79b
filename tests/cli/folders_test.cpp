// Folders as people really keep them: links, accents, copies, and very little music.
#include <neuma/audio/resampler.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/accents.h>
#include <neuma/base/files.h>
#include <neuma/base/npy.h>
#include <neuma/base/random.h>
#include <neuma/tasks/genre/genre.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/pooled_rows.h>
#include <neuma/tasks/recording_copies.h>
#include <neuma/tests/support/command.h>

#include <unistd.h>

#include <cstdlib>

using namespace neuma;
using namespace neuma::genre;

namespace {

using test::run_command;

/// So many synthetic tracks each of house and jungle.
struct Music : test::TemporaryFolder {
  std::string data, model = *this / "model.safetensors";

  explicit Music(std::size_t count, double seconds = 4)
      : data(write_synthetic_tracks(*this / "music", Style::jungle, count, seconds)) {}

  test::CommandResult train(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"train", "genre-mlp", data, "-o", model, "--epochs", "20"});
    return run_command(flags);
  }
  /// House track n again: quieter, at 16 kHz, and after some silence.
  void write_copy(std::string_view name, std::uint64_t n) const {
    std::vector<float> samples(3333);
    for (const float sample : synthesize(Style::house, 4, n)) samples.push_back(sample / 3);
    audio::write_wav(write(name, ""), audio::resample(samples, synthetic_rate, 16000), {16000});
  }
};

TEST_CASE("links that loop bring no file under another label, and give none a second name") {
  const Music music(2);
  make_folder(music.data + "/house/z");
  music.write_copy("music/house/z/a.wav", 9);
  music.write_copy("beside.wav", 10);
  music.write("music/$RECYCLE.BIN/desktop.ini", "");
  for (const auto& [target, link] : {std::pair{"..", "/house/up"},
                                     {"../..", "/jungle/out"},
                                     {".", "/all"},
                                     {"z", "/house/alias"}})
    REQUIRE(symlink(target, (music.data + link).c_str()) == 0);
  const train::Dataset data = load(music.data + '/');
  CHECK(data.counts() == std::vector<std::size_t>{3, 2});
  CHECK(data.sources[2].name == "house/z/a.wav");
  CHECK(run_command({"inspect", music.data + "/house", "--json"}).lines().size() == 3);
}

TEST_CASE("an accent is the same, whether it is stored with its letter or after it") {
  const std::string whole = "Dvo\u0159\u00E1k \u0439\u30D0",
                    apart = "Dvor\u030Ca\u0301k \u0438\u0306\u30CF\u3099";
  CHECK(composed(apart) == whole);
  CHECK(decomposed(whole) == apart);
  CHECK(composed("q\u0301\xFF") == "q\u0301\xFF");

  const Music music(1);
  music.write_copy(cat("music/", apart, '/', apart, ".wav"), 9);
  const std::string name = cat(whole, '/', whole, ".wav");
  const std::string table = music.write(
      "labels.csv", cat("file,label\n", name, ',', apart, "\nhouse/synthetic_1.wav,house\n"));
  CHECK(music.train({"--classes", "house," + whole}).status == 0);
  CHECK(music.train({"--labels", table}).status == 0);
  CHECK(run_command({"predict", music.model, join_path(music.data, name), "--json"})
            .lines()
            .at(0)["label"]
            .string() == whole);
}

TEST_CASE("a quoted ~ is the home folder") {
  const Music music(1);
  const char* before = std::getenv("HOME");
  const std::string home = before != nullptr ? before : "";
  setenv("HOME", music.path().c_str(), 1);
  CHECK(run_command({"features", "beat", "~/music", "--output=~/beats.tsv"}).status == 0);
  setenv("HOME", home.c_str(), 1);
  CHECK(exists(music / "beats.tsv"));
}

TEST_CASE("a recording at another rate, gain and start is a copy, and other music is not") {
  const Music music(20);
  music.write_copy("music/house/a copy.wav", 0);
  music.write_copy("music/jungle/z copy.wav", 0);
  const std::vector<std::size_t> groups = load(music.data).groups();
  REQUIRE(groups.size() == 42);
  for (std::size_t n = 0; n < groups.size(); ++n) CHECK(groups[n] == (n == 1 || n == 41 ? 0 : n));

  music.write_copy("other/house/copy.wav", 5);
  music.write_copy("other/house/new.wav", 50);
  const test::CommandResult result = music.train({"--test", music / "other"});
  CHECK(result.says("2 of 42 recordings are copies, 1 with a different label; for example, "));
  CHECK(result.says("jungle/z copy.wav sounds the same as house/"));
  CHECK(result.says("also has 1 of its 2 samples"));
}

TEST_CASE("a loop that opens and closes songs neither hides a copy nor makes one") {
  const auto song = [](std::uint64_t seed, std::size_t start) {
    constexpr std::size_t length = 12000;
    audio::Fingerprint words;
    for (std::size_t t = start; t < length; ++t) {
      const bool loops = t < length / 5 || t >= length - length / 5;
      words.push_back(static_cast<std::uint32_t>(mix(loops ? t % 40 : seed * length + t)));
    }
    return words;
  };
  const audio::Fingerprint songs[] = {song(2, 0), song(1, 0), song(1, 100)};
  CHECK(find_copies(songs) == std::vector<std::size_t>{0, 1, 1});
}

TEST_CASE("of two clips a label, each is tested in turn, and the model learns from all") {
  const Music music(2);
  const Json summary = music.train({"--json"}).lines().back();
  CHECK(summary["protocol"].string() == "2 folds");
  CHECK(summary["tested"].count() == 4);
  CHECK(run_command({"reproduce", music.model, music.data}).status == 0);
  CHECK(music.train({"--test-share", "0.2", "--json"}).lines().back()["tested"].count() == 2);
  CHECK(run_command({"reproduce", music.model, music.data}).status == 0);
  music.train();
  CHECK(run_command({"eval", music.model, music.data}).out.find("anywhere from 0.51 to 1.00") !=
        std::string::npos);
  CHECK(run_command({"reproduce", "genre", music.data}).says("which is none of the labels"));
}

TEST_CASE("one long recording a label gives no score, but a check under another name") {
  const Music music(1, 150);
  const Json summary = music.train({"--json"}).lines().back();
  CHECK(summary.find("accuracy") == nullptr);
  CHECK(summary["same_recordings_accuracy"].number() == 1);
  const std::string model = read_file(music.model, 1 << 24);
  const auto weights = [](const std::string& bytes) {
    return bytes.substr(bytes.size() - 900'000);
  };
  music.train({"--test-share", "0"});
  CHECK((weights(read_file(music.model, 1 << 24)) == weights(model)));
}

TEST_CASE("a table too small for early stopping trains without it") {
  const test::TemporaryFolder folder;
  std::string rows = "x,take,label\n";
  for (int n = 0; n < 200; ++n) rows += cat(n % 2 * 1000 + n, ',', n % 2, ',', n % 2, '\n');
  const auto result = run_command({"train", "table", folder.write("a.csv", rows), "--group-by",
                                   "take", "--epochs", "2", "-o", folder / "model"});
  CHECK(result.status == 0);
  CHECK(result.says("so all epochs are run"));
}

TEST_CASE("a checkpoint is kept until the user resumes it or discards it") {
  const Music music(1);
  const std::string work = nn::Safetensors{Json::object({{"neuma_checkpoint", "1"}})}.bytes();
  const std::string checkpoint = music.write("model.safetensors.checkpoint", work);
  CHECK(music.train().says("go on with --resume, or discard it with --restart"));
  CHECK(music.train({"--restart", "--classes", "jazz"}).status == 1);
  CHECK(read_file(checkpoint, 99) == work);
  CHECK(music.train({"--restart"}).status == 0);
  CHECK_FALSE(exists(checkpoint));
}

TEST_CASE("features that are too long to keep come out the same, and a picture stays narrow") {
  const Music music(1, 1);
  const auto rows_of = [&](const std::string& path) {
    run_command({"features", "mel", path, "--fft", "256", "--bands", "200", "--hop", "1", "-o",
                 music / "a.npy"});
    return read_npy(music / "a.npy").values;
  };
  const auto one = rows_of(music.data + "/house"), both = rows_of(music.data);
  CHECK(one.size() > 1 << 22);
  REQUIRE(both.size() == 2 * one.size());
  CHECK(std::equal(one.begin(), one.end(), both.begin()));

  const Json line = run_command({"features", "spectrum", music.data, "--json"}).lines().at(1);
  CHECK(line["first_row"].count() == 30);
  CHECK(line["values"].items().size() == line["rows"].count());

  PooledRows pooled(1, 4);
  pooled.add(std::vector<float>{1, 3, 5, 7, 9});
  CHECK(pooled.means() == std::vector<float>{2, 6, 9});
}

}  // namespace
