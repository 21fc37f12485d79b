#include <neuma/api/open_model.h>
#include <neuma/base/files.h>
#include <neuma/nn/exchange/nam.h>

namespace neuma::api {
namespace {

/// Calls `take(name, value)` for each "name=value" of a flag. It returns whether it could.
void for_assignments(const Call& call, const Setting& flag,
                     FunctionRef<bool(const std::string&, const std::string&)> take) {
  if (!call.flags.is_given(flag.name)) return;
  for (const std::string& item : call.flags.list(flag.name)) {
    const std::size_t equals = item.rfind('=');
    if (equals == std::string::npos || !take(item.substr(0, equals), item.substr(equals + 1)))
      misuse('`', flag.name, "` takes ", flag.value, " or the like, not \"", printable(item), '"');
  }
}

}  // namespace

bool is_foreign_model(const std::string& path) {
  return file_ending(path) == ".onnx" || file_ending(path) == ".nam";
}

nn::OnnxOptions onnx_options(const Call& call) {
  nn::OnnxOptions options;
  for_assignments(call, shape_flag, [&](const std::string& name, const std::string& value) {
    std::vector<std::size_t> sizes;
    for (const std::string& word : split(lower(value), 'x')) {
      const std::int64_t size = parse_integer(word).value_or(0);
      if (size < 1 || sizes.size() == nn::Shape::most_dimensions) return false;
      sizes.push_back(size);
    }
    options.shapes.emplace_back(name, nn::Shape(sizes));
    return true;
  });
  for_assignments(call, set_flag, [&](const std::string& name, const std::string& value) {
    const std::string word = lower(value);
    const auto number = parse_number(word == "true" ? "1" : word == "false" ? "0" : word);
    options.constants.emplace_back(name, number.value_or(0));
    return number.has_value();
  });
  for_assignments(call, tie_flag, [&](const std::string& output, const std::string& input) {
    options.ties.emplace_back(output, input);
    return true;
  });
  return options;
}

nn::ModelFile open_model(const Call& call, const std::string& path,
                         const nn::OnnxOptions& options) {
  const std::string ending = call.model == nullptr ? file_ending(path) : "";
  if (ending == ".onnx") return nn::load_onnx(path, options);
  call.refuse({shape_flag.name, set_flag.name, tie_flag.name}, "applies only to .onnx files");
  return ending == ".nam" ? nn::load_nam(path) : call.load_model(path);
}

}  // namespace neuma::api
