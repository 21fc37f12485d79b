// A solution to assignment 8. Its starter, ../8-generation.cpp, has the equations and shapes.
#include "course.h"

namespace course {

Vector with_temperature(const Vector& z, float temperature) {
  Matrix scaled(1, z.size(), z.data());
  for (float& score : scaled) score /= temperature;
  return softmax(scaled).row(0);
}

Vector nucleus(const Vector& p, float top_p) {
  Integers order(p.size());
  for (int k = 0; k < p.size(); ++k) order[k] = k;
  std::sort(order.begin(), order.end(), [&](int a, int b) { return p[a] > p[b]; });
  Vector kept(p.size());
  float mass = 0;
  for (const int k : order) {
    kept[k] = p[k];
    mass += p[k];
    if (mass >= top_p) break;
  }
  for (float& share : kept) share /= mass;
  return kept;
}

int draw(const Vector& p, float u) {
  int event = 0;
  float sum = 0;
  for (int k = 0; k < p.size() && sum <= u; ++k) {
    if (p[k] > 0) event = k;
    sum += p[k];
  }
  return event;
}

}  // namespace course
