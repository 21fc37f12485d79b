// At audio rate a recurrent layer is so small that the calls of a step would cost more than its
// arithmetic. Here it takes a whole block in one call, with the dense layer that makes a sample of
// it.
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/recurrent.h>
#include <neuma/nn/rewrites/fused_operation.h>
#include <neuma/nn/rewrites/rewrites.h>
#include <neuma/nn/rewrites/small_cells.h>

#include <algorithm>

namespace neuma::nn {
namespace {

struct CellWeights final : Draft::Derived {
  const float* arrays[6] = {};  // W, b, U, c, and those of the dense layer, if there is one.
  bool half = false;
  std::size_t gates = 0, inputs = 0, units = 0;
  Floats rows;  // As `CellRun` has them.
  float head[most_cell_units + 1] = {};

  std::size_t terms() const { return 2 + inputs + round_up(units, 2); }

  void compute() override {
    for (std::size_t column = 0; column < gates * units; ++column) {
      const std::size_t gate = column / units, u = column % units;
      const float scale = gate == 2 ? 1 : 0.5;  // In both cells, only the third has no sigmoid.
      std::size_t to = (u / panel_width * terms() * gates + gate) * panel_width + u % panel_width;
      for (const std::size_t matrix : {0, 2}) {
        const std::size_t depth = matrix == 0 ? inputs : units;
        for (std::size_t k = 0; k <= depth; ++k, to += gates * panel_width) {
          rows[to] = scale * (k == 0 ? arrays[matrix + 1][column]
                                     : packed_weight(arrays[matrix], half, depth, k - 1, column));
        }
      }
    }
    if (arrays[4] == nullptr) return;
    for (std::size_t u = 0; u < units; ++u) head[u] = packed_weight(arrays[4], half, units, u, 0);
    head[most_cell_units] = arrays[5][0];
  }
};

struct SmallCell final : FusedOperation {
  const CellWeights* weights;
  const float* start;  // Of a primed layer.

  SmallCell(const CellWeights& own, const float* primed) : weights(&own), start(primed) {}
  std::string_view kind() const override { return "small_cell"; }
  Needs needs(const Pass& pass) const override {
    const std::size_t floats = pass.output.batch * 2 * most_cell_units;
    return {.saved = floats, .state = floats};
  }

  void forward(const Pass& pass) const override {
    const CellWeights& w = *weights;
    const SmallCellKernels& cells = kernels<SmallCellKernels>();
    const Values &x = pass.input(), &y = pass.output;
    parallel_for(x.batch, [&](std::size_t b) {
      float* const h = (pass.state != nullptr ? pass.state : pass.saved) + b * 2 * most_cell_units;
      float* const c = h + most_cell_units;
      if (pass.state == nullptr) clear(h, 2 * most_cell_units);
      if (start != nullptr && pass.position == 0) {
        copy(h, start, w.units);
        copy(c, start + w.units, w.units);
      }
      (w.gates == 4 ? cells.lstm
                    : cells.gru)({w.rows.data(), w.arrays[4] != nullptr ? w.head : nullptr,
                                  w.inputs, w.units, x.length(b), x.at(b, 0), y.at(b, 0), h, c});
    });
    clear_padding(y);
  }
};

}  // namespace

void fuse_small_cells(Draft& draft) {
  for (std::size_t n = 0; n < draft.nodes.size(); ++n) {
    Draft::Node& node = draft.nodes[n];
    const auto* layer = node.layer.as<Recurrent>();
    if (layer == nullptr || !node.built_in || node.int8 || !layer->is_causal()) continue;
    const Recurrent::Settings& s = layer->settings;
    if (s.cell == Cell::elman || s.units > most_cell_units || s.projected) continue;
    draft.derived.push_back(std::make_unique<CellWeights>());
    auto& weights = static_cast<CellWeights&>(*draft.derived.back());
    std::copy_n(node.weights.begin(), 4, weights.arrays);
    weights.half = node.half;
    weights.gates = s.gate_units() / s.units;
    weights.inputs = draft.shapes[node.inputs[0]].back();
    weights.units = s.units;
    weights.rows.resize(weights.terms() * weights.gates * round_up(s.units));
    node.layer = SmallCell(weights, s.primed ? node.weights[4] : nullptr);
    node.built_in = false;

    const Graph::Value h = draft.inputs + n;
    if (n + 1 == draft.nodes.size() || draft.count_uses()[h] != 1) continue;
    const Draft::Node& next = draft.nodes[n + 1];
    if (next.built_in && next.layer.is<Dense>() && next.inputs[0] == h && next.half == node.half &&
        draft.shapes[h + 1].back() == 1) {
      std::copy_n(next.weights.begin(), 2, weights.arrays + 4);
      draft.absorb_after(n, 1);
    }
  }
}

}  // namespace neuma::nn
