#include <neuma/nn/kernels/vector.h>
#include <neuma/tests/support/support.h>

#include <cmath>

using namespace neuma;
using namespace neuma::nn;

TEST_CASE("activations agree with the C library at odd sizes, and keep NaN") {
  const std::pair<Function, double (*)(double)> functions[] = {
      {Function::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {Function::tanh, [](double x) { return std::tanh(x); }},
      {Function::relu, [](double x) { return std::fmax(x, 0); }},
      {Function::gelu, [](double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; }}};
  test::for_each_isa([&] {
    for (const auto& [function, plain] : functions) {
      for (const std::size_t count : {1, 15, 17, 1003}) {
        std::vector<float> x = test::random_floats(count, count);
        std::vector<float> expected(count);
        for (std::size_t i = 0; i < count; ++i)
          expected[i] = static_cast<float>(plain(x[i] *= i % 7 == 6 ? 1e6F : 6));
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
      const std::vector<float> x = test::random_floats(rows * columns, columns);
      std::vector<float> column_sums(columns);
      std::vector<double> row_totals(rows);
      double squares = 0;
      for (std::size_t i = 0; i < x.size(); ++i) {
        column_sums[i % columns] += x[i];
        row_totals[i / columns] += std::exp(x[i]);
        squares += x[i] * x[i];
      }
      std::vector<float> expected(x.size());
      for (std::size_t i = 0; i < x.size(); ++i)
        expected[i] = static_cast<float>(std::exp(x[i]) / row_totals[i / columns]);

      std::vector<float> y(x.size());
      std::vector<float> sums(columns);
      softmax(row_major(y.data(), rows, columns), row_major(x.data(), rows, columns));
      add_column_sums(sums.data(), row_major(x.data(), rows, columns));
      CHECK(test::largest_difference(y, expected) < 2e-7);
      CHECK(test::largest_difference(sums, column_sums) < 1e-5);
      CHECK(sum_of_squares(x.data(), x.size()) == doctest::Approx(squares));
    }
  });
}
