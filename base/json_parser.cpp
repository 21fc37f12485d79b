// Reads JSON (RFC 8259) by recursive descent.
#include <neuma/base/error.h>
#include <neuma/base/json.h>

#include <charconv>

namespace neuma {

class JsonParser {
 public:
  explicit JsonParser(std::string_view text) : text_(text) {}

  Json document() {
    Json result = value(0);
    skip_spaces();
    if (at_ < text_.size()) expected("the end");
    return result;
  }

 private:
  static constexpr int deepest = 64;

  [[noreturn]] void expected(std::string_view what) const {
    fail("JSON, byte ", at_ + 1, ": expected ", what);
  }

  void skip_spaces() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  bool take(std::string_view word) {
    skip_spaces();
    const bool found = text_.substr(at_).starts_with(word);
    if (found) at_ += word.size();
    return found;
  }

  Json value(int depth) {
    if (depth > deepest) expected(cat("at most ", deepest, " levels of nesting"));
    if (take("\"")) return string();
    if (take("[")) return array(depth);
    if (take("{")) return object(depth);
    if (take("true")) return true;
    if (take("false")) return false;
    if (take("null")) return {};
    const std::size_t end = std::min(text_.find_first_not_of("+-.0123456789eE", at_), text_.size());
    const std::optional<double> number = parse_number(text_.substr(at_, end - at_));
    if (!number) expected("a value");
    at_ = end;
    return *number;
  }

  Json array(int depth) {
    Json result = Json::array();
    if (take("]")) return result;
    do {
      result.push(value(depth + 1));
    } while (take(","));
    if (!take("]")) expected("',' or ']'");
    return result;
  }

  Json object(int depth) {
    Json result = Json::object();
    if (take("}")) return result;
    do {
      if (!take("\"")) expected("a key in quotes");
      std::string key = string();
      if (!take(":")) expected("':'");
      result.members_.push_back({std::move(key), value(depth + 1)});
    } while (take(","));
    if (!take("}")) expected("',' or '}'");
    return result;
  }

  char next_in_string() {
    if (at_ == text_.size()) expected("a closing quote");
    return text_[at_++];
  }

  std::string string() {
    constexpr std::string_view escapes = "\"\\/bfnrt";
    constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
    std::string result;
    for (char c = next_in_string(); c != '"'; c = next_in_string()) {
      if (c != '\\') {
        result += c;
      } else if (const char escape = next_in_string(); escape == 'u') {
        append_utf8(result, code_point());
      } else {
        if (escapes.find(escape) == std::string_view::npos) expected("an escape such as \\n");
        result += meanings[escapes.find(escape)];
      }
    }
    return result;
  }

  /// Above U+FFFF, a character is written as a pair of UTF-16 surrogates.
  char32_t code_point() {
    const unsigned first = code_unit();
    if (first < 0xD800 || first > 0xDFFF) return first;
    const bool paired = first < 0xDC00 && text_.substr(at_).starts_with("\\u") && take("\\u");
    const unsigned second = paired ? code_unit() : 0;
    if (second < 0xDC00 || second > 0xDFFF) expected("a pair of surrogates");
    return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
  }

  unsigned code_unit() {
    const std::string_view digits = text_.substr(at_, 4);
    unsigned unit = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16).ptr;
    if (end - digits.data() != 4) expected("four hexadecimal digits");
    at_ += 4;
    return unit;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

Json Json::parse(std::string_view text) { return JsonParser(text).document(); }

}  // namespace neuma
