#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/nn/predictor.h>

namespace neuma::nn {

Tensor Predictor::predict(const Tensor& x) const {
  const Shape expected = input_shape().batched(any_length);
  bool fits = x.shape().rank() == expected.rank();
  for (std::size_t axis = 0; fits && axis < expected.rank(); ++axis) {
    fits = expected[axis] == any_length || expected[axis] == x.shape()[axis];
  }
  if (!fits) fail("the model takes the shape ", expected.text(), ", not ", x.shape().text());

  const FlushDenormals flush;
  if (scaler.empty()) return compute(x);
  scaler.check(expected.back());
  Tensor scaled(x.shape());
  scaler.apply(x, scaled.data());
  return compute(scaled);
}

Tensor Predictor::self_test() const {
  if (input_shape().elements() > self_test_floats) return {};
  Random random(1);
  Tensor x(input_shape().batched(1));
  for (float& value : x) value = static_cast<float>(random.uniform(-1, 1));
  return compute(x);
}

}  // namespace neuma::nn
