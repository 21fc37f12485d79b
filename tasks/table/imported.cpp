#include <neuma/base/error.h>
#include <neuma/tasks/table/imported.h>

#include <algorithm>

namespace neuma::table {
namespace {

std::vector<std::string> numbered(std::string_view prefix, std::size_t count) {
  std::vector<std::string> names(count);
  for (std::size_t n = 0; n < count; ++n) names[n] = cat(prefix, n);
  return names;
}

void check_names(std::string_view flag, std::vector<std::string> names, std::size_t wanted) {
  if (!names.empty() && names.size() != wanted)
    fail(flag, ": expected ", counted(wanted, "name"), ", found ", names.size());
  std::sort(names.begin(), names.end());
  const auto twice = std::adjacent_find(names.begin(), names.end());
  if (twice != names.end()) fail(flag, ": \"", *twice, "\" is given twice");
}

}  // namespace

nn::ModelFile model_around(const nn::Model& network, std::vector<std::string> columns,
                           const std::vector<std::string>& labels) {
  const nn::Shape input = network.input_shape();
  const std::size_t outputs = network.output_shape().step_size();
  check_names("`columns`", columns, input.back());
  check_names("`classes`", labels, std::max<std::size_t>(outputs, 2));
  if (outputs == 1 && !labels.empty() && network.graph().nodes().back().layer->kind() != "sigmoid")
    fail("one output scores two classes only as a probability; end the layers with \"sigmoid\"");

  const bool in_order = columns.empty();
  if (in_order) columns = numbered("", input.back());
  const std::vector<std::string> targets = !labels.empty() ? std::vector<std::string>{"label"}
                                           : outputs == 1  ? std::vector<std::string>{"y"}
                                                           : numbered("y", outputs);
  const std::size_t steps = input.rank() == 1 ? 1 : input[0] == nn::any_length ? 0 : input[0];
  nn::ModelFile model(network);
  model.info = Json::object({{"recipe", "table"},
                             {"labels", Json::array(labels)},
                             {"targets", Json::array(targets)},
                             {"features", Json::object({{"inputs", Json::array(columns)},
                                                        {"targets", Json::array(targets)},
                                                        {"array_columns", 0},
                                                        {"steps", steps},
                                                        {"flat", input.rank() == 1},
                                                        {"in_order", in_order}})}});
  return model;
}

}  // namespace neuma::table
