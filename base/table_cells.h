// The cells of a table, end to end.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace neuma {

/// A cell takes its text and 4/3 bytes more. A decimal such as -12.50 may be packed instead, as the
/// whole number of its digits, which halves it and still gives back the same text.
class TableCells {
 public:
  /// Room for the text of a packed cell.
  using Spelling = std::array<char, 32>;

  void reserve(std::size_t text_bytes);
  void add(std::string_view text, bool may_pack);
  std::size_t size() const { return size_; }
  /// Whether any cell has this mark, which is a point or a comma.
  bool has(char mark) const { return mark == '.' ? has_point_ : has_comma_; }

  /// The text lies in `spelling` if the cell is packed.
  std::string_view text(std::size_t i, Spelling& spelling) const;
  bool is_packed(std::size_t i) const;
  /// `parse_number` of the text.
  std::optional<double> number(std::size_t i) const;

 private:
  /// A cell's code gives its size in `bytes_`, so its place follows from the codes before it.
  struct Block {
    static constexpr std::size_t cells = 12;
    std::uint32_t start;
    std::uint8_t codes[cells];
  };

  std::uint8_t code_of(std::size_t i) const;
  std::string_view bytes_at(std::size_t i) const;

  std::vector<Block> blocks_;
  std::string bytes_;
  std::vector<std::string> long_texts_;
  std::size_t size_ = 0, end_ = 0;  // Of the cells, and of their bytes.
  bool has_point_ = false, has_comma_ = false;
};

}  // namespace neuma
