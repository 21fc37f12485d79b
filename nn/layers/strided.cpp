#include <neuma/base/error.h>
#include <neuma/base/isa.h>
#include <neuma/nn/layers/cells.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/strided.h>

#include <algorithm>
#include <utility>

namespace neuma::nn::strided {
namespace {

/// The places that some loops reach from a start. Model files come from anywhere, so every view is
/// checked against the size of what it looks at.
struct Extent {
  std::int64_t lowest, highest;

  explicit Extent(std::int64_t start) : lowest(start), highest(start) {}
  void add(std::int64_t count, std::int64_t step) {
    (step < 0 ? lowest : highest) += (count - 1) * step;
  }
  bool fits(std::size_t size) const {
    return lowest >= 0 && static_cast<std::uint64_t>(highest) < size;
  }
};

std::size_t sample_size(const Values& x) { return x.time * x.step_size(); }

Shape shape_from(const Integers& sizes) {
  if (sizes.size() < 1 || sizes.size() > 2) fail("its shape must have one or two sizes");
  for (const int size : sizes) check_size("a size", size);
  const Shape rest = {static_cast<std::size_t>(sizes.end()[-1])};
  if (std::int64_t{sizes[0]} * (sizes.size() > 1 ? sizes[1] : 1) > most_values)
    fail("its output is over the limit of ", most_values, " values");
  return sizes.size() > 1 ? rest.batched(sizes[0]) : rest;
}

void declare_buffer(std::vector<Parameter>& parameters, const char* name, std::size_t size) {
  if (size > 0) parameters.push_back({name, {size}, Parameter::Kind::buffer});
}

/// Loop i, counted from the one along the columns.
Loop loop_at(const Nest::Settings& s, std::ptrdiff_t from_columns) {
  const std::size_t i = s.loops.size() - s.depth - 1 + from_columns;
  return {s.loops.begin()[i], s.y.begin()[i], s.a.begin()[i], s.b.begin()[i]};
}

/// Calls `visit` with the block of each turn of the outer loops, and then applies the activation.
void for_blocks(const Pass& pass, const Nest::Settings& s,
                void (*visit)(const Block&, const Pass&, const Nest::Settings&)) {
  const std::size_t outer = s.loops.size() - s.depth - 2;
  Block k = {.rows = loop_at(s, -1), .columns = loop_at(s, 0)};
  if (s.depth > 0) k.depth = loop_at(s, static_cast<std::ptrdiff_t>(s.depth));
  if (s.depth > 1) k.outer_depth = loop_at(s, static_cast<std::ptrdiff_t>(s.depth) - 1);
  for (std::size_t sample = 0; sample < pass.output.batch; ++sample) {
    const auto start = [&](std::size_t operand) {
      const int source = s.sources[operand];
      return (source < 0 ? pass.weights[0] : pass.inputs[source].at(sample, 0)) + s.starts[operand];
    };
    k.y = pass.output.at(sample, 0);
    k.a = start(0);
    k.b = start(1);
    int turns[Nest::most_loops] = {};
    for (bool more = true; more;) {
      visit(k, pass, s);
      more = false;
      for (std::size_t i = outer; !more && i-- > 0;) {
        more = ++turns[i] < s.loops[i];
        const std::ptrdiff_t moves = more ? 1 : 1 - std::exchange(turns[i], 0);
        k.y += moves * s.y[i];
        k.a += moves * s.a[i];
        k.b += moves * s.b[i];
      }
    }
  }
  if (s.then == Then::nothing) return;
  activate(static_cast<Function>(static_cast<int>(s.then) - 1), pass.output.data, pass.output.data,
           pass.output.size(), s.alpha);
}

void copy_loops(float* y, const float* a, const Loop* loops, std::size_t count) {
  if (count <= 2) {
    const Loop once;
    return kernels<Kernels>().copy(y, a, count > 1 ? loops[0] : once,
                                   count > 0 ? loops[count - 1] : once);
  }
  for (std::ptrdiff_t i = 0; i < loops->count; ++i)
    copy_loops(y + i * loops->y, a + i * loops->a, loops + 1, count - 1);
}

std::size_t terms_of(const Nest::Settings& s) {
  std::size_t terms = 1;
  for (std::size_t i = s.loops.size() - s.depth; i < s.loops.size(); ++i) terms *= s.loops[i];
  return terms;
}

/// The rows of a that are laid out at a time (im2col), or 0 if the product reads them where they
/// are: in one run each, or in several, each of which meets its own rows of float weights.
std::size_t rows_to_copy(const Pass& pass, const Nest::Settings& s) {
  const Loop run = loop_at(s, static_cast<std::ptrdiff_t>(s.depth));
  const bool pays = run.count >= 24 || loop_at(s, 0).count <= 32;
  const bool has_floats = !pass.weights.int8 && !pass.weights.half;
  if (run.a == 1 && (s.depth == 1 || (s.depth == 2 && pays && has_floats))) return 0;
  return std::min<std::size_t>(loop_at(s, -1).count, terms_of(s) > 256 ? 24 : 48);
}

void multiply_block(const Block& k, const Pass& pass, const Nest::Settings& s) {
  const Matrix y = row_major(k.y, k.rows.count, k.columns.count, k.rows.y);
  ConstMatrix a = row_major(k.a, y.rows, k.depth.count, k.rows.a);
  if (s.sources.size() > 1) {
    if (k.columns.b == 1) return multiply(y, a, row_major(k.b, a.columns, y.columns, k.depth.b));
    return multiply_by_transposed(y, a, row_major(k.b, y.columns, a.columns, k.columns.b));
  }
  const std::size_t terms = terms_of(s), block = rows_to_copy(pass, s);
  if (block == 0 && s.depth == 1) return affine(y, a, pass.weights);
  for (std::ptrdiff_t run = 0; block == 0 && run < k.outer_depth.count; ++run) {
    a.data = k.a + run * k.outer_depth.a;
    multiply(y, a, packed(pass.weights[0], terms, y.columns).some_rows(run * a.columns, a.columns),
             run == 0 ? every_row(pass.weights[1]) : y);
  }
  for (std::size_t first = 0; block > 0 && first < y.rows; first += block) {
    const std::size_t rows = std::min(block, y.rows - first);
    Loop loops[Nest::most_loops];
    std::ptrdiff_t step = 1;
    for (auto i = static_cast<std::ptrdiff_t>(s.depth); i > 0; --i) {
      loops[i] = loop_at(s, i);
      loops[i].y = std::exchange(step, step * loops[i].count);
    }
    loops[0] = {static_cast<std::ptrdiff_t>(rows), step, k.rows.a};
    std::swap(loops[0], loops[s.depth - 1]);  // The kernel takes the two longest loops.
    copy_loops(pass.saved, k.a + first * k.rows.a, loops, s.depth + 1);
    affine(y.some_rows(first, rows), row_major(pass.saved, rows, terms), pass.weights);
  }
}

}  // namespace

[[gnu::cold]] void Nest::fields(Fields& fields) {
  Settings& s = settings;
  fields.integers("shape", s.shape);
  fields.integers("loops", s.loops);
  fields.count("depth", s.depth);
  fields.integers("y", s.y);
  fields.integers("a", s.a);
  fields.integers("b", s.b);
  fields.integers("sources", s.sources);
  fields.integers("starts", s.starts);
  fields.count("constants", s.constants);
  fields.choice(
      "formula", s.formula,
      {"copy", "add", "subtract", "multiply", "divide", "maximum", "minimum", "less", "equal",
       "prelu", "clip", "hardswish", "mask", "round", "sine", "arctangent", "erf"});
  fields.choice("then", s.then,
                {"nothing", "sigmoid", "tanh", "relu", "gelu", "silu", "leakyrelu", "elu", "exp",
                 "log", "sqrt", "abs", "negate"});
  fields.real("alpha", s.alpha);
}

[[gnu::cold]] double Nest::work() const {
  double turns = 1;
  for (const int count : settings.loops) turns *= count;
  return turns;
}

[[gnu::cold]] Shape Nest::checked(std::span<const Shape> inputs, std::vector<Parameter>& parameters,
                                  std::size_t least_depth, std::size_t most_depth,
                                  int operands) const {
  const Settings& s = settings;
  const Shape shape = shape_from(s.shape);
  const std::size_t count = s.loops.size();
  bool fits = s.depth >= least_depth && s.depth <= most_depth && count >= s.depth + 2 &&
              s.y.size() == count && s.a.size() == count && s.b.size() == count &&
              std::cmp_equal(s.sources.size(), operands) && s.starts.size() == s.sources.size();
  for (const int turns : s.loops) fits = fits && turns > 0 && turns <= most_values;
  fits = fits && work() <= 0x1p44 && (loop_at(s, 0).y == 1 || loop_at(s, 0).count == 1);
  std::size_t largest = 0;  // No sum has more terms than an operand has values.
  for (int operand = -1; fits && operand < operands; ++operand) {
    const int source = operand < 0 ? 0 : s.sources[operand];
    Extent extent(operand < 0 ? 0 : s.starts[operand]);
    for (std::size_t i = 0; i < count; ++i)
      extent.add(s.loops[i], (operand < 0 ? s.y : operand == 0 ? s.a : s.b)[i]);
    const std::size_t size = operand < 0                            ? shape.elements()
                             : source < 0                           ? s.constants
                             : std::cmp_less(source, inputs.size()) ? inputs[source].elements()
                                                                    : 0;
    fits = extent.fits(size);
    if (operand >= 0) largest = std::max(largest, size);
  }
  if (!fits || terms_of(s) > largest ||
      work() != static_cast<double>(shape.elements()) * static_cast<double>(terms_of(s)))
    fail("its loops do not fit its inputs and its shape");
  declare_buffer(parameters, "constants", s.constants);
  return shape;
}

[[gnu::cold]] bool Map::follows_first_input() const {
  const Settings& s = settings;
  const auto follows = [&](std::size_t operand, const Integers& steps) {
    return s.starts[operand] == 0 && std::equal(s.y.begin(), s.y.end(), steps.begin());
  };
  return s.sources[0] == 0 && follows(0, s.a) && (s.sources[1] != 0 || follows(1, s.b));
}

[[gnu::cold]] Shape Map::build(std::span<const Shape> inputs,
                               std::vector<Parameter>& parameters) const {
  return checked(inputs, parameters, 0, 0, 2);
}

void Map::run(const Pass& pass, const Settings& s) {
  for_blocks(pass, s, [](const Block& k, const Pass&, const Settings& own) {
    kernels<Kernels>().map(k, own.formula);
  });
}

[[gnu::cold]] Shape Fold::build(std::span<const Shape> inputs,
                                std::vector<Parameter>& parameters) const {
  return checked(inputs, parameters, 0, 2, 2);
}

void Fold::run(const Pass& pass, const Settings& s) {
  for_blocks(pass, s, [](const Block& k, const Pass&, const Settings& own) {
    kernels<Kernels>().fold(k, own.formula == Formula::maximum);
  });
}

[[gnu::cold]] Shape MatMul::build(std::span<const Shape> inputs,
                                  std::vector<Parameter>& parameters) const {
  const Settings& s = settings;
  const bool weighted = takes_int8();
  const Shape shape = checked(inputs, parameters, 1, weighted ? 4 : 1, weighted ? 1 : 2);
  const Loop rows = loop_at(s, -1), columns = loop_at(s, 0), depth = loop_at(s, 1);
  bool fits = rows.y >= columns.count && rows.a >= 0 && columns.a == 0 && rows.b == 0;
  if (weighted) {
    fits = fits && s.constants == 0 && s.sources[0] >= 0 &&
           std::count(s.b.begin(), s.b.end(), 0) == s.b.end() - s.b.begin();
    declare_affine(parameters, "", {static_cast<std::size_t>(columns.count), terms_of(s)});
  } else {
    fits = fits && depth.a == 1 && std::min(columns.b, depth.b) >= 0 &&
           (columns.b == 1 || depth.b == 1);
  }
  if (!fits) fail("its operands are not matrices");
  return shape;
}

[[gnu::cold]] Needs MatMul::needs(const Pass& pass) const {
  // A model's weights may be narrowed after its memory has been planned.
  Pass narrowed = pass;
  narrowed.weights.half = true;
  return {.saved = rows_to_copy(narrowed, settings) * terms_of(settings)};
}

void MatMul::run(const Pass& pass, const Settings& s) { for_blocks(pass, s, multiply_block); }

[[gnu::cold]] void Copy::fields(Fields& fields) {
  fields.integers("shape", settings.shape);
  fields.count("table", settings.table);
  fields.count("constants", settings.constants);
  fields.flag("clears", settings.clears);
}

[[gnu::cold]] Shape Copy::build(std::span<const Shape> inputs,
                                std::vector<Parameter>& parameters) const {
  for (const Shape& input : inputs) input.elements();  // No input is of any length.
  declare_buffer(parameters, "table", settings.table);
  declare_buffer(parameters, "constants", settings.constants);
  return shape_from(settings.shape);
}

// `build` does not see the table, so a piece that does not fit ends the copy here.
void Copy::run(const Pass& pass, const Settings& s) {
  const std::size_t size = sample_size(pass.output);
  if (s.clears) clear(pass.output.data, pass.output.size());
  for (std::size_t sample = 0; sample < pass.output.batch; ++sample) {
    std::uint64_t room = size;
    for (std::size_t at = 0; at < s.table;) {
      const auto next = [&]() -> std::ptrdiff_t {
        return at < s.table
                   ? (std::bit_cast<std::int32_t>(pass.weights[0][at++]) & INT32_MAX) - 0x40000000
                   : -2;
      };
      const std::ptrdiff_t source = next(), from = next(), to = next(), count = next();
      if (count < 0 || count > most_loops || std::cmp_greater_equal(source, pass.inputs.size()))
        return;
      Loop loops[most_loops];
      Extent read(from), written(to);
      std::uint64_t values = 1;
      for (Loop& loop : std::span(loops, count)) {
        loop = {next(), next(), next()};
        if (loop.count < 1 || (values *= loop.count) > room) return;
        read.add(loop.count, loop.a);
        written.add(loop.count, loop.y);
      }
      if (values > room || !written.fits(size) ||
          !read.fits(source < 0 ? s.constants : sample_size(pass.inputs[source])))
        return;
      room -= values;
      copy_loops(pass.output.at(sample, 0) + to,
                 (source < 0 ? pass.weights[1] : pass.inputs[source].at(sample, 0)) + from, loops,
                 count);
    }
  }
}

[[gnu::cold]] void Scan::fields(Fields& fields) {
  fields.choice("cell", settings.cell, {"elman", "lstm", "gru"});
  fields.count("steps", settings.steps);
  fields.count("sequences", settings.sequences);
  fields.count("units", settings.units);
  fields.flag("reverse", settings.reverse);
}

[[gnu::cold]] double Scan::work() const {
  const Settings& s = settings;
  return static_cast<double>(s.steps * s.sequences * s.gates()) * static_cast<double>(s.units);
}

[[gnu::cold]] Shape Scan::build(std::span<const Shape> inputs,
                                std::vector<Parameter>& parameters) const {
  const Settings& s = settings;
  for (const std::size_t size : {s.steps, s.sequences, s.units}) check_size("a size", size);
  if (inputs.size() != 2 ||
      inputs[0].elements() != Shape{s.steps, s.sequences, s.gates()}.elements() ||
      inputs[1].elements() != 2 * s.sequences * s.units)
    fail("its inputs do not fit its sizes");
  declare_affine(parameters, "", {s.gates(), s.units});
  return {(s.steps + 1) * s.sequences, s.units};
}

[[gnu::cold]] Needs Scan::needs(const Pass& /*pass*/) const {
  const Settings& s = settings;
  return {.saved = s.sequences * (2 * round_up(s.units) + round_up(s.gates()) + panel_width)};
}

void Scan::run(const Pass& pass, const Settings& s) {
  const std::size_t width = round_up(s.units), gates = s.gates();
  const Matrix h = row_major(pass.saved, s.sequences, s.units, width);
  float* const c = h.row(s.sequences);
  const Matrix q = row_major(h.row(2 * s.sequences), h.rows, gates, round_up(gates) + panel_width);
  const auto cell = kernels<CellKernels>().forward[static_cast<int>(s.cell)];
  CellStep step = {.units = s.units, .sequences = s.sequences};
  step.q = {q.data, q.row_step};
  step.h = step.masked_h = {h.data, width};
  step.c = {c, width};
  for (std::size_t sample = 0; sample < pass.output.batch; ++sample) {
    float* const y = pass.output.at(sample, 0);
    clear(pass.saved, q.row(q.rows) - pass.saved);
    for (std::size_t row = 0; row < 2 * s.sequences; ++row)
      copy(h.row(row), pass.inputs[1].at(sample, 0) + row * s.units, s.units);
    for (std::size_t n = 0; n < s.steps; ++n) {
      const std::size_t first = (s.reverse ? s.steps - 1 - n : n) * s.sequences;
      affine(q, h, pass.weights);
      step.p = {pass.input().at(sample, 0) + first * gates, gates};
      step.y = {y + first * s.units, s.units};
      cell(step);
    }
    for (std::size_t row = 0; row < s.sequences; ++row)
      copy(y + (s.steps * s.sequences + row) * s.units, c + row * width, s.units);
  }
}

[[gnu::cold]] Layers specimens() { return {Map(), Fold(), MatMul(), Copy(), Scan()}; }

}  // namespace neuma::nn::strided
