#include <neuma/neuma.h>
#include <neuma/nn/classic/lda.h>
#include <neuma/nn/description.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/session.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;

namespace {

struct Runner {
  neuma_runner* runner = nullptr;
  const float* output = nullptr;
  std::size_t count = 0;

  explicit Runner(const nn::ModelFile& file) {
    const std::string bytes = file.bytes();
    neuma_model* model = nullptr;
    REQUIRE(neuma_load_bytes(bytes.data(), bytes.size(), &model) == NEUMA_OK);
    REQUIRE(neuma_runner_new(model, 0, 1, &runner) == NEUMA_OK);
    neuma_model_free(model);
  }
  ~Runner() { neuma_runner_free(runner); }
  neuma_status run(std::span<const float> x) {
    return neuma_run(runner, x.data(), x.size(), &output, &count);
  }
  neuma_status step(std::span<const float> x) {
    return neuma_step(runner, x.data(), x.size(), &output, &count);
  }
};

}  // namespace

TEST_CASE("NaN or infinity in any place is an error, and leaves a stream as it was") {
  const nn::Model model({nn::any_length, 19}, nn::parse_layers("conv 4 2 causal, lstm 3"));
  const std::vector<float> good = test::random_floats(19, 1);
  Runner c(model);
  nn::Stream stream(model), undisturbed(model);
  nn::Session session(model);
  for (std::size_t place = 0; place < good.size(); ++place) {
    std::vector<float> bad = good;
    bad[place] = place % 3 == 0 ? NAN : place % 3 == 1 ? INFINITY : -INFINITY;
    const std::string words = cat("value ", place + 1, " of the input is ");
    CHECK(test::fails_with(words, [&] { stream.step(bad); }));
    CHECK(test::fails_with(words, [&] { session.run({bad.data(), 1, 1, 19}); }));
    CHECK(c.run(bad) == NEUMA_BAD_ARGUMENT);
    CHECK(c.step(bad) == NEUMA_BAD_ARGUMENT);
    CHECK((std::string(neuma_error()).starts_with(words) && c.count == 0));

    const std::span<const float> expected = undisturbed.step(good);
    CHECK(test::largest_difference(stream.step(good), expected) == 0);
    REQUIRE(c.step(good) == NEUMA_OK);
    CHECK(test::largest_difference({c.output, c.count}, expected) == 0);
  }
}

TEST_CASE("C refuses NaN for a classic learner, and recovers from an overflow") {
  const std::vector<int> labels = {0, 1, 0, 1, 0, 1};
  nn::ModelFile file;
  file.add("lda", nn::Lda::classifier({{6, 1}, test::random_floats(6, 1)}, labels, 2));
  CHECK(Runner(file).run(std::vector<float>{NAN}) == NEUMA_BAD_ARGUMENT);

  nn::Model model({nn::any_length, 1}, nn::parse_layers("dense 1, globalavg"));
  model.weights()[0] = 10;
  Runner c(model);
  CHECK(c.step(std::vector{3e38F}) == NEUMA_BAD_ARGUMENT);
  CHECK(c.step(std::vector{1.0F}) == NEUMA_OK);
}
