// ONNX files.
#include <neuma/base/bytes.h>
#include <neuma/nn/cost.h>
#include <neuma/nn/description.h>
#include <neuma/nn/exchange/onnx.h>
#include <neuma/nn/exchange/onnx_import.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/named_session.h>
#include <neuma/tests/fuzz/targets.h>

namespace neuma::fuzz {
namespace {

using namespace nn;

/// The bytes of all outputs, for inputs that suit an embedding too.
std::string outputs_of(const Model& model, const Json& info) {
  NamedSession session(model, Ports(model, info), 1);
  for (const Port& port : session.inputs()) {
    for (std::size_t i = 0; i < port.values.size(); ++i)
      port.values[i] = static_cast<float>(i % 7) / 8;
  }
  session.run();
  std::string bytes;
  for (const Port& port : session.outputs()) bytes += bytes_of(port.values);
  return bytes;
}

void use_onnx(std::string_view bytes) {
  const Model model = from_onnx(bytes, {.free_size = 6, .most_values = 1 << 17});
  // What a user asks to run may be large with good reason, so only small things are run here.
  const Cost cost = cost_of(model);
  std::size_t floats = cost.working_bytes / sizeof(float);
  for (Graph::Value v = 0; v < model.graph().input_count(); ++v)
    floats += model.graph().shape(v).elements();
  if (floats > 1 << 15 || cost.flops > 1e6) return;
  const std::string outputs = outputs_of(model, model.info), saved = ModelFile(model).bytes();
  const ModelFile file = surely([&] { return ModelFile::parse(saved); });
  require(outputs_of(file.part_as<Model>("network"), file.info) == outputs,
          "a saved model gives the same bits");
}

Inputs onnx_samples() {
  Inputs samples;
  for (const char* layers :
       {"dense 3, gelu, layernorm, softmax", "conv 2 3 causal dilation=2, prelu, maxpool 2",
        "convtranspose 2 3 2 groups=2, batchnorm, pad 1 1 reflect", "lstm 2 both, gru 2 last",
        "reshape 0 0 1, conv2d 2 2, avgpool2d 2, multiply(mean 1 keep | elu), slice 1 axis=0"})
    samples.push_back(to_onnx(Model({any_length, 4}, parse_layers(layers))));
  return samples;
}

}  // namespace

const Target onnx_target = {
    "onnx", use_onnx, onnx_samples,
    "Add|Div|Pow|Mod|Max|Pad|GRU|RNN|DFT|LSTM|Conv|Gemm|STFT|Tile|Cast|Clip|Slice|Split|Where|"
    "Shape|"
    "Range|Gather|Concat|Expand|Resize|MatMul|ArgMax|CumSum|Einsum|Reshape|MaxPool|Softmax|axis|"
    "axes|"
    "pads|perm|group|strides|\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF|\xFF\xFF\xFF\x7F|\x80\x80\x80\x40"};

}  // namespace neuma::fuzz
