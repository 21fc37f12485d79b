#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/description.h>
#include <neuma/nn/exchange/amp_models.h>
#include <neuma/nn/trainer.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace neuma::nn;

namespace {

/// The gradients of three chunks in a row.
std::vector<float> gradients_of(Model model, bool rewrites, std::size_t time, bool carries) {
  model.rewrites = rewrites;
  Trainer trainer(model, {.loss = Mse(), .batch = 2, .time = time, .carry_state = carries});
  std::vector<float> all;
  for (const std::size_t steps : {time, std::size_t{37}, time - 1}) {
    const std::vector<float> x = test::random_floats(2 * steps, steps);
    const std::vector<float> y = test::random_floats(2 * steps, 1);
    const std::uint32_t lengths[] = {static_cast<std::uint32_t>(steps), 20};
    const Input input(x.data(), 2, steps, 1, carries ? nullptr : lengths);
    std::span<const float> gradient;
    CHECK(test::allocations_in([&] { gradient = trainer.gradient({&input, 1}, {y}); }) == 0);
    all.insert(all.end(), gradient.begin(), gradient.end());
  }
  return all;
}

}  // namespace

TEST_CASE("a narrow network has the same gradient with time in the lanes") {
  const Model models[] = {
      Model(wavenet_graph({{5, {1, 70, 200}}, {2, {3}, 2}})),
      Model({any_length, 1},
            parse_layers("dense 18, residual (conv 18 2 causal), leakyrelu, conv 1 7 causal"))};
  for (const Model& model : models) {
    for (const bool carries : {false, true}) {
      const std::size_t time = carries ? 256 : 1100;
      const std::vector<float> plain = gradients_of(model, false, time, carries);
      std::vector<float> with_fma;
      test::for_each_isa([&] {
        const std::vector<float> fast = gradients_of(model, true, time, carries);
        const double gap = test::largest_difference(fast, plain);
        CHECK((gap > 0 && gap < 1e-5));
        if (active_isa() == Isa::baseline) return;
        if (with_fma.empty()) with_fma = fast;
        CHECK(fast == with_fma);
      });
    }
  }
}

TEST_CASE("so it has on any number of threads") {
  const Model model(wavenet_graph({{4, {1, 100}}}));
  const std::vector<float> alone = gradients_of(model, true, 300, true);
  test::with_threads(
      2, [&] { with_workers([&] { CHECK(gradients_of(model, true, 300, true) == alone); }); });
}
