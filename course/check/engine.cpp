#include "engine.h"

#include <neuma/audio/beat_matrix.h>
#include <neuma/audio/signals.h>
#include <neuma/base/text.h>
#include <neuma/nn/classic/points.h>
#include <neuma/nn/description.h>
#include <neuma/nn/int8_weights.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/trainer.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/pianist/improvise.h>
#include <neuma/train/confusion.h>
#include <neuma/train/prepare.h>

namespace course::engine {
namespace {

using namespace neuma;
using std::size_t;

nn::Matrix view(Matrix& x) { return nn::row_major(x.data(), x.rows, x.columns); }
nn::ConstMatrix view(const Matrix& x) { return nn::row_major(x.data(), x.rows, x.columns); }
nn::Shape shape_of(const Matrix& x) { return {size_t(x.rows), size_t(x.columns)}; }
Vector vector_of(std::span<const float> x) { return {x.data(), x.data() + x.size()}; }

/// Where the `i`th number of a parameter lies among a model's weights.
size_t place(const nn::Graph& graph, size_t parameter, size_t i) {
  const nn::Parameter& p = graph.parameters()[parameter];
  if (p.kind != nn::Parameter::Kind::matrix) return graph.offset(parameter) + i;
  const size_t outputs = p.shape[0], row = i / outputs, column = i % outputs;
  const size_t panel = column / nn::panel_width * (p.shape.elements() / outputs);
  return graph.offset(parameter) + (panel + row) * nn::panel_width + column % nn::panel_width;
}

nn::Model model_of(const nn::Shape& input, const std::string& layers, const List<Vector>& weights) {
  nn::Model model(input, nn::parse_layers(layers));
  float* const memory = model.weights().data();
  for (int p = 0; p < weights.size(); ++p) {
    for (int i = 0; i < weights[p].size(); ++i) memory[place(model.graph(), p, i)] = weights[p][i];
  }
  return model;
}

/// The arrays in `memory`, which is laid out like the model's weights.
List<Vector> arrays_of(const nn::Model& model, std::span<const float> memory) {
  List<Vector> arrays;
  for (const nn::Parameter& parameter : model.graph().parameters()) {
    Vector array(parameter.shape.elements());
    for (int i = 0; i < array.size(); ++i)
      array[i] = memory[place(model.graph(), arrays.size(), i)];
    arrays.push_back(array);
  }
  return arrays;
}

Matrix run(const nn::Model& model, const Matrix& x) {
  const nn::Tensor y = model.predict(nn::Tensor(shape_of(x).batched(1), x));
  const int columns = y.shape().back();
  return {int(y.size()) / columns, columns, y.data()};
}

/// A loss whose targets are its gradient.
struct GivenGradient : nn::Loss {
  std::string_view kind() const override { return "given gradient"; }
  nn::MeanLoss compute(const nn::LossPass& pass) const override {
    nn::copy(pass.dy.data, pass.targets.values.data(), pass.dy.size());
    return {0, 1};
  }
};

Matrix activated(nn::Function function, Matrix x) {
  nn::activate(function, x.data(), x.data(), x.size());
  return x;
}

float loss_of(const nn::Loss& loss, Matrix y, const Vector& targets) {
  Matrix dy = y;
  const size_t rows = y.rows, columns = y.columns;
  return loss.compute({{y.data(), rows, 1, columns}, {targets}, {dy.data(), rows, 1, columns}})
      .mean;
}

/// With one output and a dy of 1, a dense layer's gradient is its input.
Vector after(const nn::Optimizer& optimizer, const Vector& w, const Matrix& gradients) {
  nn::Model model = model_of({size_t(w.size())}, "dense 1", {w});
  nn::Trainer trainer(model, {.loss = GivenGradient(), .optimizer = optimizer, .batch = 1});
  const float dy[] = {1};
  for (int step = 0; step < gradients.rows; ++step)
    trainer.step(nn::Input(&gradients(step, 0), 1, 1, w.size()), {dy});
  return arrays_of(model, model.weights())[0];
}

nn::Model int8_layer(const Matrix& x, const Matrix& w, const Vector& b) {
  return model_of(shape_of(x), cat("dense ", w.columns), {w, b}).with_int8();
}

}  // namespace

Matrix forward(const std::string& layers, const Matrix& x, const List<Vector>& weights) {
  return run(model_of(shape_of(x), layers, weights), x);
}

// A trainer gives only the weights' gradients, so x is the matrix of a first layer, whose input is
// the identity.
List<Vector> backward(const std::string& layers, const Matrix& x, const List<Vector>& weights,
                      const Vector& dy) {
  Matrix identity(x.rows, x.rows);
  for (int t = 0; t < x.rows; ++t) identity(t, t) = 1;
  List<Vector> all = {x, Vector(x.columns)};
  for (const Vector& array : weights) all.push_back(array);
  nn::Model model = model_of(shape_of(identity), cat("dense ", x.columns, ", ", layers), all);
  nn::Trainer trainer(model, {.loss = GivenGradient(), .batch = 1});
  const nn::Input input(identity.data(), 1, x.rows, x.rows);
  all = arrays_of(model, trainer.gradient({&input, 1}, {dy}));
  all[1] = all[0];
  return {all.begin() + 1, all.end()};
}

List<Vector> weights_of(const Lstm& lstm) {
  return {lstm.w, lstm.b, lstm.u, Vector(lstm.b.size())};
}

List<Vector> weights_of(const Taps& w, const Vector& b) {
  Vector all;
  for (const Matrix& tap : w) {
    for (const float weight : tap) all.push_back(weight);
  }
  return {all, b};
}

List<Vector> one_head(int time, int width) {
  const int channels = 3 * width;
  Matrix in(channels, 3 * channels), out(channels, channels);
  for (int c = 0; c < channels; ++c) in(c, c / width * channels + c % width) = out(c, c) = 1;
  return {in, Vector(3 * channels), out, Vector(channels), Vector(3 * time)};
}

Matrix side_by_side(const List<Matrix>& parts) {
  const int width = parts[0].columns;
  Matrix all(parts[0].rows, parts.size() * width);
  for (int i = 0; i < all.rows; ++i) {
    for (int j = 0; j < all.columns; ++j) all(i, j) = parts[j / width](i, j % width);
  }
  return all;
}

Matrix columns_of(const Matrix& x, int first, int count) {
  Matrix part(x.rows, count);
  nn::copy_rows(view(part), nn::row_major(x.data() + first, x.rows, count, x.columns));
  return part;
}

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix c(a.rows, b.columns);
  nn::multiply(view(c), view(a), view(b));
  return c;
}

Matrix dense(const Matrix& x, const Matrix& w, const Vector& b) {
  Matrix y(x.rows, w.columns);
  nn::multiply(view(y), view(x), view(w), nn::every_row(b.data()));
  return y;
}

Matrix relu(Matrix x) { return activated(nn::Function::relu, std::move(x)); }
Matrix sigmoid(Matrix x) { return activated(nn::Function::sigmoid, std::move(x)); }
Matrix tanh(Matrix x) { return activated(nn::Function::tanh, std::move(x)); }

Matrix softmax(Matrix z) {
  nn::softmax(view(z), view(z));
  return z;
}

Matrix convolution(const Matrix& x, const Taps& w, const Vector& b) {
  return forward(cat("conv ", b.size(), ' ', w.size(), " valid"), x, weights_of(w, b));
}

Matrix attention(const Matrix& q, const Matrix& k, const Matrix& v) {
  const Matrix y =
      forward(cat("attention 3 ", q.rows), side_by_side({q, k, v}), one_head(q.rows, q.columns));
  return columns_of(y, 0, q.columns);
}

Matrix dropout(Matrix x, float rate) {
  nn::dropout(x.data(), x.data(), x.size(), rate, 1);
  return x;
}

float squared_error(const Matrix& y, const Matrix& t) { return loss_of(nn::Mse(), y, t); }

float cross_entropy(const Matrix& z, const Integers& labels) {
  Vector targets;
  for (const int label : labels) targets.push_back(label);
  return loss_of(nn::CrossEntropy(), z, targets);
}

Vector after_sgd(const Vector& w, const Matrix& gradients, float rate, float momentum) {
  return after(nn::Sgd(rate, momentum), w, gradients);
}

Vector after_adam(const Vector& w, const Matrix& gradients, float rate) {
  return after(nn::Adam(rate), w, gradients);
}

Vector train(Mlp& net, const List<Matrix>& x, const List<Matrix>& t, float rate, float momentum) {
  const std::string layers =
      cat("dense ", net.w1.columns, ", sigmoid, dense ", net.w2.columns, ", sigmoid");
  nn::Model model = model_of({size_t(net.w1.rows)}, layers, {net.w1, net.b1, net.w2, net.b2});
  nn::Trainer trainer(
      model, {.loss = nn::Mse(), .optimizer = nn::Sgd(rate, momentum), .batch = size_t(x[0].rows)});
  Vector losses;
  for (int n = 0; n < x.size(); ++n)
    losses.push_back(trainer.step(nn::Input(x[n].data(), x[n].rows, 1, x[n].columns), {t[n]}).mean);
  const List<Vector> arrays = arrays_of(model, model.weights());
  Vector* const places[] = {&net.w1, &net.b1, &net.w2, &net.b2};
  for (int p = 0; p < arrays.size(); ++p) *places[p] = arrays[p];
  return losses;
}

Vector hann(int size) { return vector_of(audio::hann_window(size)); }

Matrix dft(const Vector& x) {
  return {x.size() / 2 + 1, 2, audio::Fft(x.size()).transform(x).data()};
}

Matrix spectrogram(const Vector& samples, const Vector& window, int hop) {
  audio::Stft stft({{window.begin(), window.end()}, size_t(window.size()), size_t(hop)});
  Matrix power(stft.frames_in(samples.size()), stft.columns());
  stft.transform(samples, power);
  return power;
}

Vector onset_strength(const Matrix& levels) {
  const audio::Signals frames({size_t(levels.rows), size_t(levels.columns)}, levels);
  const audio::Signals rises = positive_part(change(transposed(frames), 1));
  return vector_of(scaled(mean_channel(rises), levels.columns).row(0));
}

Matrix beat_matrices(int tracks, int training) {
  Matrix x(tracks, audio::beat::size);
  audio::BeatAnalyzer analyzer(genre::synthetic_rate, {.keeps_all = true});
  for (int n = 0; n < tracks; ++n) {
    const auto keep = [&](std::span<const float> row) {
      nn::copy(&x(n, 0), row.data(), x.columns);
    };
    const genre::Style style = n % 2 == 0 ? genre::Style::house : genre::Style::jungle;
    analyzer.push(genre::synthesize(style, 10, n / 2), keep);
    analyzer.finish(keep);
  }
  const Matrix seen(training, x.columns, x.data());
  const nn::Tensor inputs(shape_of(seen), seen);
  train::fit_scaler(train::Dataset::of_classes(inputs, Integers(training))).apply(x, x.data());
  return x;
}

Matrix rbf_kernel(const Matrix& a, const Matrix& x, float gamma) {
  const nn::Points points({shape_of(x), x});
  return {a.rows, x.rows, points.compare(nn::Measure::gaussian, {shape_of(a), a}, gamma).data()};
}

int last_of_nucleus(const Vector& logits, float top_p) {
  return pianist::draw_event(logits, {.temperature = 1, .top_p = top_p}, 1 - 1e-9);
}

Figures figures(const Integers& truth, const Integers& answers, int classes) {
  train::Confusion confusion{std::vector<std::string>(classes)};
  for (int n = 0; n < truth.size(); ++n) confusion.add(truth[n], answers[n]);
  Figures all{.confusion = Matrix(classes, classes),
              .accuracy = float(confusion.accuracy()),
              .macro_f1 = float(confusion.macro_f1())};
  for (int k = 0; k < classes; ++k) {
    for (int j = 0; j < classes; ++j) all.confusion(k, j) = confusion.count(k, j);
    all.precision.push_back(confusion.precision(k));
    all.recall.push_back(confusion.recall(k));
    all.f1.push_back(confusion.f1(k));
    all.support.push_back(confusion.support(k));
  }
  return all;
}

Quantized quantize(const Matrix& w) {
  const nn::Model model = int8_layer(Matrix(1, w.rows), w, Vector(w.columns));
  const nn::Arrays stored = nn::quantized(model.graph(), model.arrays());
  const std::string& bytes = stored.find("0.weight")->bytes;
  Quantized result{Bytes(w.rows, w.columns),
                   vector_of(stored.floats("0.weight_scale", {size_t(w.columns)}))};
  for (int i = 0; i < w.rows; ++i) {
    for (int j = 0; j < w.columns; ++j) result.q(i, j) = bytes[j * w.rows + i];
  }
  return result;
}

Matrix dense_int8(const Matrix& x, const Matrix& w, const Vector& b) {
  return run(int8_layer(x, w, b), x);
}

}  // namespace course::engine
