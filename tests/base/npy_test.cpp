#include <neuma/base/files.h>
#include <neuma/base/npy.h>
#include <neuma/tests/support/support.h>

using namespace neuma;
using namespace std::string_literals;

namespace {

NpyArray read(const char* type, const char* shape, const std::string& items, bool fortran = false) {
  const std::string header =
      cat("{'descr': '", type, "', 'fortran_order': ", fortran ? "True" : "False",
          ", 'shape': ", shape, ", }\n");
  const test::TemporaryFolder folder;
  return read_npy(folder.write(
      "a.npy", cat("\x93NUMPY\2\0"s, static_cast<char>(header.size()), "\0\0\0"s, header, items)));
}

}  // namespace

TEST_CASE("npy types and orders") {
  using Values = std::vector<float>;
  CHECK(read(">i2", "(2,)", "\xFF\xFE\1\0"s).values == Values{-2, 256});
  CHECK(read("|u1", "(1,)", "\xFF").values == Values{255});
  CHECK(read("|b1", "()", "\1").values == Values{1});
  CHECK(read("<f2", "(2,)", "\0\xC1\1\0"s).values == Values{-2.5F, 0x1p-24F});
  CHECK(read(">f8", "(1,)", "\x3F\xF8\0\0\0\0\0\0"s).values == Values{1.5F});
  CHECK(read("|i1", "(2, 3)", "\1\4\2\5\3\6", true).values == Values{1, 2, 3, 4, 5, 6});
  CHECK(read("<U2", "(1,)", "\xE9\0\0\0\0\0\0\0"s).texts == std::vector{"é"s});
}

TEST_CASE("npy errors give the cause") {
  CHECK(test::fails_with("a.npy: cut off", [] { read("<f4", "(100000000000,)", "1234"); }));
  CHECK(test::fails_with("Python objects", [] { read("|O", "(1,)", ""); }));
  CHECK(test::fails_with("'<c8'", [] { read("<c8", "(1,)", ""); }));
  CHECK(test::fails_with("impossibly", [] { read("<f4", "(4294967296, 4294967296)", ""); }));
}

TEST_CASE("streamed rows equal an array written at once") {
  const test::TemporaryFolder folder;
  const std::vector<float> values = test::random_floats(600, 1);
  const std::vector<std::size_t> shape = {100, 2, 3};
  write_npy(folder / "whole.npy", shape, values);
  NpyWriter writer(folder / "rows.npy", {2, 3});
  writer.add(std::span(values).first(6));
  writer.add(std::span(values).subspan(6));
  writer.finish();
  CHECK(read_file(folder / "rows.npy", 9999) == read_file(folder / "whole.npy", 9999));
  CHECK(read_npy(folder / "rows.npy").shape == shape);
  CHECK(read_npy(folder / "rows.npy").values == values);
}
