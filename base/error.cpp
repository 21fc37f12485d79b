#include <neuma/base/error.h>

namespace neuma {

void throw_error(std::initializer_list<Piece> message) { throw Error(join_pieces(message)); }

}  // namespace neuma
