#include <neuma/base/error.h>
#include <neuma/nn/classic/blocks.h>
#include <neuma/nn/classic/matrices.h>
#include <neuma/nn/classic/moments.h>
#include <neuma/nn/classic/projection.h>
#include <neuma/nn/classic/training_data.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

float sum_of_squares(std::span<const float> values) {
  double sum = 0;
  for (const float value : values) sum += value * value;
  return static_cast<float>(sum);
}

/// Unit rows at right angles that span the same space. Those beyond its rank are nearly zero.
Tensor orthonormal(const Tensor& x) {
  const float shift = 1e-4F * sum_of_squares(x) / static_cast<float>(x.rows()) + 1e-20F;
  return product(inverse_factor(dots(x, x), shift), x);
}

Tensor rows_of(const Tensor& x, std::size_t first, std::size_t count) {
  return {{count, x.columns()}, std::span(x).subspan(first * x.columns(), count * x.columns())};
}

/// One round of subspace iteration from the first rows of a matrix, which are in random order.
/// `part` makes some of its rows: the whole would be the largest thing that training holds.
Tensor leading_basis(std::size_t rows, FunctionRef<Tensor(std::size_t, std::size_t)> part,
                     std::size_t size) {
  constexpr std::size_t step = 512;
  Tensor basis = orthonormal(part(0, std::min(rows, size)));
  if (rows <= size) return basis;
  Tensor weights({rows, size});
  for (std::size_t first = 0; first < rows; first += step)
    std::ranges::copy(dots(part(first, std::min(step, rows - first)), basis), &weights(first, 0));
  weights = transposed(weights);
  weights = orthonormal(weights);
  weights = transposed(weights);
  std::ranges::fill(basis, 0.0F);
  for (std::size_t first = 0; first < rows; first += step) {
    const std::size_t count = std::min(step, rows - first);
    const Tensor some = product(transposed(rows_of(weights, first, count)), part(first, count));
    for (std::size_t n = 0; n < basis.size(); ++n) basis[n] += some[n];
  }
  weights = {};
  return orthonormal(basis);
}

/// S (S + c I)^-1 = I - c (S + c I)^-1, for the covariance S of `x`. It fades the directions whose
/// variance is under c, which hold mostly noise.
Tensor wiener_filter(const Tensor& x) {
  const float noise = 4e-4F * sum_of_squares(x) + 1e-12F;
  const Tensor factor = transposed(inverse_factor(gram(x), noise));
  Tensor filter = dots(factor, factor);
  for (float& value : filter) value *= -noise;
  for (std::size_t j = 0; j < filter.rows(); ++j) filter(j, j) += 1;
  return filter;
}

}  // namespace

Projection::Projection(std::span<const std::span<const float>> rows, const Scaler& scaler,
                       const ProjectionOptions& options)
    : limits_(options.limits) {
  const std::size_t family = 1 + options.variations.size(), samples = rows.size() / family;
  if (rows.empty() || rows.size() % family != 0) fail("expected the rows in families of ", family);
  const auto prepared = [&](std::size_t count, FunctionRef<std::size_t(std::size_t)> row_of) {
    Tensor x({count, features()});
    for (std::size_t i = 0; i < count; ++i) {
      const std::span<const float> row = rows[row_of(i)];
      if (row.size() != features()) fail("expected ", features(), " features, found ", row.size());
      scaler.apply(row, &x(i, 0));
    }
    check_features(x);
    return softened(std::move(x));
  };

  const std::size_t size = std::min(options.dimensions, features());
  const std::vector<std::size_t> drawn =
      draw_by_turns(one_group(rows.size()), 6 * size, options.seed);
  const auto some_drawn = [&](std::size_t first, std::size_t count) {
    return prepared(count, [&](std::size_t i) { return drawn[first + i]; });
  };
  const Tensor basis = leading_basis(drawn.size(), some_drawn, size);

  // One row of zeros ends the differences, so that there is one even without variations.
  Tensor originals({samples, basis.rows()}), differences({rows.size() - samples + 1, basis.rows()});
  Points packed(basis);
  for_blocks(samples, 8, [&](std::size_t begin, std::size_t end) {
    const auto row_of = [&](std::size_t i) { return begin * family + i; };
    const Tensor z = packed.compare(Measure::dot, prepared((end - begin) * family, row_of));
    for (std::size_t n = begin, first = 0; n < end; ++n, first += family) {
      std::ranges::copy(z.row(first), &originals(n, 0));
      for (std::size_t v = 0; v + 1 < family; ++v) {
        const auto [of, weight] = options.variations[v];
        for (std::size_t j = 0; j < z.columns(); ++j)
          differences(n * (family - 1) + v, j) = weight * (z(first + 1 + v, j) - z(first + of, j));
      }
    }
  });
  packed = {};
  const std::vector<double> mean = centre_rows(originals, one_group(samples)[0]);
  // A direction is halved if the variations move along it by 3 / strength of the samples' whole
  // variance. Few samples give only a rough idea of those directions, and so count for less.
  const float strength = std::clamp(static_cast<float>(samples) / 2, 100.0F, 1000.0F);
  const float shift = (sum_of_squares(originals) + 1e-6F) / strength;
  Tensor whitening = inverse_factor(gram(differences), shift);
  differences = {};
  for (float& value : whitening) value *= std::sqrt(shift);
  whitening = product(wiener_filter(dots(originals, whitening)), whitening);

  axes_ = std::make_shared<Axes>(Axes{rounded_to_halves(product(whitening, basis))});
  Tensor centre({1, mean.size()});
  std::ranges::copy(mean, centre.begin());
  centre = dots(centre, whitening);
  mean_.assign(centre.begin(), centre.end());
}

Tensor Projection::softened(Tensor x) const {
  for (std::size_t i = 0; i < x.rows(); ++i) {
    for (std::size_t j = 0; j < limits_.size(); ++j) {
      const float share = x(i, j) / limits_[j];
      x(i, j) /= std::sqrt(1 + share * share);
    }
  }
  return x;
}

Tensor Projection::operator()(Tensor x) const {
  if (empty()) return x;
  Tensor z = axes_->packed.compare(Measure::dot, softened(std::move(x)));
  for (std::size_t i = 0; i < z.rows(); ++i) {
    for (std::size_t j = 0; j < mean_.size(); ++j) z(i, j) -= mean_[j];
    const float length = std::sqrt(sum_of_squares(z.row(i)) + 1e-12F);
    for (float& value : z.row(i)) value /= length;
  }
  return z;
}

[[gnu::cold]] Projection::Projection(const Arrays& arrays) {
  if (arrays.find("axes") == nullptr) return;
  Tensor axes = arrays.floats("axes", {any_length, any_length});
  check_matrix(axes.shape());
  const Tensor limits = arrays.floats("limits", {axes.columns()});
  const Tensor mean = arrays.floats("origin", {axes.rows()});
  for (const float limit : limits) check_positive("a limit", limit);
  limits_.assign(limits.begin(), limits.end());
  mean_.assign(mean.begin(), mean.end());
  axes_ = std::make_shared<Axes>(Axes{std::move(axes)});
}

[[gnu::cold]] void Projection::store(Arrays& arrays) const {
  if (empty()) return;
  arrays.add("axes", axes_->matrix);
  arrays.add("limits", {limits_.size()}, limits_);
  arrays.add("origin", {mean_.size()}, mean_);
}

Tensor rounded_to_halves(const Tensor& matrix) {
  Arrays arrays;
  arrays.add("matrix", matrix);
  arrays.halve_precision();
  return arrays.floats("matrix", matrix.shape());
}

}  // namespace neuma::nn
