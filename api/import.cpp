#include <neuma/api/network_facts.h>
#include <neuma/api/open_model.h>
#include <neuma/base/files.h>
#include <neuma/nn/description.h>
#include <neuma/nn/exchange/pytorch.h>
#include <neuma/tasks/table/imported.h>

#include <algorithm>

namespace neuma::api {
namespace {

nn::Safetensors read_state_dict(const std::string& path) {
  nn::Safetensors file = nn::Safetensors::load(path, nn::ModelFile::largest);
  if (file.metadata.find("neuma") != nullptr) fail(path, ": this is a neuma model already");
  return file;
}

/// Points out where a user of PyTorch may expect something else, which no tensor would show.
void note_differences(const Call& call, const nn::Model& model) {
  std::string layers = lower(call.flags.text("layers"));
  std::ranges::replace_if(
      layers, [](char c) { return c == '(' || c == '|' || c == ')'; }, ',');
  for (const std::string& layer : split(layers, ',')) {
    const auto says = [&](const char* word) { return layer.find(word) != std::string::npos; };
    if (!says("conv") || says("same") || says("valid") || says("causal")) continue;
    call.result.note(cat('"', trim(layer), "\" pads to keep the length; add \"valid\" for ",
                         "PyTorch's default, padding=0"));
  }
  if (model.output_shape().is_sequence()) {
    call.result.note(
        "the output is a sequence, whose steps predict averages; the layer \"last_step\" takes the "
        "last");
  }
}

void add_summary(const Call& call, const nn::Imported& imported, const std::string& path) {
  const nn::Model& model = imported.model;
  // The table has a heading and a line for the input before the layers.
  std::vector<std::string> lines = split(model.summary(), '\n');
  lines[0] += "  from";
  for (std::size_t n = 0; n < imported.sources.size(); ++n) {
    if (!imported.sources[n].empty()) lines[n + 2] += "  " + printable(imported.sources[n]);
  }
  call.result.give(Json::object({{"file", path.empty() ? Json() : Json(path)},
                                 {"weights", model.parameter_count()},
                                 {"sources", Json::array(imported.sources)}}),
                   join(lines, "\n") + saved_line(path));
}

void import_network(const Call& call, const std::string& path) {
  call.refuse(
      {"layers", "modules", "no-bias", "on-channels", "steps", "inputs", "columns", "classes"},
      "applies only to a state_dict");
  const nn::ModelFile& file =
      call.result.model.emplace(open_model(call, call.arguments[0], onnx_options(call)));
  if (!path.empty()) file.save(path);
  Json facts = Json::object({{"file", path.empty() ? Json() : Json(path)}});
  if (const Json* ports = file.info.find("ports")) facts.set("ports", *ports);
  const std::string text = add_network_facts(facts, file.part_as<nn::Model>("network"), file.info);
  call.result.give(facts, text + saved_line(path));
}

void run_import(const Call& call) {
  const std::string path = call.model_output();
  call.need_output("`output=MODEL`, the file to save the model in");
  if (is_foreign_model(call.arguments[0])) return import_network(call, path);
  call.refuse({"shape", "set", "tie"}, "applies only to .onnx files");
  if (!call.flags.is_given("layers"))
    misuse("import needs `layers`: a state_dict has only weights");
  const nn::Layers layers = as_misuse([&] { return nn::parse_layers(call.flags.text("layers")); });
  nn::Safetensors state_dict = read_state_dict(call.arguments[0]);
  const nn::Imported imported = at_place(call.arguments[0], [&] {
    return nn::from_state_dict(
        std::move(state_dict), layers,
        {call.flags.count("steps"), call.flags.list("modules"), call.flags.flag("no-bias"),
         call.flags.flag("on-channels"), call.flags.count("inputs")});
  });
  call.result.model =
      table::model_around(imported.model, call.flags.list("columns"), call.flags.list("classes"));
  if (!path.empty()) call.result.model->save(path);
  note_differences(call, imported.model);
  add_summary(call, imported, path);
}

}  // namespace

Command import_command() {
  return {
      "import",
      "WEIGHTS",
      "Makes a model of an .onnx or .nam file, or of a PyTorch state_dict saved as safetensors.",
      "import weights.safetensors --layers \"dense 64, relu, dense 3\" -o model.safetensors",
      {output_flag("MODEL", "where to save the model"), shape_flag, set_flag, tie_flag,
       Setting::text("layers", "TEXT", "the network, such as \"lstm 32, lstm 32 last, dense 3\""),
       Setting::text("modules", "A,B", "the modules' order, where shapes and names leave it open"),
       Setting::flag("no-bias", "take missing biases as zeros, for modules with bias=False"),
       Setting::flag("on-channels", "softmax and norms work on the channels, also beside a conv"),
       Setting::count("steps", 0, "the length of the input sequences; 0 is any", 0, 1 << 24),
       Setting::count("inputs", 0, "the values in a step, where the weights do not show it", 0,
                      1 << 24),
       Setting::text("columns", "A,B",
                     "the inputs' names; otherwise a table's columns go in order"),
       Setting::text("classes", "A,B", "the labels that the outputs score, in order")},
      run_import};
}

}  // namespace neuma::api
