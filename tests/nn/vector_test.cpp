#include <neuma/course/course.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;
using namespace neuma::nn;

namespace {

template <double (*function)(double)>
course::Matrix each(const course::Matrix& x) {
  course::Matrix y = x;
  for (float& value : y) value = static_cast<float>(function(value));
  return y;
}

double plain_tanh(double x) { return std::tanh(x); }
double plain_gelu(double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }

}  // namespace

TEST_CASE("activations agree with the C library at odd sizes, and keep NaN") {
  const std::pair<Function, course::Matrix (*)(const course::Matrix&)> functions[] = {
      {Function::sigmoid, course::sigmoid},
      {Function::tanh, each<plain_tanh>},
      {Function::relu, course::relu},
      {Function::gelu, each<plain_gelu>}};
  test::for_each_isa([&] {
    for (const auto& [function, plain] : functions) {
      for (const int count : {1, 15, 17, 1003}) {
        course::Matrix x(1, count, test::random_floats(count, count).data());
        for (int i = 0; i < count; ++i) x[i] *= i % 7 == 6 ? 1e6F : 6;
        const course::Matrix expected = plain(x);
        activate(function, x.data(), x.data(), count);
        CHECK(test::largest_difference(x, expected) < 1e-6);
      }
      float value = NAN;
      activate(function, &value, &value, 1);
      CHECK(std::isnan(value));
    }
  });
}

TEST_CASE("row and column arithmetic agrees with plain loops at odd sizes") {
  test::for_each_isa([] {
    for (const std::size_t columns : {1, 7, 16, 37}) {
      constexpr std::size_t rows = 19;
      const course::Matrix x(rows, columns, test::random_floats(rows * columns, columns).data());
      double squares = 0;
      for (const float value : x) squares += value * value;

      std::vector<float> y(x.size());
      std::vector<float> sums(columns);
      softmax(row_major(y.data(), rows, columns), row_major(x.data(), rows, columns));
      add_column_sums(sums.data(), row_major(x.data(), rows, columns));
      CHECK(test::largest_difference(y, course::softmax(x)) < 2e-7);
      CHECK(test::largest_difference(sums, course::dense_db(x)) < 1e-5);
      CHECK(sum_of_squares(x.data(), x.size()) == doctest::Approx(squares));
    }
  });
}
