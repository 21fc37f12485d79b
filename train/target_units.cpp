#include <neuma/train/prepare.h>
#include <neuma/train/target_units.h>

namespace neuma::train {

nn::Scaler standardise_targets(Dataset& data, std::vector<float>& kept) {
  Dataset targets = data;
  targets.shape = {data.samples[0].y.size()};
  targets.samples = data.samples.changed([](Sample& sample, std::size_t) { sample.x = sample.y; });
  nn::Scaler scaler = fit_scaler(targets);
  const nn::Tensor scaled = scaled_inputs(targets, scaler);
  data.set_rows(&Sample::y, kept = {scaled.begin(), scaled.end()});
  return scaler;
}

nn::Model in_target_units(const nn::Model& model, const nn::Scaler& targets) {
  nn::Arrays arrays = model.arrays();
  const std::vector<nn::Parameter>& parameters = model.graph().parameters();
  const nn::Parameter &matrix = parameters.end()[-2], &vector = parameters.back();
  nn::Tensor weight = arrays.floats(matrix.name, matrix.shape);
  nn::Tensor bias = arrays.floats(vector.name, vector.shape);
  for (std::size_t i = 0; i < bias.size(); ++i) {
    for (float& value : weight.row(i)) value *= targets.deviation[i];
    bias[i] = bias[i] * targets.deviation[i] + targets.mean[i];
  }
  arrays.all().resize(parameters.size() - 2);
  arrays.add(matrix.name, weight);
  arrays.add(vector.name, bias);
  nn::Model result(model.graph(), arrays);
  result.scaler = model.scaler;
  return result;
}

}  // namespace neuma::train
