// The engine's answers, in the course's types. Its heavy headers stay behind this one.
#pragma once

#include <neuma/course/course.h>

#include <string>

namespace course::engine {

/// One sequence x through `layers`, which are text as for `--layers`. `weights` has the arrays that
/// they declare, in order. A matrix is [taps x inputs, outputs].
Matrix forward(const std::string& layers, const Matrix& x, const List<Vector>& weights = {});
/// The gradient of x, and then those of the weights.
List<Vector> backward(const std::string& layers, const Matrix& x, const List<Vector>& weights,
                      const Vector& dy);

/// The weights of "lstm H" and of "conv F K", and those with which "attention 3" makes the first
/// third of its output by one head's attention over an input [q k v].
List<Vector> weights_of(const Lstm& lstm);
List<Vector> weights_of(const Taps& w, const Vector& b);
List<Vector> one_head(int time, int width);
Matrix side_by_side(const List<Matrix>& parts);
Matrix columns_of(const Matrix& x, int first, int count);

Matrix product(const Matrix& a, const Matrix& b);
Matrix dense(const Matrix& x, const Matrix& w, const Vector& b);
Matrix relu(Matrix x);
Matrix sigmoid(Matrix x);
Matrix tanh(Matrix x);
Matrix softmax(Matrix z);
Matrix convolution(const Matrix& x, const Taps& w, const Vector& b);
Matrix attention(const Matrix& q, const Matrix& k, const Matrix& v);
Matrix dropout(Matrix x, float rate);

float squared_error(const Matrix& y, const Matrix& t);
float cross_entropy(const Matrix& z, const Integers& labels);
/// w after a step for each row of `gradients`.
Vector after_sgd(const Vector& w, const Matrix& gradients, float rate, float momentum);
Vector after_adam(const Vector& w, const Matrix& gradients, float rate);
/// Takes a step for each batch, and returns the losses.
Vector train(Mlp& net, const List<Matrix>& x, const List<Matrix>& t, float rate, float momentum);

Vector hann(int size);
Matrix dft(const Vector& x);
Matrix spectrogram(const Vector& samples, const Vector& window, int hop);
Vector onset_strength(const Matrix& levels);
/// The beat matrices of synthetic tracks, house and jungle in turn, standardised by the first
/// `training` of them.
Matrix beat_matrices(int tracks, int training);

Matrix rbf_kernel(const Matrix& a, const Matrix& x, float gamma);
/// The least likely event that the pianist would draw.
int last_of_nucleus(const Vector& logits, float top_p);

struct Figures {
  Matrix confusion;
  Vector precision, recall, f1, support;
  float accuracy, macro_f1;
};
Figures figures(const Integers& truth, const Integers& answers, int classes);

struct Quantized {
  Bytes q;
  Vector scales;
};
Quantized quantize(const Matrix& w);
Matrix dense_int8(const Matrix& x, const Matrix& w, const Vector& b);

}  // namespace course::engine
