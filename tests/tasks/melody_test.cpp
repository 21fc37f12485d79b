#include <neuma/midi/file.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tasks/melody/training.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::melody;

TEST_CASE("the six features follow their definitions") {
  midi::Score score{.ppq = 96};
  const auto add = [&](int start, std::uint8_t pitch) {
    score.notes.push_back({midi::Ticks(start), midi::Ticks(start + 96), pitch});
  };
  // Two bars of one rhythm, the second a little late and with a chord; a long rest; a last note.
  add(0, 60), add(96, 60), add(386, 55), add(386, 63), add(482, 67), add(1920, 67);
  const Channel channel = measure(score).channels.at(0);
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
  CHECK(measure(other).features.values == measure(score).features.values);
}

TEST_CASE("track names and cells give labels") {
  CHECK(names_melody(" MELODY 1"));
  CHECK(names_melody("Lead Vocal"));
  CHECK_FALSE(names_melody("Counter melody"));
  CHECK_FALSE(names_melody("Melodic Tom"));
  midi::Score one_track = synthetic_song(1).score;
  for (midi::Note& note : one_track.notes) note.track = 0;
  CHECK_FALSE(label_by_names(one_track, 1));

  const Table table = Table::parse("file\tchannels\na\t3, 16\nb\tnone\nc\t0\n", "labels");
  CHECK(channels_in(table, 0, 1) == std::vector{2, 15});
  CHECK(channels_in(table, 1, 1).empty());
  CHECK(test::fails_with("row 4", [&] { channels_in(table, 2, 1); }));
  const int drums[] = {9};
  CHECK(test::fails_with("channel 10", [&] { label_by_channels(one_track, drums, 1); }));
}

TEST_CASE("both finders learn, save, and tell apart parts that share a channel") {
  std::vector<Example> examples;
  std::vector<const Example*> all;
  for (int i = 0; i < 30; ++i)
    examples.push_back(label_by_names(synthetic_song(i).score, i).value());
  for (const Example& example : examples) all.push_back(&example);

  midi::Score song = synthetic_song(99).score;
  for (midi::Note& note : song.notes) {
    if (!note.is_drum()) note.channel = 2;
    note.track = 4 - note.track;
  }
  for (const Finder& trained : {fit_lda(all), fit_trees(all, 120, 1)}) {
    const Finder finder(nn::ModelFile::parse(trained.to_file().bytes()));
    const Ranking ranking = finder.rank(song);
    REQUIRE(ranking.candidates.size() == 4);
    REQUIRE(ranking.melody());
    CHECK(ranking.melody()->track == 4);
    CHECK(midi::parse(midi::encode(extract(song, *ranking.melody()))).notes.size() ==
          ranking.melody()->notes);

    midi::Score bass = song;
    std::erase_if(bass.notes, [](const midi::Note& note) { return note.track > 1; });
    CHECK_FALSE(finder.rank(bass).melody());
    CHECK_FALSE(finder.rank(midi::Score{}).melody());

    // With the labels of half the files moved to the bass, half of the answers are wrong.
    Example wrong = examples[0];
    wrong.whole.is_melody = {0, 0, 0, 1};
    const Example* pair[] = {&wrong, &examples[1]};
    Results results;
    results.add(finder, pair);
    CHECK(results.top1() == 0.5);
    CHECK(results.summary()["false_positive_rate"].number() == 1.0 / 6);
  }
  CHECK(test::fails_with("not a melody model", [] { Finder{nn::ModelFile{}}; }));
}
