// What stops a table, gathered so that the user hears all of it at once.
#pragma once

#include <neuma/base/error.h>

#include <algorithm>

namespace neuma::table {

class Problems {
 public:
  /// Runs `work`, and keeps the message of an `Error` from it. False if there was one.
  template <class Work>
  bool attempt(const Work& work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      add(error.what());
      return false;
    }
  }

  void add(std::string message) {
    if (std::count(all_.begin(), all_.end(), message) == 0) all_.push_back(std::move(message));
  }

  /// Throws if there are any.
  void raise() const {
    constexpr std::size_t most_shown = 20;
    if (all_.empty()) return;
    if (all_.size() == 1) fail(all_[0]);
    std::string text = cat(all_.size(), " problems:");
    for (std::size_t i = 0; i < std::min(all_.size(), most_shown); ++i)
      text += cat(" (", i + 1, ") ", all_[i], '.');
    fail(text);
  }

 private:
  std::vector<std::string> all_;
};

}  // namespace neuma::table
