// What becomes of a file in which a recipe finds too little evidence.
#include <neuma/base/files.h>
#include <neuma/nn/classic/lda.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tests/support/support.h>

using namespace neuma;

namespace {

/// Tells long files from short ones. An empty file has no evidence.
class LengthRecipe : public Recipe {
 public:
  std::string_view name() const override { return "length"; }
  std::string_view summary() const override { return ""; }
  std::span<const std::string_view> endings() const override {
    static constexpr std::string_view known[] = {".x"};
    return known;
  }
  nn::Shape shape(const Json& /*features*/) const override { return {1}; }
  std::vector<train::Clip> read(const std::string& path, const Json& /*features*/,
                                bool /*augment*/) const override {
    const auto size = static_cast<float>(read_file(path, 1000).size());
    return size > 0 ? std::vector<train::Clip>{{{size}}} : std::vector<train::Clip>();
  }
  nn::ModelFile learn(const train::Dataset& training, const Run& /*run*/) const override {
    nn::ModelFile model;
    model.add("lda", std::make_shared<nn::Lda>(
                         nn::Lda::classifier(training.inputs(), training.classes(), 2)));
    return model;
  }
};

struct Notes : train::Monitor {
  std::string all;
  void note(std::string_view text) override { all += text; }
};

TEST_CASE("a file without evidence is not learned from, counts as wrong, and gets no label") {
  const test::TemporaryFolder folder;
  for (std::size_t n = 0; n < 12; ++n) {
    folder.write(cat("short/", n, ".x"), std::string(1 + n, 'x'));
    folder.write(cat("long/", n, ".x"), std::string(100 + n, 'x'));
  }
  const std::string blank = folder.write("short/blank.x", "");
  const LengthRecipe recipe;
  Notes notes;
  const Run run{settings_for(recipe), &notes};
  const Experiment experiment(recipe, folder.path(), run);
  CHECK(experiment.data().sources.size() == 24);
  CHECK(experiment.data().unread == 0);
  CHECK(notes.all.starts_with(blank + ": too little evidence"));
  const Outcome trained = experiment.train();
  CHECK((*trained.evaluation)["accuracy"] == 1);

  const train::Evaluation all = *evaluate_on(recipe, *trained.model, folder.path(), run).evaluation;
  CHECK(all["tested"] == 25);
  CHECK(all["without_evidence"] == 1);
  CHECK(all["accuracy"] == doctest::Approx(24.0 / 25));

  const Prediction none = recipe.predict(*trained.model, blank, run).at(0);
  CHECK(none.label.empty());
  CHECK(none.scores == std::vector{0.5F, 0.5F});
  CHECK(none.is_unfamiliar());
  CHECK_FALSE(recipe.predict(*trained.model, folder / "long/1.x", run).at(0).is_unfamiliar());
}

}  // namespace
