#include <neuma/base/bytes.h>
#include <neuma/base/markup.h>
#include <neuma/base/text.h>

#include <algorithm>

namespace neuma {

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    switch (c) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += c;
    }
    // XML forbids U+FFFE and U+FFFF, which become U+FFFD.
    if (escaped.ends_with("\xEF\xBF\xBE") || escaped.ends_with("\xEF\xBF\xBF"))
      escaped.back() = '\xBD';
  }
  return escaped;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const int count = std::min<std::size_t>(bytes.size() - at, 3);
    const std::uint64_t bits = read_unsigned(&bytes[at], count, Endian::big) << 8 * (3 - count);
    for (int i = 0; i < 4; ++i) text += i <= count ? digits[bits >> 6 * (3 - i) & 63] : '=';
  }
  return text;
}

}  // namespace neuma
