#pragma once

#include <neuma/base/text.h>

#include <stdexcept>

namespace neuma {

/// What the library throws: one line that names the file or layer, the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn, gnu::cold]] void throw_error(std::initializer_list<Piece> message);

/// Throws an `Error` whose message is `cat(pieces...)`.
template <class... Pieces>
[[noreturn]] void fail(const Pieces&... pieces) {
  throw_error({Piece(pieces)...});
}

#if defined(__cpp_exceptions)  // Firmware compiles the layers without them.
/// Returns `work()`. An `Error` from it gets "`place`: " in front.
template <class Work>
auto at_place(std::string_view place, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(place, ": ", error.what());
  }
}
#endif

}  // namespace neuma
