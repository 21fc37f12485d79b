// Which folders are groups, and what two data sets have in common.
#include <neuma/base/random.h>
#include <neuma/base/text.h>
#include <neuma/tests/support/support.h>
#include <neuma/train/folder.h>
#include <neuma/train/overlap.h>

#include <functional>
#include <numeric>

using namespace neuma;
using namespace neuma::train;

namespace {

using Numbers = std::vector<std::size_t>;
using Path = std::function<std::string(std::size_t artist, std::size_t track)>;
constexpr std::size_t artists = 24, tracks = 4;

/// Noise, with the labels pop and rock by turns for the artists.
Dataset library(const Path& path, std::uint64_t seed = 1, std::size_t count = artists) {
  nn::Tensor x({count * tracks, 3});
  Random random(seed);
  for (float& value : x) value = static_cast<float>(random.uniform());
  std::vector<int> classes;
  for (std::size_t n = 0; n < x.rows(); ++n) classes.push_back(static_cast<int>(n / tracks % 2));
  Dataset data = Dataset::of_classes(x, classes, {"pop", "rock"});
  for (std::size_t n = 0; n < x.rows(); ++n)
    data.sources.edit()[n].name = cat(path(n / tracks, n % tracks), n, ".wav");
  return data;
}

Numbers groups_of(Dataset data) {
  group_by_folder(data);
  return data.groups();
}

Numbers runs_of(std::size_t length, std::size_t count = artists) {
  Numbers firsts(count * tracks);
  for (std::size_t n = 0; n < firsts.size(); ++n) firsts[n] = n / length * length;
  return firsts;
}

const char* genre(std::size_t artist) { return artist % 2 == 0 ? "pop" : "rock"; }
const char* spelled(std::size_t artist) { return artist % 2 == 0 ? "01 Popular" : "02 Heavy"; }
const char* part(std::size_t n) { return n < 2 ? "train" : "Test set"; }
std::string by_artist(std::size_t artist, std::size_t /*track*/) { return cat('a', artist, '/'); }

TEST_CASE("an artist's folder is a group in every layout") {
  const Path layouts[] = {
      by_artist,
      [](auto a, auto) { return cat(a, '/'); },
      [](auto a, auto t) { return cat('a', a, "/album ", t / 2, '/'); },
      [](auto a, auto) { return cat("/home/rock/music/a", a, '/'); },
      [](auto a, auto) { return cat("C:\\music\\a", a, '\\'); },
      [](auto a, auto t) { return cat(genre(a), "/a", a, "/cd", t / 2, '/'); },
      [](auto a, auto) { return cat("./audio/", spelled(a), "/a", a, '/'); },
      [](auto a, auto) { return cat('a', a, '/', genre(a), '/'); },
      [](auto a, auto t) { return cat(part(t), "/a", a, '/'); },
      [](auto a, auto t) { return cat(part(t), "/wav/", spelled(a), "/a", a, '/'); },
      [](auto a, auto) { return cat(a < 16 ? "lakh" : "other", "/a", a, '/'); },
      [](auto a, auto) { return cat(a < 16 ? "cds/" : "web/new/", genre(a), "/a", a, '/'); }};
  for (const Path& path : layouts) {
    CAPTURE(path(1, 3));
    CHECK(groups_of(library(path)) == runs_of(tracks));
  }
  CHECK(groups_of(library(by_artist, 1, 3)) == runs_of(tracks, 3));
  CHECK(groups_of(library(layouts[5], 1, 2)) == runs_of(tracks, 2));
}

TEST_CASE("artists are groups where the labels vary within them, or where there are none") {
  const Path layouts[] = {
      by_artist, [](auto a, auto t) { return cat("all/a", a, "/album", t / 2, '/'); },
      [](auto a, auto) { return cat(a < 18 ? "songs/lakh" : "songs/other", "/a", a, '/'); }};
  for (const Path& path : layouts) {
    Dataset data = library(path);
    for (Sample& sample : data.samples.edit()) sample.label = static_cast<int>(sample.source % 2);
    CHECK(groups_of(data) == runs_of(tracks));
    for (Sample& sample : data.samples.edit()) sample.label = no_label;
    CHECK(groups_of(data) == runs_of(tracks));
  }
  Dataset speakers = library([](auto a, auto t) { return cat('a', a, '/', genre(t), '/'); }, 1, 3);
  for (Sample& sample : speakers.samples.edit()) sample.label = static_cast<int>(sample.source % 2);
  CHECK(groups_of(speakers) == runs_of(tracks, 3));
}

TEST_CASE("folders that are labels, parts or wrappers are no groups") {
  const Path layouts[] = {[](auto, auto) { return ""; },
                          [](auto, auto) { return "data/audio/"; },
                          [](auto a, auto) { return cat(genre(a), '/'); },
                          [](auto a, auto) { return cat("../music/", spelled(a), '/'); },
                          [](auto, auto t) { return cat(part(t), '/'); },
                          [](auto a, auto t) { return cat(part(t), '/', genre(a), '/'); },
                          [](auto a, auto t) { return cat(part(t), '/', spelled(a), '/'); }};
  for (const Path& path : layouts) {
    CAPTURE(path(1, 3));
    Dataset data = library(path);
    CHECK(groups_of(data) == runs_of(1));
    data.samples.edit()[0].label = 1;  // A table corrects one.
    CHECK(groups_of(data) == runs_of(1));
  }
}

TEST_CASE("artists are groups although most labels have only one") {
  Dataset data = library(by_artist, 1, 5);
  data.labels = {"w", "x", "y", "z"};
  for (Sample& s : data.samples.edit()) s.label = std::min(3, static_cast<int>(s.source / tracks));
  CHECK(groups_of(data) == runs_of(tracks, 5));
}

TEST_CASE("test data that shares folders, keys or values with the training data is counted") {
  Dataset training = library(by_artist);
  group_by_folder(training);
  training.group_by(std::vector<std::uint64_t>(training.size()));
  Dataset test = library([](auto a, auto) { return cat("new/a", a * 100 + 3, '/'); }, 2, 2);
  const std::vector<bool> no_copies(test.size());
  test.samples.edit()[7].x = training.samples[50].x;
  const Overlap overlap = find_overlap(test, training, no_copies);
  CHECK(overlap.samples == 1);
  CHECK(overlap.groups == 1);
  CHECK(overlap.grouped_samples == tracks);
  CHECK(overlap.example == "new/a3/0.wav");

  std::vector<std::uint64_t> songs(training.size());
  std::iota(songs.begin(), songs.end(), 1);
  training.group_by(songs);
  test.group_by({0, 0, 0, 0, 41, 42, 90, 999});
  CHECK(find_overlap(test, training, no_copies).groups == 3);
}

TEST_CASE("a sketch recognises any part of its data, and stays small") {
  const Dataset data = library(by_artist), other = library(by_artist, 2);
  const std::string sketch = sketch_of(data.subset(Numbers{9, 3, 4, 70}));
  CHECK(recognise(data, sketch).sources == 4);
  CHECK(recognise(data.subset(Numbers{1, 3}), sketch).sources == 1);
  CHECK(recognise(other, sketch).sources == 0);

  const Dataset large = library(by_artist, 3, 5000);
  const std::string sample = sketch_of(large);
  CHECK(sample.size() == 20480);
  CHECK(recognise(large, sample).sources == large.size());
  CHECK(recognise(library(by_artist, 4, 5000), sample).sources == 0);

  const int classes[] = {0, 1, 1, 0};
  const std::vector<float> truth_table = {0, 0, 0, 1, 1, 0, 1, 1};
  CHECK(sketch_of(Dataset::of_classes(nn::Tensor({4, 2}, truth_table), classes)).empty());
}

}  // namespace
