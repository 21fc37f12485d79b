#include <neuma/base/files.h>
#include <neuma/base/image.h>
#include <neuma/tests/support/support.h>

using namespace neuma;

TEST_CASE("the heat ramp grows lighter all the way") {
  double before = -1;
  for (int step = 0; step <= 50; ++step) {
    const Color color = heat_color(step / 50.0);
    const double luma = 0.2126 * color.red + 0.7152 * color.green + 0.0722 * color.blue;
    CHECK(luma > before);
    before = luma;
  }
}

TEST_CASE("a heat map has time across and the first band at the bottom") {
  const Image image = heat_map(std::vector<float>{0, 1, 2, 3, 4, 8}, 2, {.cell_width = 2});
  REQUIRE(image.width() == 6);
  CHECK(image(1, 1) == heat_color(0));
  CHECK(image(4, 1) == heat_color(0.5));
  CHECK(image(5, 0) == heat_color(1));

  const test::TemporaryFolder folder;
  if (png_available()) {
    write_png(folder / "a.png", image);
    CHECK(read_file(folder / "a.png", 999).starts_with("\x89PNG"));
  } else {
    CHECK(test::fails_with("cannot write PNG", [&] { write_png(folder / "a.png", image); }));
  }
}
