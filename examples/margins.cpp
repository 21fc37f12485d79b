// Support vector machines in the plane, where their margins can be drawn. See
// docs/course/6-margins.md.
//
//     examples/margins [COST [GAMMA]]     1 and 1
#include <neuma/api/outputs.h>
#include <neuma/base/math.h>
#include <neuma/base/random.h>
#include <neuma/nn/classic/svm.h>
#include <neuma/train/report/charts.h>

#include "arguments.h"
#include <cstdio>

using namespace neuma;

namespace {

constexpr double reach[] = {3.2, 2};  // Of the charts, from the origin.

/// Two noisy arcs that hook into each other. The sign of f(x) is to be +1 for label 0.
struct Arcs {
  nn::Tensor x;
  std::vector<int> labels;

  Arcs(std::size_t count, std::uint64_t seed) : x({count, 2}) {
    Random random(seed);
    for (std::size_t i = 0; i < count; ++i) {
      labels.push_back(i % 2);
      const double angle = random.uniform();
      x(i, 0) = sign(i) * (1.4 * math::cos_pi(angle) - 0.7) + 0.3 * random.normal();
      x(i, 1) = sign(i) * (1.4 * math::sin_pi(angle) - 0.35) + 0.3 * random.normal();
    }
  }
  double sign(std::size_t i) const { return labels[i] == 0 ? 1 : -1; }

  /// The points whose t f(x) is below `limit`.
  std::size_t count_below(const nn::Svm& svm, double limit) const {
    const nn::Tensor f = svm.decisions(x);
    std::size_t count = 0;
    for (std::size_t i = 0; i < labels.size(); ++i) count += sign(i) * f[i] < limit;
    return count;
  }
  double accuracy(const nn::Svm& svm) const {
    return 1 - 1.0 * count_below(svm, 0) / labels.size();
  }
};

void add(train::Series& series, std::span<const float> point) {
  series.x.push_back(point[0]);
  series.y.push_back(point[1]);
}

/// The places where f crosses one of the `levels`, along lines in both directions.
train::Series contour(const char* name, const nn::Svm& svm, std::initializer_list<int> levels) {
  constexpr std::size_t lines = 40, samples = 400;
  train::Series series{name};
  nn::Tensor line({samples, 2});
  for (std::size_t n = 0; n < 2 * lines; ++n) {
    const std::size_t along = n / lines, across = 1 - along;
    for (std::size_t i = 0; i < samples; ++i) {
      line(i, along) = reach[along] * (2 * (i + 0.5) / samples - 1);
      line(i, across) = reach[across] * (2 * (n % lines + 0.5) / lines - 1);
    }
    const nn::Tensor f = svm.decisions(line);
    for (std::size_t i = 1; i < samples; ++i) {
      for (const int level : levels) {
        if ((f[i - 1] < level) != (f[i] < level)) add(series, line.row(i));
      }
    }
  }
  return series;
}

train::Figure chart_of(const char* title, const nn::Svm& svm, const Arcs& arcs) {
  std::vector<train::Series> series = {{"t = +1"},
                                       {"t = -1"},
                                       contour("boundary: f = 0", svm, {0}),
                                       contour("margin: f = +1, -1", svm, {-1, 1})};
  for (std::size_t i = 0; i < arcs.labels.size(); ++i) add(series[arcs.labels[i]], arcs.x.row(i));
  return train::scatter_chart({title, {"x0", -reach[0], reach[0]}, {"x1", -reach[1], reach[1]}},
                              series);
}

}  // namespace

int main(int argc, char** argv) try {
  api::check_output("margins.svg");
  const Arguments arguments{argc, argv};
  const float cost = arguments.number(1, "COST", 1, 0.001, 1000);
  const float gamma = arguments.number(2, "GAMMA", 1, 0.001, 1000);
  const Arcs training(200, 1), test(2000, 2);

  std::puts("200 synthetic points to train on, and 2000 others to test.");
  std::puts("kernel  support vectors  training   test");
  std::vector<train::Figure> charts;
  for (const nn::SvmKernel kernel : {nn::SvmKernel::linear, nn::SvmKernel::rbf}) {
    const char* const name = kernel == nn::SvmKernel::linear ? "linear" : "RBF";
    const nn::Svm svm = nn::Svm::classifier(training.x, training.labels, 2,
                                            {.kernel = kernel, .cost = cost, .gamma = gamma});
    // Support vectors lie on the margin or past it, within the solver's tolerance.
    std::printf("%-6s%17zu%10.3f%7.3f\n", name, training.count_below(svm, 1.001),
                training.accuracy(svm), test.accuracy(svm));
    charts.push_back(chart_of(name, svm, training));
  }
  train::save_picture("margins.svg", charts);
  std::puts("Saved margins.svg.");
} catch (const Error& error) {
  std::fprintf(stderr, "margins: %s\n", printable(error.what()).c_str());
  return 1;
}
