#include <neuma/nn/classic/blocks.h>
#include <neuma/nn/classic/matrices.h>
#include <neuma/nn/classic/points.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

/// The rows and the columns of a large matrix that are copied at once.
constexpr std::size_t strip_rows = 512, strip_width = 384;

Tensor part_of(const Tensor& x, std::size_t top, std::size_t left, const Shape& shape) {
  Tensor part(shape);
  for (std::size_t i = 0; i < part.rows(); ++i)
    std::copy_n(x.row(top + i).data() + left, part.columns(), &part(i, 0));
  return part;
}

void add_at(Tensor& x, std::size_t top, std::size_t left, float factor, const Tensor& part) {
  for (std::size_t i = 0; i < part.rows(); ++i) {
    for (std::size_t j = 0; j < part.columns(); ++j) x(top + i, left + j) += factor * part(i, j);
  }
}

}  // namespace

Tensor transposed(const Tensor& x) {
  Tensor result({x.columns(), x.rows()});
  for (std::size_t first = 0; first < x.rows(); first += 16) {
    for (std::size_t d = 0; d < x.columns(); ++d) {
      for (std::size_t i = first; i < std::min(first + 16, x.rows()); ++i) result(d, i) = x(i, d);
    }
  }
  return result;
}

Tensor dots(const Tensor& a, const Tensor& b) {
  Tensor result;
  with_workers([&] { result = Points(b).compare(Measure::dot, a); });
  return result;
}

Tensor product(const Tensor& a, const Tensor& b) {
  Tensor sums({a.rows(), b.columns()});
  for (std::size_t top = 0; top < b.rows(); top += strip_rows) {
    const std::size_t rows = std::min(strip_rows, b.rows() - top);
    const Tensor factors = part_of(a, 0, top, {a.rows(), rows});
    for (std::size_t left = 0; left < b.columns(); left += strip_width) {
      const Shape strip{rows, std::min(strip_width, b.columns() - left)};
      add_at(sums, 0, left, 1, dots(factors, transposed(part_of(b, top, left, strip))));
    }
  }
  return sums;
}

void transform_rows(Tensor& x, const Tensor& w) {
  const Points packed(w);
  for_blocks(x.rows(), 64, [&](std::size_t begin, std::size_t end) {
    const Tensor some =
        packed.compare(Measure::dot, part_of(x, begin, 0, {end - begin, x.columns()}));
    std::copy(some.begin(), some.end(), &x(begin, 0));
  });
}

Tensor gram(const Tensor& x) {
  const std::size_t n = x.columns();
  Tensor sums({n, n});
  for (std::size_t top = 0; top < x.rows(); top += strip_rows) {
    const std::size_t rows = std::min(strip_rows, x.rows() - top);
    std::vector<Tensor> strips;
    for (std::size_t left = 0; left < n; left += strip_width)
      strips.push_back(transposed(part_of(x, top, left, {rows, std::min(strip_width, n - left)})));
    for (std::size_t i = 0; i < strips.size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j)
        add_at(sums, i * strip_width, j * strip_width, 1, dots(strips[i], strips[j]));
    }
  }
  return sums;
}

// By halves: with C = A21 W1^T, W2 belongs to the Schur complement A22 - C C^T, and W21 = -W2 C W1.
Tensor inverse_factor(const Tensor& a, float shift) {
  const std::size_t n = a.rows(), half = n / 2, rest = n - half;
  if (n == 1) return {{1, 1}, {1 / std::sqrt(std::max(a[0], 0.0F) + shift)}};
  const Tensor first = inverse_factor(part_of(a, 0, 0, {half, half}), shift);
  const Tensor cross = dots(part_of(a, half, 0, {rest, half}), first);
  Tensor second = part_of(a, half, half, {rest, rest});
  add_at(second, 0, 0, -1, dots(cross, cross));
  second = inverse_factor(second, shift);

  Tensor w({n, n});
  add_at(w, 0, 0, 1, first);
  add_at(w, half, half, 1, second);
  add_at(w, half, 0, -1, dots(second, dots(transposed(first), cross)));
  return w;
}

}  // namespace neuma::nn
