#include <neuma/api/open_model.h>
#include <neuma/base/files.h>
#include <neuma/nn/exchange/nam.h>
#include <neuma/nn/exchange/onnx.h>
#include <neuma/nn/quantization.h>
#include <neuma/tasks/embed/calibration.h>
#include <neuma/tasks/embed/firmware.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tasks/halves.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tasks/sound/model.h>
#include <neuma/tasks/sound/onnx.h>

namespace neuma::api {
namespace {

/// Writes the file, and says so. `more` and `details` add to the JSON and to the text.
void deliver(const Call& call, const std::string& path, std::string_view bytes,
             const Json& more = Json::object(), std::string_view details = "") {
  write_file(path, bytes);
  Json summary = Json::object({{"file", path}, {"bytes", bytes.size()}});
  for (const Json::Member& member : more.members()) summary.set(member.key, member.value);
  call.result.give(
      summary, cat("wrote ", printable(path), ", ", counted(bytes.size(), "byte"), '\n', details));
}

void export_header(const Call& call, const nn::ModelFile& model, const std::string& path) {
  if (call.flags.text("weights") == "f16")
    misuse("`weights=f16` is for model files; for a header, use int8");
  const std::string_view name = file_name(path);
  const embed::FirmwareOptions options{.name = std::string(name.substr(0, name.rfind('.'))),
                                       .part = call.flags.text("part"),
                                       .int8 = call.flags.text("weights") == "int8",
                                       .steps = call.flags.count("steps"),
                                       .stream = call.flags.flag("stream"),
                                       .rate = static_cast<int>(call.flags.count("rate")),
                                       .block = call.flags.count("block")};
  const embed::Firmware firmware =
      at_place(call.arguments[0], [&] { return embed::firmware_for(model, options); });
  if (sound::is_model_of_sounds(model) &&
      !nn::has_int8_activations(embed::network_of(model).graph()))
    call.result.note(
        "its activations are floats; `calibrate` with the training data makes them bytes, in far "
        "less RAM");
  deliver(call, path, firmware.header,
          Json::object({{"flash", firmware.flash}, {"ram", firmware.ram}}),
          cat("flash  ", pad_left(cat(firmware.flash), 9), " bytes of weights and tables\n",
              "RAM    ", pad_left(cat(firmware.ram), 9), " bytes for one ", firmware.type,
              firmware.rate > 0 ? cat(", on samples at ", firmware.rate, " Hz\n") : "\n",
              "Code and stack come on top; building examples/firmware prints the totals.\n"));
}

void export_model_file(const Call& call, const nn::ModelFile& model, const std::string& path) {
  call.refuse({"part", "steps", "stream", "block", "rate"}, "does not apply to .safetensors files");
  const std::string weights = call.flags.text("weights");
  deliver(call, path, at_place(call.arguments[0], [&] {
            if (weights == "int8") return embed::with_int8(model).bytes();
            if (weights != "f16") return bytes_as_saved(model);
            embed::require_network(model);
            return model.bytes(nn::Precision::half);
          }));
}

void export_onnx(const Call& call, const nn::ModelFile& model, const std::string& path) {
  call.refuse({"weights", "steps", "stream", "block", "rate"}, "does not apply to .onnx files");
  deliver(call, path, at_place(call.arguments[0], [&] {
            const nn::Model network = embed::network_of(model, call.flags.text("part"));
            if (network.graph().is_int8())
              fail("ONNX files hold float weights; export the model that this was made from");
            return sound::is_model_of_sounds(model) ? sound::to_onnx(network)
                                                    : nn::to_onnx(network);
          }));
}

void export_nam(const Call& call, const nn::ModelFile& model, const std::string& path) {
  call.refuse({"weights", "steps", "stream", "block", "rate"}, "does not apply to .nam files");
  deliver(call, path, at_place(call.arguments[0], [&] {
            nn::Model network = embed::network_of(model, call.flags.text("part"));
            network.info = model.info;
            // The mark comes first, where the rule on outputs looks for it.
            Json metadata = Json::object({{"exported_by", "neuma"}});
            if (const Json* imported = model.info.find("nam")) {
              for (const auto& [key, value] : imported->members()) metadata.set(key, value);
            }
            network.info.set("nam", metadata);
            return nn::to_nam(network);
          }));
}

void run_export(const Call& call) {
  const auto is_of_this_model = [&] {
    return load_model(call.flags.text("output")).info == call.load_model(call.arguments[0]).info;
  };
  const std::string path =
      call.output("output", {".h", ".nam", ".onnx", ".safetensors"}, is_of_this_model);
  if (path.empty()) misuse("export needs `output=OUT`");
  nn::ModelFile model = open_model(call, call.arguments[0], onnx_options(call));
  if (const std::string data = call.flags.text("calibrate"); !data.empty()) {
    if (const std::string ending = file_ending(path); ending == ".onnx" || ending == ".nam")
      call.refuse({"calibrate"}, cat("does not apply to ", ending, " files"));
    if (call.flags.text("weights") == "f16") misuse("`calibrate` gives 8-bit weights, not f16");
    model = embed::calibrated(model, data, call.result);
  }
  const Json* inputs = model.info.find("encoded_inputs");
  if (inputs != nullptr && file_ending(path) != ".safetensors") {
    call.result.note(cat("the network takes no table, but these ", inputs->items().size(),
                         " inputs in order: ", join(inputs->strings(), "; ")));
  }
  if (file_ending(path) == ".h") return export_header(call, model, path);
  if (file_ending(path) == ".onnx") return export_onnx(call, model, path);
  if (file_ending(path) == ".nam") return export_nam(call, model, path);
  export_model_file(call, model, path);
}

}  // namespace

Command export_command() {
  return {
      "export",
      "MODEL",
      "Writes a model as a header for firmware, as ONNX or .nam, or with smaller weights.",
      "export mlp.safetensors --weights int8 -o model.h",
      {output_flag("OUT", "a .h, .onnx, .nam or .safetensors file"),
       Setting::choice(
           "weights", "same|int8|f16",
           "the networks' matrices: f16 halves them, int8 quarters them; both run faster"),
       Setting::text("calibrate", "DATA",
                     "8-bit activations as well as weights, with their ranges measured on the "
                     "training data"),
       Setting::text("part", "NAME", "the network to write, of a model that has several"),
       Setting::count("rate", 0, "in a header: the rate of the audio samples; 0 is the model's", 0,
                      1536000),
       Setting::count("steps", 0, "in a header: run whole sequences of up to so many steps", 0,
                      1 << 24),
       Setting::flag("stream", "in a header: run a sequence of fixed length a step at a time"),
       Setting::count("block", 1, "in a header: the steps that a stream runs at once", 1, 1 << 16),
       shape_flag, set_flag, tie_flag},
      run_export};
}

}  // namespace neuma::api
