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
  Piece(std::string_view text) : value_{.text = text.data()}, size_(text.size()) {}
  Piece(const std::string& text) : Piece(std::string_view(text)) {}
  Piece(const char* text) : Piece(std::string_view(text)) {}
  Piece(char letter) : value_{.whole = letter}, size_(character) {}
  Piece(float number) : value_{.real = number}, size_(single) {}
  Piece(double number) : value_{.real = number}, size_(real) {}
  template <std::integral T>
  Piece(T number)
      : value_{.whole = static_cast<std::int64_t>(number)},
        size_(std::signed_integral<T> ? whole : natural) {}

  void append_to(std::string& text) const;

 private:
  // Every message in a program builds several of these, so they are kept to two words: sizes that
  // no text can have stand for the other kinds.
  enum Kind : std::size_t { character = SIZE_MAX - 4, whole, natural, single, real };
  union {
    const char* text;
    std::int64_t whole;
    double real;
  } value_;
  std::size_t size_;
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
/// Without the byte order mark with which some editors start UTF-8.
std::string_view without_bom(std::string_view text);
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
