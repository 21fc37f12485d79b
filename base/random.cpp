#include <neuma/base/math.h>
#include <neuma/base/random.h>

#include <cmath>

namespace neuma {

double Random::normal() {  // The Box-Muller transform.
  const double radius = std::sqrt(-2 * math::log(1 - uniform()));
  return radius * math::cos_pi(2 * uniform());
}

std::vector<std::size_t> Random::permutation(std::size_t count) {
  std::vector<std::size_t> order(count);
  for (std::size_t i = 0; i < count; ++i) order[i] = i;
  shuffle(order);
  return order;
}

}  // namespace neuma
