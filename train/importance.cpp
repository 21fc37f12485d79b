#include <neuma/base/host.h>
#include <neuma/base/random.h>
#include <neuma/base/threads.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/train/importance.h>

namespace neuma::train {

std::vector<float> permutation_importance(FunctionRef<double(const nn::Tensor&)> quality,
                                          const nn::Tensor& x, std::size_t repeats,
                                          std::uint64_t seed) {
  nn::check_features(x);
  nn::check_positive("the number of shuffles", repeats);
  const double intact = quality(x);
  std::vector<float> falls(x.columns());
  parallel_job(x.columns(), [&](std::size_t feature) {
    check_stop();
    Random random(seed, feature);
    nn::Tensor shuffled = x;
    double total = 0;
    for (std::size_t repeat = 0; repeat < repeats; ++repeat) {
      const std::vector<std::size_t> order = random.permutation(x.rows());
      for (std::size_t i = 0; i < x.rows(); ++i) shuffled(i, feature) = x(order[i], feature);
      total += intact - quality(shuffled);
    }
    falls[feature] = total / repeats;
  });
  return falls;
}

}  // namespace neuma::train
