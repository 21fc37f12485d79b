#include <neuma/base/error.h>
#include <neuma/base/json.h>

#include <cmath>

namespace neuma {
namespace {

void dump_string(std::string& text, std::string_view value) {
  constexpr std::string_view hex = "0123456789abcdef";
  text += '"';
  for (const char c : valid_utf8(value)) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') text += '\\';
    if (byte >= 0x20) {
      text += c;
    } else {
      text += cat("\\u00", hex[byte / 16], hex[byte % 16]);
    }
  }
  text += '"';
}

/// The double nearest to a float's shortest decimal form, if it converts back to that float.
double widen(float value) {
  const double decimal = parse_number(cat(value)).value_or(value);
  return static_cast<float>(decimal) == value ? decimal : value;
}

}  // namespace

Json::Json() = default;
Json::Json(bool value) : type_(Type::boolean), number_(value ? 1 : 0) {}
Json::Json(double value) : type_(Type::number), number_(value) {}
Json::Json(float value) : Json(widen(value)) {}
Json::Json(std::string value) : type_(Type::string), string_(std::move(value)) {}
Json::Json(std::string_view value) : Json(std::string(value)) {}
Json::Json(const char* value) : Json(std::string(value)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::object(std::initializer_list<Member> members) {
  Json result = object();
  result.members_ = members;
  return result;
}

Json Json::object() {
  Json result;
  result.type_ = Type::object;
  return result;
}

Json Json::array() {
  Json result;
  result.type_ = Type::array;
  return result;
}

void Json::expect(Type type) const {
  constexpr const char* names[] = {"null", "true or false", "a number",
                                   "text", "a list",        "an object"};
  if (type_ != type) {
    fail("expected ", names[static_cast<int>(type)], ", found ", dump().substr(0, 40));
  }
}

bool Json::boolean() const {
  expect(Type::boolean);
  return number_ != 0;
}

double Json::number() const {
  expect(Type::number);
  return number_;
}

std::size_t Json::count(std::size_t most) const {
  const double limit = std::fmin(static_cast<double>(most), 0x1p53);
  if (!(number() >= 0 && number_ <= limit) || number_ != std::floor(number_)) {
    fail("expected a whole number from 0 to ", limit, ", found ", number_);
  }
  return static_cast<std::size_t>(number_);
}

const std::string& Json::string() const {
  expect(Type::string);
  return string_;
}

std::span<const Json> Json::items() const {
  expect(Type::array);
  return items_;
}

std::span<const Json::Member> Json::members() const {
  expect(Type::object);
  return members_;
}

std::vector<std::string> Json::strings() const {
  std::vector<std::string> result;
  for (const Json& item : items()) result.push_back(item.string());
  return result;
}

std::vector<float> Json::floats() const {
  std::vector<float> result;
  for (const Json& item : items()) result.push_back(static_cast<float>(item.number()));
  return result;
}

const Json* Json::find(std::string_view key) const {
  for (const Member& member : members_) {
    if (member.key == key) return &member.value;
  }
  return nullptr;
}

const Json& Json::operator[](std::string_view key) const {
  const Json* value = find(key);
  if (value == nullptr) fail("\"", key, "\" is missing");
  return *value;
}

void Json::set(std::string_view key, Json value) {
  if (is_null()) type_ = Type::object;
  expect(Type::object);
  for (Member& member : members_) {
    if (member.key == key) {
      member.value = std::move(value);
      return;
    }
  }
  members_.push_back({std::string(key), std::move(value)});
}

void Json::push(Json item) {
  if (is_null()) type_ = Type::array;
  expect(Type::array);
  items_.push_back(std::move(item));
}

std::string Json::dump() const {
  std::string text;
  dump_to(text);
  return text;
}

void Json::dump_to(std::string& text) const {
  switch (type_) {
    case Type::null: text += "null"; break;
    case Type::boolean: text += number_ != 0 ? "true" : "false"; break;
    case Type::number: text += std::isfinite(number_) ? cat(number_) : "null"; break;
    case Type::string: dump_string(text, string_); break;
    case Type::array:
      text += '[';
      for (const Json& item : items_) {
        if (&item != items_.data()) text += ',';
        item.dump_to(text);
      }
      text += ']';
      break;
    case Type::object:
      text += '{';
      for (const Member& member : members_) {
        if (&member != members_.data()) text += ',';
        dump_string(text, member.key);
        text += ':';
        member.value.dump_to(text);
      }
      text += '}';
      break;
  }
}

}  // namespace neuma
