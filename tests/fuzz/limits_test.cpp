// The limits of docs/limits.md that only a program can reach. .ci/checks/limits.py tries the
// others.
#include <neuma/audio/fft.h>
#include <neuma/nn/classic/sparse_ridge.h>
#include <neuma/nn/classic/sparse_svm.h>
#include <neuma/nn/classic/trees.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/embed/note_stream.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::nn;
using test::fails_with;

TEST_CASE("learners refuse sizes past their limits") {
  const Tensor x({17, 1}, test::random_floats(17, 1));
  const std::vector<SparseRow> rows = sparse_rows(x);
  std::vector<int> labels(17);
  for (int i = 0; i < 17; ++i) labels[i] = i;
  constexpr std::size_t widest = 1 << 26;
  CHECK(fails_with("67108864", [&] { SparseSvm::classifier(rows, widest + 1, labels, 17); }));
  CHECK(fails_with("1073741824",
                   [&] { SparseSvm::classifier(rows, (1 << 30) / 136 + 1, labels, 17); }));
  CHECK(fails_with("1073741824",
                   [&] { SparseRidge::classifier(rows, (1 << 30) / 17 + 1, labels, 17); }));
  CHECK(fails_with("64", [&] { Trees::forest_classifier(x, labels, 17, {.most_depth = 65}); }));
}

TEST_CASE("a model file has at most 1024 parts") {
  const auto network = std::make_shared<const Model>(Model({1}, {Relu()}));
  ModelFile file;
  for (int i = 0; i < 1024; ++i) file.add(cat(i), network);
  CHECK(fails_with("at most 1024 parts", [&] { file.add("more", network); }));
}

TEST_CASE("transforms and streams refuse sizes past their limits") {
  CHECK(fails_with("1048576", [] { audio::Fft((1 << 20) + 1); }));
  CHECK(fails_with("256 channels", [] {
    embed::AudioStream(load_shipped("genre"), {44100, 257});
  }));
  const ModelFile composer = load_shipped("composer");
  CHECK(fails_with("2^24 notes", [&] { embed::NoteStream(composer, {120, (1 << 24) + 1}); }));
  CHECK(fails_with("1000 beats", [&] { embed::NoteStream(composer, {1001}); }));
}

TEST_CASE("no shipped model is too large for its self-test") {
  for (const std::string& name : shipped_names()) {
    const ModelFile file = load_shipped(name);
    for (const ModelFile::NamedPart& part : file.parts())
      CHECK(part.predictor->self_test().size() > 0);
  }
}
