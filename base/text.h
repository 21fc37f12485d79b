// Text and numbers, never through the locale.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace neuma {

/// One argument of `cat`: text, a character or a number.
class Piece {
 public:
  Piece(std::string_view text) : text_(text) {}
  Piece(const std::string& text) : text_(text) {}
  Piece(const char* text) : text_(text) {}
  Piece(char character) : kind_(Kind::character), whole_(static_cast<unsigned char>(character)) {}
  Piece(float number) : kind_(Kind::single), real_(number) {}
  Piece(double number) : kind_(Kind::real), real_(number) {}
  template <std::integral T>
  Piece(T number)
      : kind_(std::signed_integral<T> ? Kind::whole : Kind::natural),
        whole_(static_cast<std::int64_t>(number)) {}

  void append_to(std::string& text) const;

 private:
  enum class Kind { text, character, whole, natural, single, real };
  Kind kind_ = Kind::text;
  std::string_view text_;
  std::int64_t whole_ = 0;
  double real_ = 0;
};

std::string join_pieces(std::initializer_list<Piece> pieces);

/// Joins text and numbers. A real number gets the fewest digits that read back to the same bits.
template <class... Pieces>
std::string cat(const Pieces&... pieces) {
  return join_pieces({Piece(pieces)...});
}

/// `number` with exactly `decimals` digits after the point.
std::string fixed(double number, int decimals);
/// "1 file", "2 files".
std::string counted(std::size_t count, std::string_view noun);

/// The finite number that the whole of `text` spells, if it spells one.
std::optional<double> parse_number(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text);

std::string_view trim(std::string_view text);
/// Lowers A to Z only.
std::string lower(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(std::span<const std::string> words, std::string_view separator);

/// The characters in UTF-8 text, and that text with spaces added to make up `width` of them.
std::size_t width_of(std::string_view text);
std::string pad_left(std::string_view text, std::size_t width);
std::string pad_right(std::string_view text, std::size_t width);
/// "; did you mean \"x\"?" if one of the `words` is a slip of the finger from `typed`, else
/// nothing.
std::string suggestion(std::string_view typed, std::span<const std::string> words);

/// `bytes` with U+FFFD in place of each byte that is not part of a UTF-8 sequence.
std::string valid_utf8(std::string_view bytes);
/// `valid_utf8`, with control characters spelled out (\n, \x1b): safe on a terminal.
std::string printable(std::string_view bytes);
void append_utf8(std::string& text, char32_t code_point);

}  // namespace neuma
