#include <neuma/nn/arena.h>
#include <neuma/nn/layers/activation.h>
#include <neuma/nn/layers/arithmetic.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/slice.h>
#include <neuma/nn/rewrites/narrow_run.h>

#include <algorithm>
#include <utility>

namespace neuma::nn {
namespace {

constexpr std::size_t most_run_floats = 1 << 26;

std::size_t groups_of(const Draft::Node& node) {
  const auto* conv = node.layer.as<Convolution>();
  return conv != nullptr ? conv->settings.groups : 1;
}

std::size_t weights_in(const Stage& s) { return round_up(s.outputs, tile_outputs) * s.tile_rows(); }

/// A sum goes into the stage of a product that only it reads. An activation goes into the stage
/// before it, and so does a sum of its output.
class StageCompiler {
 public:
  StageCompiler(const Draft& draft, std::size_t first, std::size_t end, NarrowRun& run)
      : draft_(draft),
        run_(run),
        first_(draft.inputs + first),
        uses_(draft.count_uses()),
        lines_(draft.shapes.size()) {
    const Value last = draft.inputs + end - 1;
    for (Value v = first_; v <= last; ++v) {
      if (!is_sum(v)) continue;
      const auto [deeper, other] = terms_of(v);
      lines_[deeper].is_absorbed = free_depth(deeper) > 0;
      lines_[other].is_absorbed = free_depth(other) == 1;
    }
    add_stage(Stage::Kind::input, node(first_).inputs[0]);
    for (Value v = first_; v <= last; ++v) {
      if (!lines_[v].is_absorbed) compile(v);
    }
    run.output = use(last);
  }

  /// Until now, a `ChannelRows` has the number of its line as its offset, its first channel as its
  /// pitch, and as its ring 1, or 2 for a value of one channel.
  bool place() {
    ArenaPlan plan;
    for (Line& line : lines_) {
      if (line.channels == 0) continue;
      const std::size_t ring = line.reach > 0 ? round_up(line.reach, piece_steps) + piece_steps : 0;
      if (ring > 0) {
        line.ring = std::find(run_.lengths, run_.lengths + run_.length_count, ring) - run_.lengths;
        if (line.ring == StagePiece::most_lengths) return false;
        run_.lengths[line.ring] = static_cast<std::uint32_t>(ring);
        run_.length_count = std::max(run_.length_count, line.ring + 1);
      }
      line.pitch = ring + piece_steps;
      line.buffer =
          plan.request((line.channels + tile_outputs - 1) * line.pitch, ring > 0 ? 0 : line.born,
                       ring > 0 ? run_.stages.size() : line.last);
    }
    run_.floats = plan.place();
    std::size_t count = 0;
    for (const Stage& s : run_.stages) count += weights_in(s);
    run_.weights.resize(count);
    float* weights = run_.weights.data();
    for (Stage& s : run_.stages) {
      for (ChannelRows* rows : {&s.x, &s.other, &s.y, &s.so_far, &s.total}) resolve(*rows, plan);
      s.weights = std::exchange(weights, weights + weights_in(s));
    }
    resolve(run_.output, plan);
    return run_.floats <= most_run_floats;
  }

 private:
  using Value = Graph::Value;

  /// By value. Its rows are those of the line `holder`, from `first` on; the rest is a holder's.
  struct Line {
    bool is_absorbed;
    std::size_t holder, first;
    std::size_t channels, reach, born, last;
    std::size_t ring, pitch, buffer;
  };

  const Draft::Node& node(Value v) const { return draft_.nodes[v - draft_.inputs]; }
  std::uint32_t channels(Value v) const {
    return static_cast<std::uint32_t>(draft_.shapes[v].back());
  }
  bool is_sum(Value v) const {
    return node(v).layer->kind() == "add" && node(v).inputs.size() == 2 &&
           channels(node(v).inputs[0]) == channels(node(v).inputs[1]);
  }
  /// The terms of each output, if a product that nothing else reads makes the value; else 0.
  std::size_t free_depth(Value v) const {
    if (v < first_ || uses_[v] > 1 || groups_of(node(v)) > 1) return 0;
    return window_of(node(v)).width * channels(node(v).inputs[0]);
  }
  std::pair<Value, Value> terms_of(Value sum) const {
    const Value a = node(sum).inputs[0], b = node(sum).inputs[1];
    return free_depth(b) > free_depth(a) ? std::pair(b, a) : std::pair(a, b);
  }

  /// For the newest stage.
  ChannelRows use(Value v, std::size_t first = 0) {
    lines_[lines_[v].holder].last = run_.stages.size();
    return {static_cast<std::uint32_t>(lines_[v].holder),
            static_cast<std::uint32_t>(lines_[v].first + first), 1};
  }
  ChannelRows make(Value v, std::size_t first = 0) {
    if (lines_[v].channels == 0)
      lines_[v] = {.holder = v, .channels = channels(v), .born = run_.stages.size()};
    return use(v, first);
  }
  void resolve(ChannelRows& rows, const ArenaPlan& plan) const {
    if (rows.ring == 0) return;
    const Line& line = lines_[rows.offset];
    rows = {static_cast<std::uint32_t>(plan.offset(line.buffer) + rows.pitch * line.pitch),
            static_cast<std::uint32_t>(rows.ring == 1 ? line.pitch : 0),
            static_cast<std::uint32_t>(line.ring)};
  }

  Stage& add_stage(Stage::Kind kind, Value y, std::size_t group = 0, std::size_t groups = 1) {
    Stage& s = run_.stages.emplace_back(Stage{kind});
    s.outputs = static_cast<std::uint32_t>(channels(y) / groups);
    s.y = make(y, group * s.outputs);
    newest_ = groups == 1 ? y : SIZE_MAX;
    return s;
  }

  void add_source(Value v, std::size_t group, bool is_scale, bool is_depthwise) {
    const Draft::Node& from = node(v);
    run_.sources.push_back({run_.stages.size() - 1, group, is_scale, is_depthwise, from.half,
                            from.weights.front(), from.weights.back()});
  }

  /// A stage for each group of the product that makes `v`, whose results go to `y`.
  void add_product(Stage::Kind kind, Value v, Value y) {
    const Value x = node(v).inputs[0];
    const Window window = window_of(node(v));
    std::size_t& reach = lines_[lines_[x].holder].reach;
    reach = std::max(reach, window.span() - 1);
    for (std::size_t g = 0, groups = groups_of(node(v)); g < groups; ++g) {
      Stage& s = add_stage(kind, y, g, groups);
      s.inputs = static_cast<std::uint32_t>(channels(x) / groups);
      s.taps = static_cast<std::uint32_t>(window.width);
      s.dilation = static_cast<std::uint32_t>(window.dilation);
      s.x = use(x, g * s.inputs);
      add_source(v, g, false, s.inputs == 1 && s.outputs == 1);
    }
  }

  /// False if no other stage can take it.
  bool absorb_sum(Value v) {
    const auto [a, b] = terms_of(v);
    if (lines_[a].is_absorbed) {
      const bool scales = lines_[b].is_absorbed;
      add_product(scales ? Stage::Kind::product_scaled : Stage::Kind::product_plus, a, v);
      run_.stages.back().other = use(scales ? node(b).inputs[0] : b);
      if (scales) {
        run_.stages.back().other.ring = 2;
        add_source(b, 0, true, false);
      }
      return true;
    }
    Stage& s = run_.stages.back();
    if (!s.activates || s.accumulates || (a != newest_ && b != newest_)) return false;
    s.accumulates = true;
    s.so_far = use(a == newest_ ? b : a);
    s.total = make(v);
    return true;
  }

  void add_activation(Value v, const Activation::Settings& f) {
    const Value x = node(v).inputs[0];
    const bool fuses = x == newest_ && x >= first_ && uses_[x] == 1 &&
                       !run_.stages.back().activates &&
                       run_.stages.back().kind != Stage::Kind::activate &&
                       (f.function == Function::tanh || f.function == Function::relu ||
                        f.function == Function::leaky_relu);
    Stage& s = fuses ? run_.stages.back() : add_stage(Stage::Kind::activate, v);
    s.activates = fuses;
    s.f = f.function;
    s.alpha = f.alpha;
    newest_ = v;
    if (fuses) {
      lines_[v].holder = x;
    } else {
      s.x = use(x);
    }
  }

  void compile(Value v) {
    const AnyLayer& layer = node(v).layer;
    const Value x = node(v).inputs[0];
    if (window_of(node(v)).width > 0) return add_product(Stage::Kind::product, v, v);
    if (const auto* activation = layer.as<Activation>())
      return add_activation(v, activation->settings);
    if (const auto* slice = layer.as<Slice>(); slice != nullptr || layer.is<Dropout>()) {
      lines_[v].holder = lines_[x].holder;
      lines_[v].first = lines_[x].first + (slice != nullptr ? slice->settings.begin : 0);
      return;
    }
    if (is_sum(v) && absorb_sum(v)) return;
    const std::vector<Value>& inputs = node(v).inputs;
    add_combination(v, x, inputs[inputs.size() > 1 ? 1 : 0]);
    for (std::size_t i = 2; i < inputs.size(); ++i) add_combination(v, v, inputs[i]);
  }

  void add_combination(Value v, Value x, Value other) {
    Stage& s = add_stage(Stage::Kind::combine, v);
    s.x = use(x);
    s.other = use(other);
    s.x.ring += channels(x) < s.outputs ? 1 : 0;
    s.other.ring += channels(other) < s.outputs ? 1 : 0;
    const auto* prelu = node(v).layer.as<Prelu>();
    s.op = prelu != nullptr ? Operator::prelu : node(v).layer.as<Arithmetic>()->settings.op;
    if (prelu != nullptr) add_source(v, 0, false, prelu->settings.slopes > 1);
  }

  const Draft& draft_;
  NarrowRun& run_;
  Value first_, newest_ = 0;  // The first node's output, and the y of the newest stage.
  std::vector<std::size_t> uses_;
  std::vector<Line> lines_;
};

}  // namespace

Window window_of(const Draft::Node& node) {
  if (const auto* conv = node.layer.as<Convolution>()) return conv->settings.window(0);
  return {.width = node.layer.is<Dense>() ? 1U : 0U};
}

bool can_be_stage(const Draft::Node& node) {
  if (!node.built_in || node.int8) return false;
  if (const Window w = window_of(node); w.width > 0)
    return w.stride == 1 && !w.transposed && w.pad_before() == w.span() - 1 &&
           node.layer->is_causal();
  if (const auto* slice = node.layer.as<Slice>())
    return std::abs(slice->settings.axis) == 1 && slice->settings.step == 1 &&
           slice->settings.begin >= 0;
  return node.layer.is<Activation>() || node.layer.is<Prelu>() || node.layer.is<Dropout>() ||
         node.layer.is<Arithmetic>();
}

bool NarrowRun::compile(const Draft& draft, std::size_t first, std::size_t end) {
  return StageCompiler(draft, first, end, *this).place();
}

void NarrowRun::compute() {
  for (const Source& from : sources) {
    const Stage& s = stages[from.stage];
    const std::size_t depth = from.is_scale ? 1 : s.tile_rows() - 3;
    for (std::size_t o = 0; o < s.outputs; ++o) {
      if (s.op == Operator::prelu) {
        s.weights[o] = from.w[from.is_depthwise ? o : 0];
        continue;
      }
      const std::size_t row =
          o / tile_outputs * s.tile_rows() + (from.is_scale ? s.tile_rows() - 2 : 0);
      float* const to = s.weights + row * tile_outputs + o % tile_outputs;
      const std::size_t column = from.group * (from.is_depthwise ? 1 : round_up(s.outputs)) + o;
      *to = from.b[from.group * s.outputs + o];
      for (std::size_t k = 0; k < depth; ++k)
        to[(k + 1) * tile_outputs] = packed_weight(from.w, from.half, depth, k, column);
    }
  }
}

}  // namespace neuma::nn
