#include <neuma/base/host.h>
#include <neuma/base/isa.h>
#include <neuma/nn/classic/smo.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

constexpr std::size_t absent = SIZE_MAX;

}  // namespace

KernelCache::KernelCache(Tensor x, Measure measure, float gamma, std::size_t bytes)
    : x_(std::move(x)),
      points_(x_),
      measure_(measure),
      gamma_(gamma),
      bytes_(bytes),
      diagonal_(points_.stride(), 1),
      slot_of_(x_.rows(), absent),
      times_computed_(x_.rows()) {
  for (std::size_t i = 0; measure == Measure::dot && i < x_.rows(); ++i) {
    diagonal_[i] = kernels<ClassicKernels>().dot(&x_(i, 0), &x_(i, 0), x_.columns());
  }
}

KernelCache KernelCache::subset(std::span<const std::size_t> points) const {
  return {x_.select(points), measure_, gamma_, bytes_ / 4};
}

const float* KernelCache::row(std::size_t i) {
  const std::size_t row_bytes = points_.stride() * sizeof(float);
  const bool known = slot_of_[i] != absent;
  // Most rows are needed only a few times, so only those that keep coming back may fill the cache.
  const std::size_t allowed = !known && ++times_computed_[i] > 3 ? bytes_ : bytes_ / 16;
  if (!known && (slots_.size() < 2 || (slots_.size() + 1) * row_bytes <= allowed)) {
    slot_of_[i] = slots_.size();
    slots_.push_back({i, 0, unset_floats(points_.stride())});
  } else if (!known) {
    const auto older = [](const Slot& a, const Slot& b) { return a.last_use < b.last_use; };
    Slot& oldest = *std::min_element(slots_.begin(), slots_.end(), older);
    std::swap(slot_of_[i], slot_of_[oldest.owner]);
    oldest.owner = i;
  }
  Slot& slot = slots_[slot_of_[i]];
  slot.last_use = ++clock_;
  float* const values = slot.values.get();
  if (!known) points_.compare(measure_, &x_(i, 0), 1, values, gamma_);
  return values;
}

Smo::Smo(KernelCache& kernel, std::vector<SmoVariable> variables)
    : kernel_(kernel),
      loops_(kernels<FittingKernels>()),
      variables_(std::move(variables)),
      beta_(variables_.size()),
      gradient_(kernel.diagonal().size()),
      rise_bar_(gradient_.size(), INFINITY),
      fall_bar_(gradient_.size(), INFINITY) {
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    gradient_[i] = variables_[i].target;
    set(i, 0);
  }
}

SmoArrays Smo::arrays() {
  return {gradient_.data(), rise_bar_.data(), fall_bar_.data(), kernel_.diagonal().data(),
          gradient_.size()};
}

void Smo::set(std::size_t i, double beta) {
  beta_[i] = beta;
  rise_bar_[i] = beta < variables_[i].high ? 0 : INFINITY;
  fall_bar_[i] = beta > variables_[i].low ? 0 : INFINITY;
}

void Smo::update(float step_i, const float* row_i, float step_j, const float* row_j) {
  extremes_ = loops_.smo_update(arrays(), step_i, row_i, step_j, row_j);
}

void Smo::step() {
  const std::size_t i = extremes_.highest_at;
  const float* row_i = kernel_.row(i);
  const std::size_t j = std::min(loops_.smo_partner(arrays(), i, row_i), beta_.size() - 1);
  const float* row_j = kernel_.row(j);

  // Along this line the objective is a parabola: go to its top, or to the first bound.
  const float curvature = kernel_.diagonal()[i] + kernel_.diagonal()[j] - 2 * row_i[j];
  const double top = (gradient_[i] - gradient_[j]) / std::max(curvature, least_curvature);
  const double room_i = variables_[i].high - beta_[i];
  const double room_j = beta_[j] - variables_[j].low;
  const double length = std::min({top, room_i, room_j});
  set(i, length == room_i ? variables_[i].high : beta_[i] + length);
  set(j, length == room_j ? variables_[j].low : beta_[j] - length);
  update(length, row_i, -length, row_j);
}

/// Shrinking. Most variables soon rest on a bound, with a gradient that holds them there. The
/// others are a smaller problem of the same form, whose steps are cheaper. A variable that was left
/// out too early shows in the gap afterwards.
void Smo::solve_undecided(float tolerance, std::size_t& steps_left) {
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < beta_.size(); ++i) {
    const bool would_rise = gradient_[i] - rise_bar_[i] >= extremes_.lowest;
    const bool would_fall = gradient_[i] + fall_bar_[i] <= extremes_.highest;
    if (would_rise || would_fall) kept.push_back(i);
  }
  if (beta_.size() < 128 || kept.size() < 2 || kept.size() > beta_.size() / 2) return;

  std::vector<SmoVariable> variables(kept.size());
  for (std::size_t k = 0; k < kept.size(); ++k) {
    variables[k] = {gradient_[kept[k]], variables_[kept[k]].low, variables_[kept[k]].high};
  }
  KernelCache kernel = kernel_.subset(kept);
  Smo part(kernel, std::move(variables));
  for (std::size_t k = 0; k < kept.size(); ++k) part.set(k, beta_[kept[k]]);
  part.solve(tolerance * 0.9F, steps_left);

  for (std::size_t k = 0; k < kept.size(); ++k) {
    const double change = part.beta(k) - beta_[kept[k]];
    if (change == 0) continue;
    set(kept[k], part.beta(k));
    const float* row = kernel_.row(kept[k]);
    update(change, row, 0, row);
  }
}

void Smo::solve(float tolerance, std::size_t& steps_left) {
  update(0, kernel_.diagonal().data(), 0, kernel_.diagonal().data());
  for (std::size_t steps = 1; gap() > tolerance && steps_left > 0; ++steps) {
    if (steps % 64 == 0) check_stop();
    --steps_left;
    step();
    // Shrinking costs about a step for each variable that is kept, so it waits for half as many.
    if (steps % (beta_.size() / 4 + 1) == 0 && gap() > 8 * tolerance) {
      solve_undecided(tolerance, steps_left);
    }
  }
}

bool Smo::solve(float tolerance) {
  std::size_t steps_left = 1'000'000 + 2000 * beta_.size();
  solve(tolerance, steps_left);
  const auto finite = [](float g) { return std::isfinite(g); };
  return steps_left > 0 && std::all_of(gradient_.begin(), gradient_.begin() + beta_.size(), finite);
}

float Smo::bias() const {
  // A variable between its bounds lies on the margin, where its gradient is the bias.
  double sum = 0;
  double count = 0;
  for (std::size_t i = 0; i < beta_.size(); ++i) {
    if (rise_bar_[i] + fall_bar_[i] != 0) continue;
    sum += gradient_[i];
    ++count;
  }
  return count > 0 ? sum / count : (extremes_.highest + extremes_.lowest) / 2;
}

}  // namespace neuma::nn
