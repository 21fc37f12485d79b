// A solution to assignment 4. Its starter, ../4-recurrence.cpp, has the equations and shapes.
#include "course.h"

namespace course {

Cell lstm_cell(const Vector& a, const Vector& c_before) {
  const int units = c_before.size();
  const auto gate = [](float sum) { return 1 / (1 + std::exp(-sum)); };
  Cell cell(units);
  for (int j = 0; j < units; ++j) {
    cell.i[j] = gate(a[j]);
    cell.f[j] = gate(a[units + j]);
    cell.g[j] = std::tanh(a[2 * units + j]);
    cell.o[j] = gate(a[3 * units + j]);
    cell.c[j] = cell.f[j] * c_before[j] + cell.i[j] * cell.g[j];
    cell.h[j] = cell.o[j] * std::tanh(cell.c[j]);
  }
  return cell;
}

List<Cell> lstm(const Matrix& x, const Lstm& weights) {
  const int units = weights.u.rows;
  List<Cell> cells;
  Cell before(units);
  for (int t = 0; t < x.rows; ++t) {
    Vector a = weights.b;
    for (int k = 0; k < 4 * units; ++k) {
      for (int i = 0; i < x.columns; ++i) a[k] += x(t, i) * weights.w(i, k);
      for (int j = 0; j < units; ++j) a[k] += before.h[j] * weights.u(j, k);
    }
    before = lstm_cell(a, before.c);
    cells.push_back(before);
  }
  return cells;
}

CellGradients lstm_cell_backward(const Cell& cell, const Vector& c_before, const Vector& dh,
                                 const Vector& dc) {
  const int units = c_before.size();
  Vector da(4 * units), dc_before(units);
  for (int j = 0; j < units; ++j) {
    const float i = cell.i[j], f = cell.f[j], g = cell.g[j], o = cell.o[j];
    const float bent = std::tanh(cell.c[j]);
    const float total = dc[j] + dh[j] * o * (1 - bent * bent);
    da[j] = total * g * i * (1 - i);
    da[units + j] = total * c_before[j] * f * (1 - f);
    da[2 * units + j] = total * i * (1 - g * g);
    da[3 * units + j] = dh[j] * bent * o * (1 - o);
    dc_before[j] = total * f;
  }
  return {da, dc_before};
}

Lstm lstm_backward(const Matrix& x, const Lstm& weights, const List<Cell>& cells,
                   const Matrix& dy) {
  const int units = weights.u.rows;
  Lstm d{Matrix(x.columns, 4 * units), Matrix(units, 4 * units), Vector(4 * units)};
  Vector dh(units), dc(units);
  for (int t = x.rows - 1; t >= 0; --t) {
    const Cell before = t > 0 ? cells[t - 1] : Cell(units);
    for (int j = 0; j < units; ++j) dh[j] += dy(t, j);
    const auto [da, dc_before] = lstm_cell_backward(cells[t], before.c, dh, dc);
    dc = dc_before;
    dh = Vector(units);
    for (int k = 0; k < 4 * units; ++k) {
      d.b[k] += da[k];
      for (int i = 0; i < x.columns; ++i) d.w(i, k) += x(t, i) * da[k];
      for (int j = 0; j < units; ++j) {
        d.u(j, k) += before.h[j] * da[k];
        dh[j] += da[k] * weights.u(j, k);
      }
    }
  }
  return d;
}

}  // namespace course
