#include <neuma/base/error.h>
#include <neuma/nn/classic/lda.h>
#include <neuma/nn/layers/activation.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/tasks/embed/parts.h>

namespace neuma::embed {
namespace {

const nn::Model* as_network(const nn::Predictor& part) {
  return dynamic_cast<const nn::Model*>(&part);
}
const nn::Lda* as_lda(const nn::Predictor& part) { return dynamic_cast<const nn::Lda*>(&part); }

nn::Model network_like(const nn::Lda& lda) {
  const std::size_t classes = lda.intercepts().size();
  nn::Arrays weights;
  weights.add("0.weight", lda.coefficients());
  weights.add("0.bias", {classes}, lda.intercepts());
  nn::Model network(nn::Graph(lda.input_shape(), {nn::Dense(classes), nn::Softmax()}), weights);
  network.scaler = lda.scaler;
  return network;
}

}  // namespace

std::string list_parts(const nn::ModelFile& model) {
  std::vector<std::string> parts;
  for (const auto& [name, predictor] : model.parts())
    parts.push_back(cat(printable(name), " (", predictor->to_part().kind, ')'));
  return join(parts, ", ");
}

nn::Model network_of(const nn::ModelFile& model, std::string_view part) {
  std::vector<const nn::Predictor*> found;
  for (const auto& [name, predictor] : model.parts()) {
    const bool suits = as_network(*predictor) != nullptr || as_lda(*predictor) != nullptr;
    if (suits && (part.empty() || part == name)) found.push_back(predictor.get());
  }
  if (found.empty()) {
    fail("expected a network or a discriminant", part.empty() ? "" : cat(" named ", part),
         ", found ", list_parts(model));
  }
  if (part.empty() && model.parts().size() > 1)
    fail("the model has several parts; choose one with `part`: ", list_parts(model));
  const nn::Lda* lda = as_lda(*found[0]);
  nn::Model network = lda != nullptr ? network_like(*lda) : *as_network(*found[0]);
  network.info = model.info;
  return network;
}

void require_network(const nn::ModelFile& model) {
  for (const nn::ModelFile::NamedPart& part : model.parts()) {
    if (as_network(*part.predictor) != nullptr) return;
  }
  fail("only networks can have smaller weights, and the model has ", list_parts(model));
}

nn::ModelFile with_int8(const nn::ModelFile& model) {
  require_network(model);
  nn::ModelFile result;
  result.info = model.info;
  result.extras = model.extras;
  for (const auto& [name, predictor] : model.parts()) {
    const nn::Model* network = as_network(*predictor);
    network != nullptr ? result.add(name, network->with_int8()) : result.add(name, predictor);
  }
  return result;
}

std::vector<std::string> score_names(const nn::ModelFile& model) {
  for (const std::string_view key : {"labels", "targets"}) {
    const Json* names = model.info.find(key);
    if (names != nullptr && !names->items().empty()) return names->strings();
  }
  return {};
}

void check_outputs(std::size_t outputs, std::size_t labels) {
  if (outputs != labels && (outputs != 1 || labels != 2))
    fail("the model has ", counted(outputs, "output"), " for ", counted(labels, "label"));
}

}  // namespace neuma::embed
