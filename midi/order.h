// The one sort that events need: by a whole number, stable, in linear time.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace neuma::midi {

/// The positions of `keys`, from the smallest key to the largest. Equal keys keep their order.
std::vector<std::uint32_t> rising_order(std::span<const std::int64_t> keys);

/// Sorts by `key(item)`, a whole number. Items with equal keys keep their order.
template <class Item, class Key>
void sort_by(std::vector<Item>& items, const Key& key) {
  std::size_t rising = 1;
  while (rising < items.size() && key(items[rising - 1]) <= key(items[rising])) ++rising;
  if (rising >= items.size()) return;

  std::vector<std::int64_t> keys(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) keys[i] = key(items[i]);
  std::vector<Item> sorted;
  sorted.reserve(items.size());
  for (const std::uint32_t i : rising_order(keys)) sorted.push_back(static_cast<Item&&>(items[i]));
  items.swap(sorted);
}

/// Sorts events by their `time`.
template <class Event>
void sort_by_time(std::vector<Event>& events) {
  sort_by(events, [](const Event& event) { return event.time.count; });
}

}  // namespace neuma::midi
