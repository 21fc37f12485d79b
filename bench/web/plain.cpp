// The genre MLP's step in the plain loops of the course's solutions.
#include "../../course/course.h"
#include "timing.h"

int main() {
  using namespace bench;
  using course::Matrix, course::Vector;
  const auto random = [](int rows, int columns, float low, float high) {
    return Matrix(rows, columns, random_floats(rows * columns, low, high).data());
  };
  const Matrix x = random(batch, inputs, -1, 1), t = random(batch, 1, 0, 1);
  course::Mlp net{random(inputs, units, -0.07F, 0.07F), Vector(units),
                  random(units, 1, -0.14F, 0.14F), Vector(1)};
  course::Mlp m{Matrix(inputs, units), Vector(units), Matrix(units, 1), Vector(1)};
#if defined(__wasm_simd128__)
  const char* const what = "a step of the solutions, at -O3 -msimd128";
#else
  const char* const what = "a step of the solutions, at -O3";
#endif
  print_median(what, 500, [&] { course::train_step(net, m, x, t, rate, momentum); });
}
