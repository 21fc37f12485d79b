// The vectors and matrices of the assignments. They own their numbers, which start as zeros, and
// can be copied and returned like any value.
//
//     Vector b(3);       b[j] = 1;       b.size()
//     Matrix x(2, 3);    x(n, j) = 1;    x.rows, x.columns
//
// A matrix is also the vector of its rows, end to end: x[i] for i below x.size().
#pragma once

#include <concepts>
#include <initializer_list>
#include <vector>

namespace course {

/// Any whole number, with the place in the source where it was used.
struct Index {
  [[gnu::always_inline]] Index(long long number, const char* its_file = __builtin_FILE(),
                               int its_line = __builtin_LINE())
      : value(number), file(its_file), line(its_line) {}

  /// Under `make check`, an index that is not below `size` stops the function with a message.
  [[gnu::always_inline]] int below([[maybe_unused]] int size,
                                   [[maybe_unused]] const char* what) const {
#ifdef COURSE_CHECKS_INDEXES
    if (value < 0 || value >= size) refuse(value, size, what, file, line);
#endif
    return static_cast<int>(value);
  }
  [[noreturn]] static void refuse(long long value, int size, const char* what, const char* file,
                                  int line);

  long long value;
  const char* file;
  int line;
};

template <class Item>
class List {
 public:
  List() = default;
  explicit List(int size, const Item& each = Item()) : items_(size, each) {}
  List(std::initializer_list<Item> items) : items_(items) {}
  List(const Item* first, const Item* last) : items_(first, last) {}

  int size() const { return static_cast<int>(items_.size()); }
  Item& operator[](Index i) { return items_[i.below(size(), "element")]; }
  const Item& operator[](Index i) const { return items_[i.below(size(), "element")]; }
  void push_back(const Item& item) { items_.push_back(item); }

  Item* data() { return items_.data(); }
  const Item* data() const { return items_.data(); }
  Item* begin() { return data(); }
  const Item* begin() const { return data(); }
  Item* end() { return data() + size(); }
  const Item* end() const { return data() + size(); }

 private:
  std::vector<Item> items_;
};

template <class Item>
class Grid : public List<Item> {
 public:
  Grid() = default;
  Grid(int its_rows, int its_columns)
      : List<Item>(its_rows * its_columns), rows(its_rows), columns(its_columns) {}
  template <std::convertible_to<Item> Number>
  Grid(int its_rows, int its_columns, Number each)
      : List<Item>(its_rows * its_columns, each), rows(its_rows), columns(its_columns) {}
  /// Copies rows x columns numbers.
  Grid(int its_rows, int its_columns, const Item* first)
      : List<Item>(first, first + its_rows * its_columns), rows(its_rows), columns(its_columns) {}

  Item& operator()(Index i, Index j) { return this->data()[place(i, j)]; }
  const Item& operator()(Index i, Index j) const { return this->data()[place(i, j)]; }
  /// A copy of one row.
  List<Item> row(Index i) const {
    const Item* const first = this->data() + i.below(rows, "row") * columns;
    return {first, first + columns};
  }

  int rows = 0, columns = 0;

 private:
  [[gnu::always_inline]] int place(Index i, Index j) const {
    return i.below(rows, "row") * columns + j.below(columns, "column");
  }
};

using Vector = List<float>;
using Integers = List<int>;
using Matrix = Grid<float>;
using Bytes = Grid<signed char>;

}  // namespace course
