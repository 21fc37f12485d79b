#include <neuma/base/json.h>
#include <neuma/tests/support/support.h>

using namespace neuma;

TEST_CASE("numbers print with the digits that they need") {
  CHECK(cat(0.1F, ' ', 0.1, ' ', 100000.0, ' ', -3, ' ', 1e-8) == "0.1 0.1 100000 -3 1e-08");
  CHECK(cat(UINT64_MAX) == "18446744073709551615");
  CHECK(fixed(2.0 / 3, 3) == "0.667");
  CHECK(fixed(-0.0001, 2) == "0.00");
  CHECK(counted(1, "class") + ", " + counted(2, "class") == "1 class, 2 classes");
}

TEST_CASE("only whole, finite numbers parse") {
  CHECK(parse_number("+1.5e2") == 150);
  CHECK(parse_integer("-12") == -12);
  for (const char* text : {"", "nan", "inf", "1e999", "1,5", "1 ", "+-1"}) {
    CHECK_FALSE(parse_number(text).has_value());
  }
}

TEST_CASE("stray bytes and control characters are made safe") {
  CHECK(valid_utf8("caf\xE9 \xC3\xA9") == "caf\xEF\xBF\xBD \xC3\xA9");
  CHECK(valid_utf8("\xED\xA0\x80").size() == 9);  // A surrogate is three bad bytes.
  CHECK(printable("a\n\x1B[0m\xC2\x9B") == "a\\n\\x1b[0m\\x9b");
}

TEST_CASE("JSON makes a round trip") {
  const Json value =
      Json::parse(R"( {"b": [1, -2.5e3, true, null], "a": "\u00e9\ud83c\udfb5\n\""} )");
  CHECK(value["a"].string() == "\xC3\xA9\xF0\x9F\x8E\xB5\n\"");
  CHECK(value["b"].dump() == "[1,-2500,true,null]");
  CHECK(Json::parse(value.dump()).dump() == value.dump());
  const std::vector<float> floats = test::random_floats(1000, 1);
  CHECK(Json::parse(Json::array(floats).dump()).floats() == floats);
}

TEST_CASE("bad JSON is refused with its place") {
  CHECK(test::fails_with("byte 4: expected a value", [] { Json::parse("[1,]"); }));
  CHECK(test::fails_with("closing quote", [] { Json::parse("\"abc"); }));
  CHECK(test::fails_with("nesting", [] { Json::parse(std::string(100000, '[')); }));
  CHECK(test::fails_with("surrogates", [] { Json::parse(R"("\ud83c \udfb5")"); }));
  CHECK(test::fails_with("whole number", [] { Json(1.5).count(); }));
  CHECK(test::fails_with("\"x\" is missing", [] { Json::object()["x"]; }));
}
