#include <neuma/nn/layers.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/halves.h>

namespace neuma {

nn::ModelFile in_half_precision(const nn::ModelFile& model) {
  nn::Layers custom;
  for (const nn::ModelFile::NamedPart& part : model.parts()) {
    const auto* network = dynamic_cast<const nn::Model*>(part.predictor.get());
    if (network == nullptr) continue;
    for (const nn::Graph::Node& node : network->graph().nodes()) {
      if (!nn::visit_built_in(node.layer, [](const nn::Operation&) {}))
        custom.push_back(node.layer);
    }
  }
  return nn::ModelFile::parse(model.bytes(nn::Precision::half), custom);
}

std::string bytes_as_saved(const nn::ModelFile& model) {
  std::string single = model.bytes();
  if (model.info.find("half") == nullptr) return single;
  return in_half_precision(model).bytes() == single ? model.bytes(nn::Precision::half) : single;
}

}  // namespace neuma
