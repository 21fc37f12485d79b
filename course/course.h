// The functions of the tiny engine that the assignments build. Each starter file has their
// equations and shapes. There is nothing to change here.
#pragma once

#include "matrix.h"
#include <algorithm>
#include <cmath>
#include <numbers>

namespace course {

/// What a function throws until you have written it.
struct NotWritten {
  explicit NotWritten(const char* name = __builtin_FUNCTION()) : function(name) {}
  const char* function;
};

// 1. A neuron and backpropagation
Matrix dense(const Matrix& x, const Matrix& w, const Vector& b);
Matrix dense_dx(const Matrix& w, const Matrix& dy);
Matrix dense_dw(const Matrix& x, const Matrix& dy);
Vector dense_db(const Matrix& dy);
Matrix relu(const Matrix& x);
Matrix relu_backward(const Matrix& x, const Matrix& dy);
Matrix sigmoid(const Matrix& x);
Matrix sigmoid_backward(const Matrix& y, const Matrix& dy);

// 2. From samples to a beat matrix
Vector hann(int size);
Matrix dft(const Vector& x);
Matrix spectrogram(const Vector& samples, int size, int hop);
Vector onset_strength(const Matrix& levels);

// 3. The genre MLP
float squared_error(const Matrix& y, const Matrix& t);
Matrix squared_error_backward(const Matrix& y, const Matrix& t);
Matrix softmax(const Matrix& z);
float cross_entropy(const Matrix& z, const Integers& labels);
Matrix cross_entropy_backward(const Matrix& z, const Integers& labels);
void sgd_step(Vector& w, Vector& m, const Vector& g, float rate, float momentum);

// 4. Recurrence
struct Cell {
  explicit Cell(int units = 0) : i(units), f(units), g(units), o(units), c(units), h(units) {}
  Vector i, f, g, o, c, h;
};
struct CellGradients {
  Vector da, dc_before;
};
struct Lstm {
  Matrix w, u;
  Vector b;
};
Cell lstm_cell(const Vector& a, const Vector& c_before);
List<Cell> lstm(const Matrix& x, const Lstm& weights);
CellGradients lstm_cell_backward(const Cell& cell, const Vector& c_before, const Vector& dh,
                                 const Vector& dc);
Lstm lstm_backward(const Matrix& x, const Lstm& weights, const List<Cell>& cells, const Matrix& dy);

// 5. Convolution
using Taps = List<Matrix>;
Matrix convolution(const Matrix& x, const Taps& w, const Vector& b);
Matrix convolution_dx(const Taps& w, const Matrix& dy);
Taps convolution_dw(const Matrix& x, const Matrix& dy);
Vector max_pool(const Matrix& y);
Matrix max_pool_backward(const Matrix& y, const Vector& dp);

// 6. Margins and kernels
float hinge_loss(const Vector& f, const Vector& t);
float svm_objective(const Matrix& x, const Vector& t, const Vector& w, float b, float cost);
Vector svm_gradient(const Matrix& x, const Vector& t, const Vector& w, float b, float cost);
Matrix rbf_kernel(const Matrix& a, const Matrix& x, float gamma);
Vector svm_decisions(const Matrix& support, const Vector& beta, float b, float gamma,
                     const Matrix& x);

// 7. Honest evaluation
Integers grouped_folds(const Integers& groups, int count);
Matrix confusion_matrix(const Integers& truth, const Integers& answers, int classes);
float accuracy(const Matrix& confusion);
Vector f1_scores(const Matrix& confusion);
float macro_f1(const Matrix& confusion);

// 8. Generating music
Vector with_temperature(const Vector& z, float temperature);
Vector nucleus(const Vector& p, float top_p);
int draw(const Vector& p, float u);

// 9. Making training work
void adam_step(Vector& w, Vector& m, Vector& v, const Vector& g, int step, float rate);
Matrix dropout(const Matrix& x, const Matrix& u, float rate);
Matrix dropout_backward(const Matrix& u, float rate, const Matrix& dy);
Matrix layer_norm(const Matrix& x, const Vector& gain, const Vector& bias);
Matrix layer_norm_dx(const Matrix& x, const Vector& gain, const Matrix& dy);

// 10. Attention
struct AttentionGradients {
  Matrix dq, dk, dv;
};
Matrix attention_scores(const Matrix& q, const Matrix& k);
Matrix causal_softmax(const Matrix& scores);
Matrix attention(const Matrix& q, const Matrix& k, const Matrix& v);
AttentionGradients attention_backward(const Matrix& q, const Matrix& k, const Matrix& v,
                                      const Matrix& dy);

// 11. Automatic differentiation
struct Node {
  float value = 0;
  int a = -1;
  float slope_a = 0;
  int b = -1;
  float slope_b = 0;
};
using Tape = List<Node>;
int tape_add(Tape& tape, int a, int b);
int tape_multiply(Tape& tape, int a, int b);
int tape_tanh(Tape& tape, int a);
Vector tape_backward(const Tape& tape, int output);
int tape_neuron(Tape& tape, const Integers& x, const Integers& w, int b);

// 12. Real time
Matrix stream_convolution(Matrix& past, const Matrix& x, const Taps& w, const Vector& b);
Vector int8_scales(const Matrix& w);
Bytes quantize(const Matrix& w, const Vector& scales);
Matrix dense_int8(const Matrix& x, const Bytes& q, const Vector& scales, const Vector& b);

// 13. Speed
struct Mlp {
  Matrix w1;
  Vector b1;
  Matrix w2;
  Vector b2;
};
Matrix mlp_predict(const Mlp& net, const Matrix& x);
float train_step(Mlp& net, Mlp& m, const Matrix& x, const Matrix& t, float rate, float momentum);
Matrix dense_fused(const Matrix& x, const Matrix& w, const Vector& b);
Matrix multiply(const Matrix& a, const Matrix& b);

}  // namespace course
