// The operations, and the steps of windows.cpp, as ONNX operators.
#include <neuma/base/math.h>
#include <neuma/nn/exchange/onnx.h>
#include <neuma/nn/exchange/onnx_graph.h>
#include <neuma/tasks/sound/model.h>
#include <neuma/tasks/sound/onnx.h>

namespace neuma::sound {
namespace {

using nn::OnnxGraph;
using Name = OnnxGraph::Name;

std::int64_t signed_size(std::size_t size) { return static_cast<std::int64_t>(size); }

/// Shorthands. The reductions keep their axis.
struct Writer {
  OnnxGraph& op;
  const Tables& tables;

  Name reduced(std::string_view type, const Name& x, std::int64_t axis) const {
    return op(type, {x}, {{"axes", OnnxGraph::Integers{axis}}});
  }
  Name sum(const Name& x, std::int64_t axis) const {
    return op("ReduceSum", {x, op.integers({axis})});
  }
  Name times(const Name& x, float factor) const { return op("Mul", {x, op.real(factor)}); }
  Name less(const Name& a, const Name& b) const { return op("Less", {a, b}); }
  Name as_real(const Name& truth) const {
    return op("Cast", {truth}, {{"to", OnnxGraph::float32}});
  }
  Name part(const Name& x, std::int64_t axis, std::size_t first, std::size_t count) const {
    return op("Slice", {x, op.integers({signed_size(first)}),
                        op.integers({signed_size(first + count)}), op.integers({axis})});
  }
  Name length(const Name& x) const { return op("Gather", {op("Shape", {x}), op.integer(1)}); }
  Name range(const Name& end, std::size_t step = 1) const {
    return op("Range", {op.integer(0), end, op.integer(signed_size(step))});
  }

  /// [batch, time] without its leading zeros and DC offset, and with silence around it.
  Name opened(const Name& x) const {
    const Name zero = op.real(0);
    const Name first = op("ArgMax", {as_real(less(zero, op("Abs", {x})))}, {{"axis", 1}});
    const Name places = op("Add", {first, range(length(x))});
    const Name twice = op("Concat", {x, times(x, 0)}, {{"axis", 1}});
    const Name sound = op("GatherElements", {twice, places}, {{"axis", 1}});
    const Name opening = part(sound, 1, 0, tables.opening_size());
    const Name mean = reduced("ReduceMean", opening, 1), around = op("Sub", {opening, mean});
    const Name power = reduced("ReduceMean", op("Mul", {around, around}), 1);
    const Name is_offset = op("And", {less(power, times(op("Mul", {mean, mean}), offset_margin)),
                                      less(places, length(x))});
    const std::int64_t frame = signed_size(tables.spectrum.frame_size);
    return op("Pad", {op("Sub", {sound, op("Where", {is_offset, mean, zero})}),
                      op.integers({0, frame - signed_size(tables.hop), 0, frame - 1})});
  }

  /// [batch, time, bands] to [batch, windows, frames, bands].
  Name windows_of(const Name& powers) const {
    const std::int64_t margin = signed_size(tables.margin()), frames = signed_size(tables.frames);
    const Name padded = op("Pad", {powers, op.integers({0, margin, 0, 0, frames - margin - 1, 0})});
    const Name starts = range(length(powers), tables.stride());
    const Name places =
        op("Add", {op("Unsqueeze", {starts, op.integers({1})}), range(op.integer(frames))});
    return op("Gather", {padded, places}, {{"axis", 1}});
  }

  /// `weight_of` each: [batch, windows, 1, 1].
  Name weights_of(const Name& windows) const {
    const Name levels = reduced("ReduceMean", windows, 3);
    const Name loudest = reduced("ReduceMax", levels, 2);
    const Name middle = part(levels, 2, tables.margin(), tables.stride());
    const Name least = op("Max", {op.real(nothing), times(loudest, faint_middle)});
    const Name sounds = less(least, reduced("ReduceMax", middle, 2));

    const Name is_sounding = less(op.real(0), levels), sounding = sum(as_real(is_sounding), 2);
    const Name dips = sum(as_real(op("And", {is_sounding, less(levels, times(loudest, dip))})), 2);
    const Name most = op.real(static_cast<float>(tables.frames - tables.margin() - 1));
    const Name lasts = op("Or", {less(most, sounding), part(is_sounding, 2, 0, 1)});
    const Name is_level = less(times(dips, frames_for_dip), sounding);
    const Name bands = sum(windows, 2);
    const Name white =
        less(reduced("ReduceMax", bands, 3), times(reduced("ReduceMin", bands, 3), white_spread));
    const Name quiet = op("Or", {op("And", {lasts, less(loudest, op.real(tables.background))}),
                                 op("And", {less(loudest, op.real(loudest_hiss)), white})});
    const Name counts = op("And", {sounds, op("Not", {op("And", {quiet, is_level})})});
    return op("Where", {counts, op("Div", {sum(middle, 2), op("Sqrt", {loudest})}), op.real(0)});
  }
};

}  // namespace

std::string MelBands::to_onnx(OnnxGraph& op, const Operands& operands) const {
  const audio::BandTables& bands = tables().bands;
  nn::Tensor bank({settings.frame / 2 + 1, bands.count});
  for (std::size_t b = 0; b < bands.count; ++b) {
    for (std::size_t i = bands.starts[b]; i < bands.starts[b + 1]; ++i)
      bank(bands.first_bins[b] + i - bands.starts[b], b) = bands.weights[i];
  }
  const Name bins = op("STFT", {operands.inputs[0], op.integer(signed_size(settings.hop)),
                                op.constant({settings.frame}, {tables().window, settings.frame}),
                                op.integer(signed_size(settings.frame))});
  const Name powers =
      op("ReduceSumSquare", {bins}, {{"axes", OnnxGraph::Integers{3}}, {"keepdims", 0}});
  return op("MatMul", {powers, op.constant(bank)});
}

std::string LogLevel::to_onnx(OnnxGraph& op, const Operands& operands) const {
  OnnxGraph::Integers axes;
  while (axes.size() < operands.shapes[0].rank()) axes.push_back(signed_size(axes.size() + 1));
  const Name& x = operands.inputs[0];
  const Name peak = op("Max", {op("ReduceMax", {x}, {{"axes", axes}}), op.real(nothing)});
  const Name scaled = op("Mul", {x, op("Div", {op.real(range()), peak})});
  return op("Div", {op("Log", {op("Add", {scaled, op.real(1)})}),
                    op.real(static_cast<float>(math::log(1.0 + range())))});
}

std::string to_onnx(const nn::Model& model) {
  const FrontEnd front_end(model.info["features"]);
  const Tables tables = front_end.tables();
  const nn::Shape window = front_end.shape(), scores = model.output_shape();
  OnnxGraph op;
  const Writer write{op, tables};

  op.scope = "windows";
  const Name samples = op(
      "Unsqueeze", {write.opened(op.input("input", {nn::any_length}, "time")), op.integers({2})});
  const Name windows = write.windows_of(front_end.mel.to_onnx(op, {{&samples, 1}}));
  const Name weights = op("Squeeze", {write.weights_of(windows), op.integers({3})});
  const Name each =
      op("Reshape", {windows, op.integers({-1, signed_size(window[0]), signed_size(window[1])})});
  const Name levels = front_end.level.to_onnx(op, {{&each, 1}, {&window, 1}});
  const Name outputs = nn::add_network(op, without_front_end(model), {levels});

  op.scope = "mean";
  const Name sizes =
      op("Concat", {write.part(op("Shape", {weights}), 0, 0, 2), op.integers({-1})}, {{"axis", 0}});
  const Name total = write.sum(op("Mul", {weights, op("Reshape", {outputs, sizes})}), 1);
  const Name mean = op("Div", {total, op("Max", {write.sum(weights, 1), op.real(1e-30F)})});
  op.output("output", op("Squeeze", {mean, op.integers({1})}), scores, "");
  return op.file(model.info);
}

}  // namespace neuma::sound
