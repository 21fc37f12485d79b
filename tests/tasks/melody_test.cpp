#include <neuma/midi/file.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tasks/melody/training.h>
#include <neuma/tasks/melody/tune.h>
#include <neuma/tests/support/command.h>

#include <algorithm>

using namespace neuma;
using namespace neuma::melody;

TEST_CASE("the six features follow their definitions") {
  midi::Score score{.ppq = 96};
  const auto add = [&](int start, std::uint8_t pitch) {
    score.notes.push_back({midi::Ticks(start), midi::Ticks(start + 96), pitch});
  };
  // Two bars of one rhythm, the second a little late and with a chord; a long rest; a last note.
  add(0, 60), add(96, 60), add(386, 55), add(386, 63), add(482, 67), add(1920, 67);
  const Channel channel = measure(score, Scale::absolute).channels.at(0);
  CHECK(channel.pavg == 62);
  CHECK(channel.rpat == 2);
  CHECK(channel.zeros == 2);
  CHECK(channel.steps == 1);
  CHECK(channel.jumps == 1);
  CHECK(channel.activity == doctest::Approx((578 + 96) / 2016.0));
}

TEST_CASE("features depend on neither names nor channel numbers") {
  const midi::Score score = synthetic_song(1).score;
  midi::Score other = score;
  for (midi::Track& track : other.tracks) track.name = "x";
  for (midi::Note& note : other.notes)
    note.channel = note.is_drum() ? note.channel : 10 + note.track;
  CHECK(test::largest_difference(measure(other, Scale::relative).features,
                                 measure(score, Scale::relative).features) == 0);
}

TEST_CASE("a track's name marks a melody only where it plainly does") {
  CHECK(names_melody(" MELODY 1"));
  CHECK(names_melody("Lead Vocal"));
  CHECK_FALSE(names_melody("Counter melody"));
  CHECK_FALSE(names_melody("Melodic Tom"));
}

TEST_CASE("labels come from names or from a table, and each answer is counted") {
  const test::TemporaryFolder folder;
  for (int i = 0; i < 10; ++i) folder.write(cat(i, ".mid"), midi::encode(synthetic_song(i).score));
  midi::Score titled = synthetic_song(10).score;
  for (midi::Note& note : titled.notes) note.track = 0;
  folder.write("titled.mid", midi::encode(titled));
  const auto trained = test::run_command(
      {"train", "melody-lda", folder.path(), "--test-share", "0", "-o", folder / "model"});
  CHECK(trained.says("left out 1 file"));
  CHECK(trained.out.find("prgP") != std::string::npos);

  const auto evaluated = [&](const std::string& rows) {
    const std::string table = folder.write("labels.tsv", "file\tchannels\n" + rows);
    return test::run_command(
        {"eval", folder / "model", folder.path(), "--labels", table, "--json"});
  };
  const int channel = synthetic_song(0).melody_channel + 1;
  const Json figures = evaluated(cat("0.mid\t16, ", channel, "\n1.mid\tnone\n")).lines().at(0);
  CHECK(figures["top1"].number() == 0.5);
  CHECK(figures["miss_rate"].number() == 0);
  CHECK(figures["false_positive_rate"].number() == 1.0 / 7);
  CHECK(evaluated("0.mid\t0\n").says("row 2"));
  CHECK(evaluated("0.mid\t10\n").says("channel 10, which has no pitched notes"));
}

TEST_CASE("both finders learn, save, and tell apart parts that share a channel") {
  midi::Score song = synthetic_song(99).score;
  for (midi::Note& note : song.notes) {
    if (!note.is_drum()) note.channel = 2;
    note.track = 4 - note.track;
  }
  for (const Finder& trained : {fit_lda(synthetic_songs(30, Method::lda)),
                                fit_trees(synthetic_songs(30, Method::trees), 120, 1)}) {
    const Finder finder(nn::ModelFile::parse(trained.to_file().bytes()));
    const Ranking ranking = finder.rank(song);
    REQUIRE(ranking.candidates.size() == 4);
    REQUIRE(ranking.melody());
    CHECK(ranking.melody()->track == 4);
    CHECK(midi::parse(midi::encode(extract(song, follow(song, ranking, *ranking.chosen))))
              .notes.size() == ranking.melody()->notes);

    midi::Score bass = song;
    std::erase_if(bass.notes, [](const midi::Note& note) { return note.track > 1; });
    CHECK_FALSE(finder.rank(bass).melody());
    CHECK_FALSE(finder.rank(midi::Score{}).melody());
  }
  CHECK(test::fails_with("not a melody model", [] { Finder{nn::ModelFile{}}; }));
}

TEST_CASE("predict names the melody's channel, and gives the model's own score") {
  const test::TemporaryFolder folder;
  const std::string song = folder / "song.mid";
  midi::write(song, melody::synthetic_song(1).score);
  const Json found = test::run_command({"melody", song, "--json"}).lines().at(0);
  CHECK(
      test::run_command({"predict", "melody", song})
          .out.ends_with(cat("melody ", fixed(found["score"].number(), 3), ")  channel ",
                             found["channel"].count(), "  track ", found["track"].count(), '\n')));
}

TEST_CASE("a part's features know its mix, and whether it keeps time with the lyrics") {
  using midi::Control;
  using midi::Ticks;
  midi::Score score;
  for (int beat = 1; beat <= 20; ++beat) {
    const Ticks time(480 * beat), later(480 * beat + 240);
    score.notes.push_back({time, time + Ticks(480), 72, 80, 0});
    score.notes.push_back({later, later + Ticks(240), 48, 80, 1});
    score.texts.push_back({time, midi::Text::Kind::lyric, "la"});
  }
  score.controls = {{.number = Control::volume, .value = 120},
                    {.number = Control::pan, .value = 4},
                    {.time = Ticks(9000), .number = Control::volume, .value = 10}};
  const nn::Tensor features = melody::measure(score, Scale::relative).features;
  const std::vector<std::string> names = melody::feature_names(Scale::relative);
  const auto of_both = [&](std::string_view name) {
    const std::size_t column = std::find(names.begin(), names.end(), name) - names.begin();
    return std::vector{features(0, column), features(1, column)};
  };
  CHECK(of_both("volume") == std::vector<float>{120, 100});
  CHECK(of_both("off_centre") == std::vector<float>{60, 0});
  CHECK(of_both("lyric_match") == std::vector<float>{1, 0});
}
