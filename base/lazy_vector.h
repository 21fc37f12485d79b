#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace neuma {

/// A vector that either holds its items or makes each one when it is asked for. The rows of a long
/// table then cost no memory, and four bytes each in a selection. Items come by value either way,
/// so keep no view into one.
template <class Item>
class LazyVector {
 public:
  LazyVector() = default;
  LazyVector(std::vector<Item> items) : held_(std::move(items)) {}
  LazyVector(std::initializer_list<Item> items) : held_(items) {}
  /// Item i is `make(i)`. Copies share `make`, and many threads may call it at once.
  template <class Make>
  LazyVector(std::size_t count, Make make)
      : maker_(std::make_shared<const Make>(std::move(make))),
        call_([](const void* maker, std::size_t i) -> Item {
          return (*static_cast<const Make*>(maker))(i);
        }),
        count_(count) {}

  std::size_t size() const { return maker_ ? count_ : held_.size(); }
  bool empty() const { return size() == 0; }
  // NOLINTBEGIN(readability-const-return-type): a change to the copy must not compile.
  const Item operator[](std::size_t i) const {
    return maker_ ? call_(maker_.get(), number_of(i)) : held_[i];
  }
  const Item at(std::size_t i) const { return i < size() ? (*this)[i] : held_.at(i); }
  const Item front() const { return (*this)[0]; }
  const Item back() const { return (*this)[size() - 1]; }

  struct Iterator {
    // NOLINTBEGIN(readability-identifier-naming)
    using iterator_category = std::forward_iterator_tag;
    using value_type = Item;
    using reference = const Item;
    using pointer = void;
    using difference_type = std::ptrdiff_t;
    // NOLINTEND(readability-identifier-naming)

    const Item operator*() const { return (*items)[i]; }
    Iterator& operator++() { return *this = {items, i + 1}; }
    Iterator operator++(int) { return {items, i++}; }
    bool operator==(const Iterator&) const = default;

    const LazyVector* items = nullptr;
    std::size_t i = 0;
  };
  // NOLINTEND(readability-const-return-type)
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }

  /// These items, in this order.
  LazyVector select(std::span<const std::size_t> chosen) const {
    LazyVector result = maker_ ? *this : LazyVector();
    auto numbers = std::make_shared<std::vector<std::uint32_t>>();
    maker_ ? numbers->reserve(chosen.size()) : result.held_.reserve(chosen.size());
    for (const std::size_t i : chosen) {
      maker_&& i < count_ ? numbers->push_back(number_of(i)) : result.held_.push_back(at(i));
    }
    if (maker_) result.numbers_ = std::move(numbers);
    result.count_ = chosen.size();
    return result;
  }

  /// Each item as `change(item, i)` leaves it, whenever it is asked for.
  template <class Change>
  LazyVector changed(Change change) const {
    return {size(), [items = *this, own = std::move(change)](std::size_t i) {
              Item item = items[i];
              own(item, i);
              return item;
            }};
  }

  /// The items, to be changed. From now on they are all held.
  std::vector<Item>& edit() {
    if (maker_) *this = std::vector<Item>(begin(), end());
    return held_;
  }
  operator std::vector<Item>() const { return {begin(), end()}; }
  void push_back(Item item) { edit().push_back(std::move(item)); }
  void reserve(std::size_t count) { edit().reserve(count); }

 private:
  std::size_t number_of(std::size_t i) const { return numbers_ ? (*numbers_)[i] : i; }

  std::vector<Item> held_;
  std::shared_ptr<const void> maker_;
  Item (*call_)(const void*, std::size_t) = nullptr;
  std::size_t count_ = 0;
  std::shared_ptr<const std::vector<std::uint32_t>> numbers_;  // Of a selection.
};

}  // namespace neuma
