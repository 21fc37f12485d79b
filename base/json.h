#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace neuma {

/// A JSON value. Objects keep their keys in the order given. Asking for the wrong type or for a
/// missing key throws an `Error` that says so.
///
///     Json row = Json::object({{"file", path}, {"scores", Json::array(scores)}});
///     row.set("label", "house");
class Json {
 public:
  enum class Type { null, boolean, number, string, array, object };
  struct Member;

  Json();
  Json(bool value);
  Json(double value);
  Json(float value);  // Prints with a float's digits: 0.1, not 0.10000000149.
  template <std::integral T>
  Json(T value) : Json(static_cast<double>(value)) {}
  Json(std::string value);
  Json(std::string_view value);
  Json(const char* value);
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  static Json object(std::initializer_list<Member> members);
  static Json object();
  static Json array();
  template <class Items>
  static Json array(const Items& items) {
    Json result = array();
    for (const auto& item : items) result.push(item);
    return result;
  }

  static Json parse(std::string_view text);
  /// One line. NaN and infinities print as null, and bytes that are not UTF-8 as U+FFFD.
  std::string dump() const;

  Type type() const { return type_; }
  bool is_null() const { return type_ == Type::null; }
  bool boolean() const;
  double number() const;
  /// A whole number from 0 to `most`.
  std::size_t count(std::size_t most = SIZE_MAX) const;
  const std::string& string() const;
  std::span<const Json> items() const;
  std::span<const Member> members() const;
  std::vector<std::string> strings() const;
  std::vector<float> floats() const;

  const Json& operator[](std::string_view key) const;
  /// Null if there is no such key.
  const Json* find(std::string_view key) const;
  /// Adds or replaces a key. A null value becomes an object.
  void set(std::string_view key, Json value);
  /// Appends an item. A null value becomes an array.
  void push(Json item);

  bool operator==(const Json& other) const { return dump() == other.dump(); }

 private:
  friend class JsonParser;
  void expect(Type type) const;
  void dump_to(std::string& text) const;

  Type type_ = Type::null;
  double number_ = 0;
  std::string string_;
  std::vector<Json> items_;
  std::vector<Member> members_;
};

struct Json::Member {
  std::string key;
  Json value;
};

}  // namespace neuma
