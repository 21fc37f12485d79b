// A code below 60 is the length of a text, and 60 marks a longer one, whose four bytes are its
// place in `long_texts_`. From 64 on it is 64 + 8 decimals + bytes - 1, and those bytes hold
// 4 digits + 2 [the mark is a comma] + [it has a minus].
#include <neuma/base/table_cells.h>
#include <neuma/base/text.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace neuma {
namespace {

constexpr std::uint8_t long_text = 60, first_packed = 64;
constexpr std::size_t most_decimals = 21;
constexpr std::uint64_t minus_bit = 1, comma_bit = 2;

constexpr auto code_sizes = [] {
  std::array<std::uint8_t, 256> sizes{};
  for (std::size_t code = 0; code < sizes.size(); ++code)
    sizes[code] = code >= first_packed ? code % 8 + 1 : code == long_text ? 4 : code;
  return sizes;
}();

constexpr auto powers_of_ten = [] {
  std::array<double, most_decimals + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

struct Decimal {
  std::uint64_t word;
  std::size_t decimals;
};

/// Only what has no other spelling: no plus, no needless zero in front, and digits around a mark.
std::optional<Decimal> as_decimal(std::string_view text) {
  const bool minus = text.starts_with('-');
  text.remove_prefix(minus ? 1 : 0);
  std::uint64_t digits = 0;
  std::size_t at = 0;
  const auto read_digits = [&] {
    for (; at < text.size() && static_cast<unsigned char>(text[at] - '0') < 10 &&
           digits < 100'000'000'000'000'000;
         ++at)
      digits = 10 * digits + (text[at] - '0');
    return at;
  };
  const std::size_t whole = read_digits();
  if (whole == 0 || (whole > 1 && text[0] == '0')) return std::nullopt;
  const char mark = at < text.size() ? text[at++] : '\0';
  const std::size_t decimals = text.size() - at;
  const bool has_fraction = (mark == '.' || mark == ',') && decimals > 0;
  if (whole < text.size() &&
      (!has_fraction || decimals > most_decimals || read_digits() < text.size()))
    return std::nullopt;
  return Decimal{4 * digits + (mark == ',' ? comma_bit : 0) + (minus ? minus_bit : 0), decimals};
}

/// At least eight bytes follow the start of every cell.
std::uint64_t word_in(std::string_view bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data(), sizeof word);
  return word & ~std::uint64_t{0} >> (64 - 8 * bytes.size());
}

}  // namespace

void TableCells::reserve(std::size_t text_bytes) {
  // Pages that are never written cost nothing.
  bytes_.reserve(text_bytes + 4096);
  blocks_.reserve(text_bytes / 2 / Block::cells);
}

void TableCells::add(std::string_view text, bool may_pack) {
  if (size_ % Block::cells == 0) blocks_.push_back({static_cast<std::uint32_t>(end_), {}});
  if (bytes_.size() < end_ + long_text + 8) bytes_.resize(end_ + 4096);
  std::uint8_t& code = blocks_.back().codes[size_++ % Block::cells];
  if (const auto decimal = may_pack ? as_decimal(text) : std::nullopt) {
    code = first_packed + 8 * decimal->decimals + (std::bit_width(decimal->word | 1) - 1) / 8;
    std::memcpy(&bytes_[end_], &decimal->word, sizeof decimal->word);
    ((decimal->word & comma_bit) != 0 ? has_comma_ : has_point_) |= decimal->decimals > 0;
  } else {
    code = std::min<std::size_t>(text.size(), long_text);
    has_point_ = has_point_ || text.find('.') != std::string_view::npos;
    has_comma_ = has_comma_ || text.find(',') != std::string_view::npos;
    const std::uint64_t place = long_texts_.size();
    if (code == long_text) long_texts_.emplace_back(text);
    if (code == long_text) std::memcpy(&bytes_[end_], &place, sizeof place);
    if (code < long_text) text.copy(&bytes_[end_], text.size());
  }
  end_ += code_sizes[code];
}

std::uint8_t TableCells::code_of(std::size_t i) const {
  return blocks_[i / Block::cells].codes[i % Block::cells];
}

std::string_view TableCells::bytes_at(std::size_t i) const {
  const Block& block = blocks_[i / Block::cells];
  std::size_t start = block.start;
  for (std::size_t k = 0; k < i % Block::cells; ++k) start += code_sizes[block.codes[k]];
  return {bytes_.data() + start, code_sizes[code_of(i)]};
}

bool TableCells::is_packed(std::size_t i) const { return code_of(i) >= first_packed; }

std::string_view TableCells::text(std::size_t i, Spelling& spelling) const {
  const std::string_view bytes = bytes_at(i);
  if (!is_packed(i)) return code_of(i) == long_text ? long_texts_[word_in(bytes)] : bytes;
  const std::uint64_t word = word_in(bytes);
  const std::size_t decimals = (code_of(i) - first_packed) / 8;
  std::size_t at = spelling.size();
  for (std::uint64_t digits = word / 4, n = 0; digits > 0 || n <= decimals; digits /= 10, ++n) {
    if (n == decimals && n > 0) spelling[--at] = (word & comma_bit) != 0 ? ',' : '.';
    spelling[--at] = static_cast<char>('0' + digits % 10);
  }
  if ((word & minus_bit) != 0) spelling[--at] = '-';
  return {spelling.data() + at, spelling.size() - at};
}

std::optional<double> TableCells::number(std::size_t i) const {
  Spelling unused;
  if (!is_packed(i)) return parse_number(text(i, unused));
  const std::uint64_t word = word_in(bytes_at(i));
  if ((word & comma_bit) != 0) return std::nullopt;
  const auto digits = static_cast<std::int64_t>(word / 4);
  const double power = powers_of_ten[(code_of(i) - first_packed) / 8];
  const auto rounded = static_cast<double>(digits);
  double value = rounded / power;
  // Where a double cannot hold the digits, the exact remainder corrects the quotient. With at most
  // 21 decimals, none lies near enough to a tie for the correction's own rounding to matter.
  if (const std::int64_t lost = digits - static_cast<std::int64_t>(rounded); lost != 0)
    value += (std::fma(-value, power, rounded) + static_cast<double>(lost)) / power;
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) | word << 63);
}

}  // namespace neuma
