#include "check.h"
#include <array>

namespace course::check {
namespace {

/// The engine keeps its gates to itself, so these come from its activations.
Cell cell_of(const Vector& a, const Vector& c_before) {
  const Matrix sums(4, c_before.size(), a.data()), gates = engine::sigmoid(sums);
  Cell cell;
  cell.i = gates.row(0);
  cell.f = gates.row(1);
  cell.g = engine::tanh(sums).row(2);
  cell.o = gates.row(3);
  cell.c = (cell.f * c_before + cell.i * cell.g).values;
  cell.h = (cell.o * engine::tanh(as_row(cell.c))).values;
  return cell;
}

void check_lstm_cell() {
  for (const int units : {3, 5}) {
    given(cat("H = ", units));
    const Vector a = random_vector(4 * units, 2), c_before = random_vector(units);
    const Cell got = lstm_cell(a, c_before), cell = cell_of(a, c_before);
    const Matrix gates = engine::sigmoid(Matrix(4, units, a.data()));
    const char* const order = "This is another gate's value. The order is i, f, g, o.";
    expect("i", got.i, cell.i,
           {{cell.f, order},
            {transposed(engine::sigmoid(Matrix(units, 4, a.data()))).row(0),
             "The gates do not take turns in a: first come all H sums of i."}});
    expect("f", got.f, cell.f, {{cell.i, order}, {gates.row(2), order}, {cell.o, order}});
    expect("g", got.g, cell.g,
           {{gates.row(2), "g is a sigmoid here. It is the one that takes tanh."},
            {engine::tanh(Matrix(4, units, a.data())).row(3), order}});
    expect("o", got.o, cell.o, {{gates.row(2), order}});
    expect("c", got.c, cell.c,
           {{cell.i * cell.g, "The cell keeps nothing: f c_before is missing."},
            {cell.i * cell.g + c_before, "The forget gate f does not act on c_before."}});
    expect("h", got.h, cell.h,
           {{cell.o * cell.c, "The tanh of c is missing."},
            {cell.o * engine::tanh(as_row(c_before)), "h takes the new c, not c_before."}});
  }
  given("H = 2, sums of 200 and -200, and c_before = [100, -50]");
  const Vector a = {200, -200, 200, -200, -200, 200, 200, -200}, c_before = {100, -50};
  const Cell got = lstm_cell(a, c_before), cell = cell_of(a, c_before);
  const Slip overflow{Symptom::not_finite, "e^s overflows. std::tanh and 1 / (1 + e^-s) are safe."};
  expect("c", got.c, cell.c,
         {overflow, {Symptom::any, "Ordinary values are right. c has no limit."}});
  expect("h", got.h, cell.h, {overflow});
}

/// Which of h and c go from one step to the next.
struct Carried {
  bool h, c;
};

struct Sequence {
  explicit Sequence(const std::array<int, 3>& size)
      : units(size[2]),
        x(random_matrix(size[0], size[1])),
        weights{random_matrix(size[1], 4 * units), random_matrix(units, 4 * units),
                random_vector(4 * units)} {
    given(cat("T = ", x.rows, ", I = ", x.columns, ", H = ", units));
  }

  Matrix by_engine() const {
    return engine::forward(cat("lstm ", units), x, engine::weights_of(weights));
  }

  /// `nudges` is added to the sums. What is not carried comes from `fixed`.
  List<Cell> cells(const Matrix& nudges, Carried carried, const List<Cell>& fixed) const {
    const Matrix a = (engine::dense(x, weights.w, weights.b) + nudges).matrix();
    List<Cell> all;
    const Cell zeros(units);
    for (int t = 0; t < x.rows; ++t) {
      const Vector& h = (t == 0 ? zeros : carried.h ? all[t - 1] : fixed[t - 1]).h;
      const Vector& c = (t == 0 ? zeros : carried.c ? all[t - 1] : fixed[t - 1]).c;
      all.push_back(cell_of(engine::dense(as_row(h), weights.u, a.row(t)), c));
    }
    return all;
  }
  List<Cell> cells(Carried carried = {true, true}) const {
    return cells(Matrix(x.rows, 4 * units), carried, List<Cell>(x.rows, Cell(units)));
  }

  /// The gradient of every step's sums, if only so much of it goes back in time.
  Matrix da(const Matrix& dy, Carried carried) const;

  int units;
  Matrix x;
  Lstm weights;
};
constexpr std::array<int, 3> sequence_sizes[] = {{4, 2, 3}, {1, 3, 2}};

Matrix states_of(const List<Cell>& cells, int units, Vector Cell::*part = &Cell::h) {
  Matrix h(cells.size(), units);
  for (int t = 0; t < h.rows; ++t)
    std::copy_n((cells[t].*part).begin(), std::min(units, (cells[t].*part).size()), &h(t, 0));
  return h;
}

Matrix Sequence::da(const Matrix& dy, Carried carried) const {
  const List<Cell> fixed = cells();
  Matrix nudges(x.rows, 4 * units);
  return slopes(nudges, dy, [&] { return states_of(cells(nudges, carried, fixed), units); });
}

void check_lstm() {
  for (const auto& size : sequence_sizes) {
    const Sequence s(size);
    Sequence unbiased = s;
    unbiased.weights.b = Vector(4 * s.units);
    const auto carrying = [&](Carried carried) { return states_of(s.cells(carried), s.units); };
    const List<Cell> got = lstm(s.x, s.weights), cells = s.cells();
    expect("h", states_of(got, s.units), s.by_engine(),
           {{unbiased.by_engine(), "The bias is missing."},
            {carrying({false, false}), "Each step starts from zeros. Hand on its h and c."},
            {carrying({true, false}), "c is not handed on to the next step."},
            {carrying({false, true}), "h_before does not reach the next step's sums."}});
    for (const auto& [name, part] : {std::pair("i", &Cell::i),
                                     {"f", &Cell::f},
                                     {"g", &Cell::g},
                                     {"o", &Cell::o},
                                     {"c", &Cell::c}}) {
      expect(name, states_of(got, s.units, part), states_of(cells, s.units, part),
             {{Symptom::any, "h is right. Keep each step's whole cell: the way back needs it."}});
    }
  }
}

void check_lstm_cell_backward() {
  for (const int units : {3, 5}) {
    given(cat("H = ", units));
    Vector a = random_vector(4 * units, 2), c_before = random_vector(units);
    const Vector dh = random_vector(units), dc = random_vector(units), none(units);
    const Cell cell = cell_of(a, c_before);
    const auto by = [&](Vector& input, const Vector& d_h, const Vector& d_c) {
      return slopes(input, 1, [&] {
        const Cell moved = cell_of(a, c_before);
        return moved.h * d_h + moved.c * d_c;
      });
    };
    const CellGradients got = lstm_cell_backward(cell, c_before, dh, dc);
    const Vector dc_before = by(c_before, dh, dc), da = by(a, dh, dc);
    expect_gradient(
        "dc_before", got.dc_before, dc_before,
        {{by(c_before, dh, none), "dc, which comes from the next step, is missing from the total."},
         {by(c_before, none, dc), "The way from h to c is missing from the total."},
         {(dc + dh * cell.o) * cell.f, "The slope of tanh(c) is missing from the total."},
         {(dc + dh * cell.o * (1 - cell.c * cell.c)) * cell.f,
          "The slope of tanh(c) is 1 - tanh(c)^2, and not 1 - c^2."},
         {dc_before / cell.f, "The way back to c_before passes the forget gate f."}});
    if (got.da.size() != da.size()) expect_gradient("da", got.da, da);
    const Vector slope[] = {(cell.i * (1 - cell.i)).values, (cell.f * (1 - cell.f)).values,
                            (1 - cell.g * cell.g).values, (cell.o * (1 - cell.o)).values};
    for (int gate = 0; gate < 4; ++gate) {
      // One gate is judged at a time, in its place among the right values of the others.
      const auto with = [&](const Numbers& part) {
        Vector all = da;
        std::copy_n(part.values.begin(), units, &all[gate * units]);
        return all;
      };
      const Vector part = Matrix(4, units, da.data()).row(gate);
      given(cat("H = ", units, ", in the part of da for ", "ifgo"[gate]));
      expect_gradient(
          "da", with(Matrix(4, units, got.da.data()).row(gate)), da,
          {{with(part / slope[gate]), "The slope of this gate's sigmoid or tanh is missing."},
           {with(part / slope[2] * cell.g * (1 - cell.g)), "g is a tanh, so its slope is 1 - g^2."},
           {with(part / c_before * cell.c), "f multiplied c_before, and not the new c."}});
    }
  }
}

void check_lstm_backward() {
  for (const auto& size : sequence_sizes) {
    Sequence s(size);
    const Matrix dy = random_matrix(s.x.rows, s.units), da = s.da(dy, {true, true});
    const Lstm got = lstm_backward(s.x, s.weights, s.cells(), dy);
    const auto forward = [&] { return s.by_engine(); };
    const auto db_of = [](const Matrix& d) { return row_sums(transposed(d)); };
    Matrix last_dy(dy.rows, dy.columns);
    for (int j = 0; j < s.units; ++j) last_dy(dy.rows - 1, j) = dy(dy.rows - 1, j);
    // What the forget gate's sums would get at step 0, if that step followed itself.
    const Cell first = s.cells()[0];
    const Numbers total =
        Matrix(4, s.units, da.data()).row(2) / (first.i * (1 - first.g * first.g));
    Vector forgotten(4 * s.units);
    std::ranges::copy((total * first.c * first.f * (1 - first.f)).values, &forgotten[s.units]);
    const char* const no_zeros =
        "Step 0 follows cells[0] here. Its h_before and c_before are zeros.";
    const char* const one_step = "Only one step counts. The weights are shared: use +=, not =.";
    expect_gradient(
        "db", got.b, slopes(s.weights.b, dy, forward),
        {{da.row(0), one_step},
         {db_of(s.da(dy, {false, false})),
          "Nothing goes back in time. Hand on dh_before and dc_before."},
         {db_of(s.da(dy, {true, false})), "dc_before is not handed back to the step before."},
         {db_of(s.da(dy, {false, true})), "dh_before is lost. Add row t of dy to it."},
         {db_of(s.da(last_dy, {true, true})), "Only the last row of dy counts. Each step has one."},
         {db_of(da) - da.row(0), "Step 0 is left out."},
         {db_of(da) + forgotten, no_zeros},
         {Symptom::any,
          "Compare with the comment: the order of t, which step each h_before and c_before is "
          "from, and that the sum for dh_before starts from 0."}});
    expect_gradient(
        "dw", got.w, slopes(s.weights.w, dy, forward),
        {{engine::product(transposed(rows_of(s.x, 0, 1)), rows_of(da, 0, 1)), one_step}});
    const Matrix du = slopes(s.weights.u, dy, forward);
    expect_gradient(
        "du", got.u, du,
        {{engine::product(transposed(s.by_engine()), da),
          "This takes each step's own h. It was h_before that met u."},
         {du + engine::product(transposed(as_row(first.h)), rows_of(da, 0, 1)), no_zeros},
         {s.weights.u * 0, one_step}});
  }
}

const Assignment assignment_4(4, {{"lstm_cell", check_lstm_cell},
                                  {"lstm", check_lstm, "lstm_cell dense"},
                                  {"lstm_cell_backward", check_lstm_cell_backward},
                                  {"lstm_backward", check_lstm_backward,
                                   "lstm_cell_backward dense_dx dense_dw dense_db"}});

}  // namespace
}  // namespace course::check
