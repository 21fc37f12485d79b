#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/math.h>
#include <neuma/base/npy.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tests/support/command.h>

using namespace neuma;
using namespace neuma::genre;

namespace {

using test::run_command;

std::string write_track(const std::string& path, const std::vector<float>& samples) {
  audio::write_wav(path, samples, {synthetic_rate});
  return path;
}

TEST_CASE("each genre recipe learns synthetic music, and labels a long recording by the block") {
  const test::TemporaryFolder folder;
  const std::string music = write_synthetic_tracks(folder / "music", Style::ballad, 12, 4);
  std::vector<float> set = synthesize(Style::house, 60, 100);
  for (const float sample : synthesize(Style::ballad, 20, 100)) set.push_back(sample);
  const std::string long_file = write_track(folder / "set.wav", set);

  for (const std::string recipe : {"genre-mlp", "genre-elman", "genre"}) {
    CAPTURE(recipe);
    const std::string model = folder / "model.safetensors";
    std::vector<std::string> call = {"train", recipe, music, "-o", model, "--test-share", "0"};
    if (recipe != "genre") call.insert(call.end(), {"--epochs", "150"});
    REQUIRE(run_command(call).status == 0);

    const Json verdict =
        run_command({"predict", model, long_file, "--timeline", "--json"}).lines().at(0);
    CHECK(verdict["label"].string() == "house");
    const auto blocks = verdict["timeline"].items();
    REQUIRE(blocks.size() == 3);
    CHECK(blocks[2]["start"].number() == 60);
    CHECK(blocks[2]["label"].string() == "ballad");

    const auto accuracy = [&](const std::string& threshold) {
      return run_command({"eval", model, music, "--threshold", threshold, "--json"})
          .lines()
          .back()["accuracy"]
          .number();
    };
    CHECK(accuracy("0.5") > 0.9);
    CHECK(accuracy("1") == 0);
  }
}

TEST_CASE("genre-mlp trains long enough on a few clips of many labels") {
  const test::TemporaryFolder folder;
  for (int label = 0; label < 10; ++label) {
    const std::vector<float> track =
        synthesize(label % 2 == 0 ? Style::house : Style::jungle, 8, label);
    for (const std::ptrdiff_t start : {0, 2 * synthetic_rate, 4 * synthetic_rate}) {
      write_track(
          folder.write(cat("music/", label, '/', start, ".wav"), ""),
          {track.begin() + start, track.begin() + start + 4 * std::ptrdiff_t{synthetic_rate}});
    }
  }
  const auto accuracy = [&](const std::string& epochs) {
    return run_command({"train", "genre-mlp", folder / "music", "--folds", "3", "--split", "random",
                        "--epochs", epochs, "--json"})
        .lines()
        .back()["accuracy"]
        .number();
  };
  CHECK(accuracy("0") > 0.9);
  CHECK(accuracy("40") < 0.7);
}

TEST_CASE("the genre recipe learns from one clip of each label") {
  const test::TemporaryFolder folder;
  const std::string one = write_synthetic_tracks(folder / "one", Style::ballad, 1, 8);
  const std::string more = write_synthetic_tracks(folder / "more", Style::ballad, 6, 8);
  REQUIRE(run_command({"train", "genre", one, "-o", folder / "model"}).status == 0);
  CHECK(
      run_command({"eval", folder / "model", more, "--json"}).lines().back()["accuracy"].number() >
      0.8);
}

TEST_CASE("the genre recipe flags what is unlike its training, the same on any threads") {
  const test::TemporaryFolder folder;
  const std::string music = write_synthetic_tracks(folder / "music", Style::jungle, 8, 3);
  const auto train = [&](const std::string& threads) {
    const std::string model = folder / threads;
    run_command({"train", "genre", music, "-o", model, "--threads", threads});
    return read_file(model, 1 << 24);
  };
  CHECK((train("1") == train("3")));

  std::vector<float> tone(std::size_t{3} * synthetic_rate);
  for (std::size_t n = 0; n < tone.size(); ++n) tone[n] = math::sin_pi(0.04 * n) / 2;
  const auto is_unfamiliar = [&](const std::vector<float>& samples) {
    const std::string path = write_track(folder / "new.wav", samples);
    return run_command({"predict", folder / "1", path, "--json"})
        .lines()
        .at(0)["unfamiliar"]
        .boolean();
  };
  CHECK(is_unfamiliar(tone));
  CHECK(is_unfamiliar(std::vector<float>(tone.size())));
  CHECK(!is_unfamiliar(synthesize(Style::house, 3, 100)));
}

TEST_CASE("files with a broad label teach its kinds, and are no label of the model") {
  const test::TemporaryFolder folder;
  const auto add = [&](std::string_view label, Style style, int seed) {
    return write_track(folder.write(cat("music/", label, '/', seed, ".wav"), ""),
                       synthesize(style, 3, seed));
  };
  for (int n = 0; n < 5; ++n) {
    add("house", Style::house, n);
    add("jungle", Style::jungle, n);
    add("ballad", Style::ballad, n);
  }
  const std::string broad = add("dance", Style::jungle, 9), model = folder / "model";
  const auto train = [&](const std::string& flag, const std::string& value) {
    return run_command(
        {"train", "genre", folder / "music", "--test-share", "0", flag, value, "-o", model});
  };
  const auto answer = [&] {
    return run_command({"predict", model, broad, "--json"}).lines().at(0);
  };
  REQUIRE(train("--classes", "ballad,house,jungle").status == 0);
  const double without = answer()["scores"]["jungle"].number();
  REQUIRE(train("--broad", "dance=house,jungle").status == 0);
  CHECK(answer()["scores"].members().size() == 3);
  CHECK(answer()["scores"]["jungle"].number() > without);
  REQUIRE(train("--others", "dance").status == 0);
  CHECK(answer()["scores"]["jungle"].number() < without);
  CHECK(train("--broad", "dance=house,trance").says("\"trance\", which is none of the labels"));
  CHECK(train("--broad", "dance").says("as electronic=house,techno"));
}

TEST_CASE("the kinds of audio feature have their shapes") {
  const test::TemporaryFolder folder;
  const std::string track = write_track(folder / "a.wav", synthesize(Style::house, 31, 1));
  const auto shape_of = [&](const std::string& kind) {
    run_command({"features", kind, track, "-o", folder / "out.npy"});
    return read_npy(folder / "out.npy").shape;
  };
  using Shape = std::vector<std::size_t>;
  CHECK(shape_of("beat") == Shape{1, 24, 32});
  CHECK(shape_of("spectrum") == Shape{930, 70});
  CHECK(shape_of("genre") == Shape{1, 1444});
  CHECK(shape_of("mel") == Shape{1336, 128});
  CHECK(shape_of("mfcc") == Shape{1336, 20});
  CHECK(run_command({"features", "mfcc", track, "--bands", "10"}).says("1 to 10 coefficients"));
}

}  // namespace
