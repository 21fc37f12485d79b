#include <neuma/base/math.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/nn/layers.h>
#include <neuma/tasks/beats/features.h>
#include <neuma/tasks/beats/network.h>

namespace neuma::beats {

double tempo_bin(double tempo) {
  return math::log(tempo / slowest_tempo) / math::log(fastest_tempo / slowest_tempo) *
         (Activation().tempo.size() - 1);
}

nn::Graph network(std::size_t channels) {
  nn::Graph graph;
  nn::Graph::Value x =
      graph.add(nn::Dense(channels), {graph.input({nn::any_length, feature_count})});
  for (int dilation = 1; dilation <= 128; dilation *= 2) {
    const nn::Graph::Value branch =
        graph.chain({nn::LayerNorm(), nn::Conv1d(channels, 5, {.dilation = dilation}), nn::Relu(),
                     nn::Dense(channels)},
                    x);
    x = graph.add(nn::Add(), {branch, x});
  }
  graph.chain({nn::LayerNorm(), nn::Dense(2 * channels), nn::Relu(), nn::Dense(output_count),
               nn::Sigmoid()},
              x);
  return graph;
}

nn::MeanLoss BeatLoss::compute(const nn::LossPass& pass) const {
  const std::size_t rows = pass.y.rows();
  const float share = 1 / static_cast<float>(rows);
  double sum = 0;
  for (std::size_t first = 0; first < rows * output_count; first += output_count) {
    std::array<float, output_count> y, target, p, weight, log_p, gradient;
    std::copy_n(pass.y.data + first, output_count, y.data());
    std::copy_n(&pass.targets.values[first], output_count, target.data());
    nn::activate(nn::Function::sigmoid, p.data(), y.data(), output_count);
    nn::activate(nn::Function::log, log_p.data(), p.data(), output_count);
    weight.fill(target[2] < 0 ? 0 : 0.03F);
    weight[0] = 1;
    weight[1] = target[1] < 0 ? 0 : 2;
    float loss = 0;
    for (std::size_t i = 0; i < output_count; ++i) {
      gradient[i] = share * weight[i] * (p[i] - target[i]);
      loss += weight[i] * ((1 - target[i]) * y[i] - log_p[i]);  // ln(1 - p) = ln p - y
    }
    std::copy(gradient.begin(), gradient.end(), pass.dy.data + first);
    sum += loss;
  }
  return {sum * share, static_cast<double>(rows)};
}

}  // namespace neuma::beats
