// "None of these", learned from examples of other things.
#include <neuma/base/random.h>
#include <neuma/base/text.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/composer/synthetic.h>
#include <neuma/tests/support/command.h>
#include <neuma/train/open_set.h>

#include <cmath>

using namespace neuma;
using composer::Style;
using composer::synthetic_piece;
using test::run_command;

namespace {

/// Two labels and the others, in turn. The labels' logits are twice as far apart as is true.
nn::Tensor overconfident_logits(std::vector<int>& classes, std::uint64_t seed) {
  Random random(seed);
  nn::Tensor logits({6000, 3});
  classes.clear();
  for (std::size_t i = 0; i < logits.rows(); ++i) {
    classes.push_back(static_cast<int>(i % 3));
    // Between normals around -1 and 1, the log-odds of x are 2x.
    const float x = static_cast<float>(random.normal()) + (i % 3 == 0   ? 1.0F
                                                           : i % 3 == 1 ? -1.0F
                                                                        : 0.0F);
    logits(i, 0) = 2 * x;
    logits(i, 1) = -2 * x;
    logits(i, 2) = static_cast<float>(random.normal()) + std::abs(x) + (i % 3 == 2 ? 4.0F : 0.0F);
  }
  return logits;
}

/// Hymns and inventions, and waltzes by six others.
std::string write_music(const test::TemporaryFolder& folder) {
  for (int n = 0; n < 12; ++n) {
    folder.write(cat("music/hymn/", n, ".mid"), midi::encode(synthetic_piece(Style::hymn, n)));
    folder.write(cat("music/invention/", n, ".mid"),
                 midi::encode(synthetic_piece(Style::invention, n)));
    folder.write(cat("music/else/by", n / 2, '/', n, ".mid"),
                 midi::encode(synthetic_piece(Style::waltz, n)));
  }
  return folder / "music";
}

}  // namespace

TEST_CASE("an open set keeps its rate of false alarms on new samples, and is calibrated") {
  std::vector<int> classes;
  const nn::Tensor seen = overconfident_logits(classes, 1);
  const train::OpenSet open_set(seen, classes);
  const nn::Tensor logits = overconfident_logits(classes, 2);
  double marked[3] = {}, confidence = 0, right = 0;
  for (std::size_t i = 0; i < logits.rows(); ++i) {
    float scores[2];
    open_set.score(logits.row(i), scores);
    const std::size_t best = nn::argmax(scores);
    REQUIRE(best == nn::argmax(logits.row(i).first(2)));
    if (open_set.is_other(logits.row(i))) {
      marked[classes[i]] += 1.0 / 2000;
      REQUIRE(scores[best] <= 0.75);
    } else if (classes[i] < 2) {
      confidence += scores[best];
      right += best == i % 3 ? 1 : 0;
    }
  }
  CHECK(std::abs(marked[0] - 0.08) < 0.02);
  CHECK(std::abs(marked[1] - 0.08) < 0.02);
  CHECK(marked[2] > 0.97);
  CHECK(std::abs(confidence / right - 1) < 0.04);
}

TEST_CASE("composer learns none of these from a label of others") {
  const test::TemporaryFolder folder;
  const std::string music = write_music(folder), model = folder / "model";
  folder.write("music/else/by0/copy.mid",
               midi::encode(midi::transpose(synthetic_piece(Style::hymn, 3), 2)));
  folder.write("music/else/Hymn/stray.mid", midi::encode(synthetic_piece(Style::hymn, 50)));
  const test::CommandResult trained =
      run_command({"train", "composer", music, "--others", "else", "-o", model});
  REQUIRE_MESSAGE(trained.status == 0, trained.err);
  CHECK(trained.says("a copy of their piece: 2 files"));
  CHECK(trained.out.find("else 100%") != std::string::npos);
  CHECK(run_command({"reproduce", model, music}).status == 0);

  int false_alarms = 0;
  for (int seed = 100; seed < 110; ++seed) {
    const std::string path =
        folder.write("new.mid", midi::encode(synthetic_piece(Style::invention, seed)));
    const Json answer = run_command({"predict", model, path, "--json"}).lines().at(0);
    CHECK(answer["label"].string() == "invention");
    false_alarms += answer["unfamiliar"].boolean() ? 1 : 0;
  }
  CHECK(false_alarms <= 3);

  const std::string waltz =
      folder.write("new.mid", midi::encode(synthetic_piece(Style::waltz, 99)));
  const Json answer = run_command({"predict", model, waltz, "--json"}).lines().at(0);
  const std::string label = answer["label"].string();
  CHECK(answer["unfamiliar"].boolean());
  CHECK(answer["scores"].members().size() == 2);
  CHECK(answer["scores"][label].number() < 0.6);
  const Json why = run_command({"explain", model, waltz, "--orders", "1", "--json"}).lines().at(0);
  double sum = why["base"][label].number();
  for (const Json& value : why["shap"][label].items()) sum += value.number();
  CHECK(sum == doctest::Approx(answer["scores"][label].number()).epsilon(1e-3));
}

TEST_CASE("others that cannot be learned from get a clear message") {
  const test::TemporaryFolder folder;
  const std::string music = write_music(folder);
  const auto train = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"train", "composer", music, "-o", folder / "model", "--others"});
    return run_command(words);
  };
  CHECK(train({"more"}).says("have only else, hymn, invention"));
  CHECK(train({folder / "music/else"}).says("takes a label, not a path"));
  CHECK(train({"else", "--classes", "hymn"}).says("two labels besides"));
  CHECK(train({"else", "--test-share", "0.8"}).says("needs 5 files or sub-folders"));
}
