// A network of few channels and many steps wastes most of a matrix product's tile, and spends its
// time on im2col. Here each of its values is held as [batch, channels, time] instead. A tap is then
// a line of steps that starts a little earlier, a weight is a broadcast, and the bias is the weight
// of a line of ones:
//
//     y[o][t]  = sum over k, c of W[k][c][o] x[c][t - s(k)]        s(k) = (width - 1 - k) dilation
//     dx[c][t] = sum over k, o of W[k][c][o] dy[o][t + s(k)]
//     dW[k][c][o] = sum over t of x[c][t - s(k)] dy[o][t]
//
// Element-wise layers do not mind the order, and one channel is the same in both. So a graph from
// one channel to one needs no transposing. Products that meet in a sum are taken in one pass.
#include <neuma/base/isa.h>
#include <neuma/base/threads.h>
#include <neuma/nn/layers/activation.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/rewrites/narrow_training.h>
#include <neuma/nn/rewrites/narrow_training_kernels.h>

#include <algorithm>
#include <array>

namespace neuma::nn {
namespace {

/// The sum of some causal convolutions, each of an input of its own and with a matrix and a bias. A
/// dense layer is one of width 1. With `adds`, there is one more input, the first, which is added.
struct LineSum final : Layer {
  static constexpr std::size_t most_lines = 256, tile = 64, piece = 1024;
  static constexpr std::size_t block = LineKernels::block;
  using Pointers = std::array<const float*, most_lines>;

  struct Term {
    std::size_t channels, width, dilation;
    std::size_t reach() const { return (width - 1) * dilation; }
  };
  std::vector<Term> terms;
  std::size_t outputs = 0;
  bool adds = false;

  std::string_view kind() const override { return "line_sum"; }
  Shape build(std::span<const Shape> inputs, std::vector<Parameter>& /*unused*/) const override {
    return inputs[0].with_back(outputs);
  }
  bool takes_blocks(bool /*training*/) const override { return true; }
  bool works_in_place(bool /*training*/) const override { return adds; }
  bool backward_reads_output() const override { return false; }

  /// Of all taps and channels, and the ones.
  std::size_t lines() const {
    std::size_t count = 1;
    for (const Term& term : terms) count += term.width * term.channels;
    return count;
  }

  /// The first steps, up to `edge`, reach back past the start. They read a copy of the input that
  /// has the state, or zeros, in front. Sizes are those for one sample.
  struct Sizes {
    std::size_t time, reach = 0, edge, state = 0, copies = 0, table, sums, tails;

    Sizes(const LineSum& sum, std::size_t steps) : time(steps) {
      for (const Term& term : sum.terms) reach = std::max(reach, term.reach());
      edge = std::min(time, round_up(reach, tile));
      for (const Term& term : sum.terms) {
        state += term.channels * term.reach();
        copies += term.reach() > 0 ? term.channels * (term.reach() + edge) : 0;
      }
      table = round_up(sum.lines() * sum.outputs);
      sums = round_up(sum.lines(), block) * round_up(sum.outputs, block);
      tails = round_up(sum.outputs * 2 * (reach + tile));
    }
  };

  Needs needs(const Pass& pass) const override {
    const Sizes s(*this, pass.output.time);
    const std::size_t batch = pass.output.batch;
    return {.saved = s.table + piece + batch * s.copies,
            .scratch = s.table + batch * (s.sums + s.tails),
            .state = batch * s.state};
  }

  const Values& input_of(const Pass& pass, std::size_t n) const {
    return pass.inputs[n + (adds ? 1 : 0)];
  }
  template <class Float>
  MatrixOf<Float> matrix_of(Float* data, const Term& term) const {
    return packed(data, term.width * term.channels, outputs);
  }

  /// Calls `visit(t, steps, lines)` for the stretches that make up sample b.
  template <class Visit>
  void for_pieces(const Pass& pass, const Sizes& s, std::size_t b, const Visit& visit) const {
    Pointers x;
    for (std::size_t t = 0, end = 0; t < s.time; t = end) {
      end = std::min(t + piece, t < s.edge ? s.edge : s.time);
      const float* copies = pass.saved + s.table + piece + b * s.copies;
      std::size_t count = 0;
      for (std::size_t n = 0; n < terms.size(); ++n) {
        const auto [channels, width, dilation] = terms[n];
        const std::size_t reach = terms[n].reach();
        const bool is_copy = reach > 0 && t < s.edge;
        const float* const first = is_copy ? copies + t : input_of(pass, n).at(b, 0) + t - reach;
        for (std::size_t k = 0; k < width; ++k) {
          for (std::size_t c = 0; c < channels; ++c)
            x[count++] = first + c * (is_copy ? reach + s.edge : s.time) + k * dilation;
        }
        if (is_copy) copies += channels * (reach + s.edge);
      }
      x[count++] = pass.saved + s.table;
      visit(t, end - t, Lines{x.data(), count});
    }
  }

  void copy_edges(const Pass& pass, const Sizes& s, std::size_t b) const {
    float* to = pass.saved + s.table + piece + b * s.copies;
    float* state = pass.state != nullptr ? pass.state + b * s.state : nullptr;
    for (std::size_t n = 0; n < terms.size(); ++n) {
      const std::size_t reach = terms[n].reach();
      for (std::size_t c = 0; reach > 0 && c < terms[n].channels; ++c, to += reach + s.edge) {
        const float* const x = input_of(pass, n).at(b, 0) + c * s.time;
        copy(to + reach, x, s.edge);
        if (state == nullptr) {
          clear(to, reach);
          continue;
        }
        copy(to, state, reach);
        copy(state, s.time < reach ? to + s.time : x + s.time - reach, reach);
        state += reach;
      }
    }
  }

  void forward(const Pass& pass) const override {
    const Values& y = pass.output;
    for (const Values& x : pass.inputs) check_lengths(y, x);
    const Sizes s(*this, y.time);
    float* const bias = pass.saved + (lines() - 1) * outputs;
    clear(bias, outputs);
    float* w = pass.saved;
    for (std::size_t n = 0; n < terms.size(); ++n) {
      const ConstMatrix matrix = matrix_of(pass.weights[2 * n], terms[n]);
      for (std::size_t r = 0; r < matrix.rows; ++r) {
        for (std::size_t o = 0; o < outputs; ++o) *w++ = *matrix.at(r, o);
      }
      add(bias, bias, pass.weights[2 * n + 1], outputs);
    }
    std::fill_n(pass.saved + s.table, piece, 1.0F);
    parallel_for(y.batch, [&](std::size_t b) {
      copy_edges(pass, s, b);
      for_pieces(pass, s, b, [&](std::size_t t, std::size_t steps, Lines x) {
        kernels<LineKernels>().multiply({y.at(b, 0) + t, adds ? pass.input().at(b, 0) + t : nullptr,
                                         outputs, s.time, steps, pass.saved, x});
      });
    });
  }

  /// The last steps reach past the end, so they read a copy of dy with zeros behind it.
  void input_gradient(const Term& term, const float* w, const float* dy, float* dx,
                      std::size_t time, float* tail) const {
    const std::size_t reach = term.reach();
    const std::size_t split = reach == 0 ? time : (time - std::min(time, reach)) / tile * tile;
    const auto take = [&](const float* from, std::size_t step, std::size_t t, std::size_t steps) {
      Pointers d;
      for (std::size_t k = 0; k < term.width; ++k) {
        for (std::size_t o = 0; o < outputs; ++o)
          d[k * outputs + o] = from + o * step + reach - k * term.dilation;
      }
      kernels<LineKernels>().multiply(
          {dx + t, nullptr, term.channels, time, steps, w, {d.data(), term.width * outputs}});
    };
    if (split > 0) take(dy, time, 0, split);
    if (split == time) return;
    const std::size_t rest = time - split;
    for (std::size_t o = 0; o < outputs; ++o) {
      copy(tail + o * (rest + reach), dy + o * time + split, rest);
      clear(tail + o * (rest + reach) + rest, reach);
    }
    take(tail, rest + reach, split, rest);
  }

  void backward(const Pass& pass, Backward& gradients) const override {
    const Values& dy = gradients.output;
    const Sizes s(*this, dy.time);
    float* const transposed = gradients.scratch;  // [k][o][c] for each term.
    float* const sums = transposed + s.table;
    for (std::size_t n = 0, at = 0; n < terms.size(); ++n) {
      const std::size_t channels = terms[n].channels;
      for (std::size_t k = 0; k < terms[n].width; ++k, at += channels * outputs) {
        for (std::size_t c = 0; c < channels; ++c) {
          for (std::size_t o = 0; o < outputs; ++o)
            transposed[at + o * channels + c] = pass.saved[at + c * outputs + o];
        }
      }
    }

    parallel_for(dy.batch, [&](std::size_t b) {
      float* const own = sums + b * (s.sums + s.tails);
      clear(own, s.sums);
      for_pieces(pass, s, b, [&](std::size_t t, std::size_t steps, Lines x) {
        Pointers d;
        for (std::size_t o = 0; o < outputs; ++o) d[o] = dy.at(b, 0) + o * s.time + t;
        kernels<LineKernels>().correlate(own, x, {d.data(), outputs}, steps);
      });
      const float* w = transposed;
      for (std::size_t n = 0; n < terms.size(); ++n) {
        const Values& dx = gradients.inputs[n + (adds ? 1 : 0)];
        if (dx.data != nullptr)
          input_gradient(terms[n], w, dy.at(b, 0), dx.at(b, 0), s.time, own + s.sums);
        w += terms[n].width * terms[n].channels * outputs;
      }
    });
    if (adds && gradients.input().data != nullptr) copy(gradients.input().data, dy.data, dy.size());

    for (std::size_t b = 1; b < dy.batch; ++b)
      add(sums, sums, sums + b * (s.sums + s.tails), s.sums);
    const auto add_line = [&](std::size_t r, Matrix to) {
      const float* const row =
          sums + (r - r % block) * round_up(outputs, block) + r % block * block;
      for (std::size_t o = 0; o < outputs; ++o)
        *to.at(0, o) += row[(o - o % block) * block + o % block];
    };
    for (std::size_t n = 0, r = 0; n < terms.size(); ++n) {
      const Matrix dw = matrix_of(gradients.gradient(2 * n), terms[n]);
      for (std::size_t i = 0; i < dw.rows; ++i) add_line(r++, dw.some_rows(i, 1));
      add_line(lines() - 1, row_major(gradients.gradient(2 * n + 1), 1, outputs));
    }
  }
};

/// Node n as a sum of one term, if it is such a product.
std::optional<LineSum> as_line_sum(const Draft& draft, std::size_t n) {
  const Draft::Node& node = draft.nodes[n];
  LineSum::Term term{draft.shapes[node.inputs[0]].back(), 1, 1};
  if (const auto* convolution = node.layer.as<Convolution>()) {
    const Window along = convolution->settings.window(0);
    if (along.transposed || along.stride > 1 || convolution->settings.groups > 1 ||
        along.pad_before() + 1 != along.span())
      return {};
    term = {term.channels, along.width, along.dilation};
  } else if (!node.layer.is<Dense>()) {
    return {};
  }
  LineSum sum;
  sum.terms = {term};
  sum.outputs = draft.shapes[draft.inputs + n].back();
  if (term.width * std::max(term.channels, sum.outputs) >= LineSum::most_lines) return {};
  return sum;
}

bool suits_lines(const Draft& draft) {
  constexpr std::size_t most_channels = 32, fewest_steps = 256;
  if (!draft.purpose.training || draft.inputs != 1 || draft.shapes[0].back() != 1 ||
      draft.shapes.back().back() != 1 || draft.rows_of(0) < fewest_steps * draft.purpose.batch)
    return false;
  for (std::size_t n = 0; n < draft.nodes.size(); ++n) {
    const Draft::Node& node = draft.nodes[n];
    const Shape& y = draft.shapes[draft.inputs + n];
    if (!node.built_in || node.owner != node.origin || y.rank() != 2 || y.back() > most_channels)
      return false;
    // The others clear their padding, which lies elsewhere in this layout.
    const auto* activation = node.layer.as<Activation>();
    const bool is_elementwise =
        node.layer->kind() == "add" ||
        (activation != nullptr && activation->settings.function < Function::exp);
    const auto is_whole = [&](Graph::Value v) { return draft.shapes[v] == y; };
    if (is_elementwise ? !std::ranges::all_of(node.inputs, is_whole) : !as_line_sum(draft, n))
      return false;
  }
  return true;
}

/// If the node before the `Add` n and those before it make all its inputs but at most one, and
/// nothing else, the first of them does the work of all. Returns the number of that node, or n.
std::size_t gather_terms(Draft& draft, std::size_t n) {
  const std::vector<std::size_t> uses = draft.count_uses();
  std::vector<Graph::Value> others = draft.nodes[n].inputs;
  Draft::Node whole = draft.nodes[n];
  whole.inputs.clear();
  LineSum sum;
  std::size_t first = n;
  for (; first > 0; --first) {
    const Draft::Node& node = draft.nodes[first - 1];
    const Graph::Value v = draft.inputs + first - 1;
    const auto* part = node.layer.as<LineSum>();
    if (part == nullptr || part->adds || uses[v] != 1 ||
        sum.lines() + part->lines() > LineSum::most_lines || std::erase(others, v) == 0)
      break;
    sum.outputs = part->outputs;
    sum.terms.insert(sum.terms.begin(), part->terms.begin(), part->terms.end());
    whole.inputs.insert(whole.inputs.begin(), node.inputs.begin(), node.inputs.end());
    whole.weights.insert(whole.weights.begin(), node.weights.begin(), node.weights.end());
    whole.first_parameter = node.first_parameter;
    whole.parameter_count += node.parameter_count;
  }
  if (others.size() > 1) return n;
  sum.adds = !others.empty();
  whole.inputs.insert(whole.inputs.begin(), others.begin(), others.end());
  whole.layer = sum;
  whole.built_in = false;
  draft.nodes[n] = whole;
  const auto from = static_cast<std::ptrdiff_t>(first), to = static_cast<std::ptrdiff_t>(n);
  draft.nodes.erase(draft.nodes.begin() + from, draft.nodes.begin() + to);
  draft.shapes.erase(draft.shapes.begin() + 1 + from, draft.shapes.begin() + 1 + to);
  for (Draft::Node& node : draft.nodes) {
    for (Graph::Value& input : node.inputs) input -= input > n ? n - first : 0;
  }
  return first;
}

}  // namespace

void train_on_lines(Draft& draft) {
  if (!suits_lines(draft)) return;
  for (std::size_t n = 0; n < draft.nodes.size(); ++n) {
    if (const std::optional<LineSum> sum = as_line_sum(draft, n)) {
      draft.nodes[n].layer = *sum;
      draft.nodes[n].built_in = false;
    } else if (draft.nodes[n].layer->kind() == "add") {
      n = gather_terms(draft, n);
    }
  }
}

}  // namespace neuma::nn
