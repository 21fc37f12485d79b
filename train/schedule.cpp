#include <neuma/base/math.h>
#include <neuma/train/schedule.h>

#include <algorithm>

namespace neuma::train {

double Schedule::rate_scale(std::size_t step, std::size_t total, std::size_t reductions) const {
  if (step < warm_up) return static_cast<double>(step + 1) / static_cast<double>(warm_up);
  const std::size_t begin =
      std::max(warm_up, static_cast<std::size_t>(hold * static_cast<double>(total)));
  const double done =
      step < begin ? 0 : static_cast<double>(step - begin) / static_cast<double>(total - begin);
  switch (kind) {
    case Kind::cosine: return floor + (1 - floor) * (1 + math::cos_pi(done)) / 2;
    case Kind::linear: return floor + (1 - floor) * (1 - done);
    case Kind::plateau: return std::max(floor, math::pow(factor, static_cast<double>(reductions)));
    case Kind::constant: break;
  }
  return 1;
}

}  // namespace neuma::train
