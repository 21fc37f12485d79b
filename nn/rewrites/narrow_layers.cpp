// At audio rate a convolutional network has few channels and many layers. With channels in the
// lanes most lanes would idle, and each layer would cost a call. So a whole run of such layers
// becomes one node, which has time in the lanes.
#include <neuma/base/isa.h>
#include <neuma/nn/rewrites/fused_operation.h>
#include <neuma/nn/rewrites/narrow_run.h>

#include <algorithm>

namespace neuma::nn {
namespace {

/// A run starts from few channels, as samples have, and stays narrow.
constexpr std::size_t most_run_inputs = 4, most_run_channels = 64;

struct NarrowLayers final : FusedOperation {
  const NarrowRun* run;
  bool in_stream;

  NarrowLayers(const NarrowRun& stages, bool stream) : run(&stages), in_stream(stream) {}
  std::string_view kind() const override { return "narrow"; }
  Needs needs(const Pass& pass) const override {
    return in_stream ? Needs{.state = pass.output.batch * run->floats}
                     : Needs{.saved = run->floats};
  }

  void forward(const Pass& pass) const override {
    const Values &x = pass.input(), &y = pass.output;
    const auto run_stages = kernels<NarrowKernels>().run;
    for (std::size_t b = 0; b < x.batch; ++b) {
      StagePiece piece;
      piece.memory = in_stream ? pass.state + b * run->floats : pass.saved;
      if (!in_stream) clear(piece.memory, run->floats);
      for (std::size_t t = 0; t < x.length(b); t += piece_steps) {
        piece.steps = std::min<std::size_t>(piece_steps, x.length(b) - t);
        for (std::size_t i = 0; i < run->length_count; ++i)
          piece.starts[i] = static_cast<std::uint32_t>((pass.position + t) % run->lengths[i]);
        transfer(x, x.at(b, t), run->stages[0].y, piece, true);
        run_stages(run->stages.data(), run->stages.size(), piece);
        transfer(y, y.at(b, t), run->output, piece, false);
      }
    }
    clear_padding(y);
  }

  /// Between steps that have their channels side by side, and rows.
  static void transfer(const Values& all, float* steps, const ChannelRows& rows,
                       const StagePiece& piece, bool to_rows) {
    float* row = piece.memory + rows.offset + piece.starts[rows.ring];
    if (all.channels == 1) return copy(to_rows ? row : steps, to_rows ? steps : row, piece.steps);
    for (std::size_t c = 0; c < all.channels; ++c, row += rows.pitch) {
      for (std::size_t t = 0; t < piece.steps; ++t) {
        float& step = steps[t * all.channels + c];
        (to_rows ? row[t] : step) = to_rows ? step : row[t];
      }
    }
  }
};

/// The end of the longest run from node `first` on that looks back in time, reads only that node's
/// input, and whose last value alone is read later. `first` if there is none.
std::size_t end_of_run(const Draft& draft, std::size_t first) {
  const Graph::Value input = draft.nodes[first].inputs[0], own = draft.inputs + first;
  if (draft.shapes[input].back() > most_run_inputs) return first;

  std::vector<std::size_t> uses = draft.count_uses();
  std::size_t end = first, awaited = 0;  // Reads of the run's values that are still to come.
  bool looks_back = false;
  for (std::size_t n = first; n < draft.nodes.size() && can_be_stage(draft.nodes[n]); ++n) {
    if (draft.shapes[draft.inputs + n].back() > most_run_channels) break;
    for (const Graph::Value v : draft.nodes[n].inputs) {
      if (v < own && v != input) return end;
      if (v >= own) --awaited;
    }
    looks_back = looks_back || window_of(draft.nodes[n]).width > 1;
    if (looks_back && awaited == 0) end = n + 1;
    awaited += uses[draft.inputs + n];
  }
  return end;
}

}  // namespace

void fuse_narrow_layers(Draft& draft) {
  for (std::size_t n = 0; n < draft.nodes.size(); ++n) {
    const std::size_t end = end_of_run(draft, n);
    if (end == n) continue;
    auto run = std::make_unique<NarrowRun>();
    if (!run->compile(draft, n, end)) return;
    Draft::Node& node = draft.nodes[n];
    node.layer = NarrowLayers(*run, draft.purpose.stream);
    node.inputs.resize(1);
    node.built_in = false;
    draft.derived.push_back(std::move(run));
    draft.absorb_after(n, end - n - 1);
  }
}

}  // namespace neuma::nn
