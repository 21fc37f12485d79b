#include <neuma/base/text.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>

namespace neuma {
namespace {

template <class Number, class... Format>
void append_number(std::string& text, Number number, Format... format) {
  char digits[512];  // The largest double has 309 digits before the point.
  text.append(digits, std::to_chars(digits, digits + sizeof digits, number, format...).ptr);
}

/// Plain digits in the everyday range, where the shortest form of 100000 would be 1e+05.
template <class Real>
void append_real(std::string& text, Real number) {
  const Real size = number < 0 ? -number : number;
  if (size >= Real(1e-4) && size < Real(1e15)) {
    append_number(text, number, std::chars_format::fixed);
  } else {
    append_number(text, number);
  }
}

template <class Number>
std::optional<Number> parse(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

#if !defined(__cpp_lib_to_chars)
/// libc++ has no `from_chars` for reals. `strtod` takes its decimal point from the locale, so it is
/// given none: 12.5e3 becomes 125e2.
template <>
std::optional<double> parse(std::string_view text) {
  const std::size_t e = std::min(text.find_first_of("eE"), text.size());
  const std::optional<std::int64_t> exponent =
      e < text.size() ? parse<std::int32_t>(text.substr(e + 1)) : 0;
  const bool negative = text.starts_with('-');
  const std::size_t start = negative || text.starts_with('+') ? 1 : 0;
  std::string digits(text.substr(start, e - start));
  const std::size_t point = std::min(digits.find('.'), digits.size());
  const auto decimals = static_cast<std::int64_t>(digits.erase(point, 1).size() - point);
  if (!exponent || digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos)
    return std::nullopt;
  const double size = std::strtod(cat(digits, 'e', *exponent - decimals).c_str(), nullptr);
  if (size == 0 && digits.find_first_not_of('0') != std::string::npos) return std::nullopt;
  return negative ? -size : size;
}
#endif

/// The length of the UTF-8 sequence that starts `bytes`, or 0 (Unicode standard, table 3-7).
std::size_t sequence_length(std::string_view bytes) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(bytes[i]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || bytes.size() < length) return 0;
  const unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < low || byte(1) > high) return 0;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

/// The fewest insertions, deletions and changes of a byte that turn a into b.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  for (std::size_t j = 0; j < row.size(); ++j) row[j] = j;
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t changed = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({changed, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

void Piece::append_to(std::string& text) const {
  switch (size_) {
    case character: text += static_cast<char>(value_.whole); break;
    case whole: append_number(text, value_.whole); break;
    case natural: append_number(text, static_cast<std::uint64_t>(value_.whole)); break;
    case single: append_real(text, static_cast<float>(value_.real)); break;
    case real: append_real(text, value_.real); break;
    default: text.append(value_.text, size_);
  }
}

std::string join_pieces(std::initializer_list<Piece> pieces) {
  std::string text;
  for (const Piece& piece : pieces) piece.append_to(text);
  return text;
}

std::string fixed(double number, int decimals) {
  std::string text;
  append_number(text, number, std::chars_format::fixed, decimals);
  const bool negative_zero = text[0] == '-' && text.find_first_not_of("-0.") == std::string::npos;
  return negative_zero ? text.substr(1) : text;
}

std::string counted(std::size_t count, std::string_view noun) {
  return cat(count, ' ', noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::optional<double> parse_number(std::string_view text) {
  constexpr double largest = std::numeric_limits<double>::max();
  const std::optional<double> number = parse<double>(text);
  return number && *number >= -largest && *number <= largest ? number : std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  return parse<std::int64_t>(text);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  const std::size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> words;
  while (true) {
    const std::size_t end = text.find(separator);
    words.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return words;
    text.remove_prefix(end + 1);
  }
}

std::string join(std::span<const std::string> words, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) text += separator;
    text += words[i];
  }
  return text;
}

std::size_t width_of(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string pad_left(std::string_view text, std::size_t width) {
  return std::string(width - std::min(width, width_of(text)), ' ').append(text);
}

std::string pad_right(std::string_view text, std::size_t width) {
  return std::string(text).append(width - std::min(width, width_of(text)), ' ');
}

std::string suggestion(std::string_view typed, std::span<const std::string> words) {
  std::string best;
  std::size_t least = std::min<std::size_t>(3, typed.size());
  for (const std::string& word : words) {
    const bool is_start = typed.size() > 3 && word.starts_with(typed);
    const std::size_t distance = is_start ? 1 : edit_distance(lower(typed), lower(word));
    if (distance < least) best = cat("; did you mean \"", word, "\"?");
    least = std::min(least, distance);
  }
  return best;
}

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    const std::size_t length = sequence_length(bytes);
    text += length > 0 ? bytes.substr(0, length) : "\xEF\xBF\xBD";
    bytes.remove_prefix(length > 0 ? length : 1);
  }
  return text;
}

std::string printable(std::string_view bytes) {
  constexpr std::string_view hex = "0123456789abcdef";
  if (std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string(bytes);
  std::string text;
  for (const char c : valid_utf8(bytes)) {
    const auto byte = static_cast<unsigned char>(c);
    const bool c1_control = byte >= 0x80 && byte < 0xA0 && text.ends_with('\xC2');
    if (c1_control) text.pop_back();
    if (c == '\n' || c == '\t') {
      text += c == '\n' ? "\\n" : "\\t";
    } else if (byte < 0x20 || byte == 0x7F || c1_control) {
      text += cat("\\x", hex[byte / 16], hex[byte % 16]);
    } else {
      text += c;
    }
  }
  return text;
}

[[gnu::cold]] void append_utf8(std::string& text, char32_t code_point) {
  constexpr unsigned leads[] = {0x00, 0xC0, 0xE0, 0xF0};
  const int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
  text += static_cast<char>(leads[more] | code_point >> (6 * more));
  for (int i = more - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | (code_point >> (6 * i) & 0x3F));
  }
}

}  // namespace neuma
