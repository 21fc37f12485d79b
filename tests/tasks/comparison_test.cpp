#include <neuma/base/files.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/corpus/comparison.h>
#include <neuma/tests/support/command.h>

using namespace neuma;

namespace {

/// So many quarter notes on C4, and eighths on D4.
std::string piece(int quarters, int eighths) {
  midi::Score score;
  for (int n = 0; n < quarters + eighths; ++n) {
    const midi::Ticks start(480 * n);
    score.notes.push_back({start, start + midi::Ticks(n < quarters ? 470 : 240),
                           static_cast<std::uint8_t>(n < quarters ? 60 : 62)});
  }
  return midi::encode(score);
}

}  // namespace

TEST_CASE("chi-squared tails are those of the tables") {
  CHECK(corpus::chi_squared_tail(3.841459, 1) == doctest::Approx(0.05));
  CHECK(corpus::chi_squared_tail(15.08627, 5) == doctest::Approx(0.01));
  CHECK(corpus::chi_squared_tail(124.3421, 100) == doctest::Approx(0.05));
  CHECK(corpus::chi_squared_tail(1999.333, 2000) == doctest::Approx(0.5));
}

TEST_CASE("analyze --against tests the shares of pitches, durations and pairs") {
  const test::TemporaryFolder folder;
  const std::string a = folder.write("a.mid", piece(30, 10));
  const std::string b = folder.write("b.mid", piece(20, 40));
  const Json result =
      test::run_command({"analyze", a, "--against", b, "--json", "--report", folder / "page.html"})
          .lines()[0];
  // (3/4 - 1/3) / sqrt(1/4 (1/40 + 1/60))
  CHECK(result["pitch"]["z"]["C4"].number() == doctest::Approx(4.082483));
  CHECK(result["duration"]["z"]["1/2"].number() == doctest::Approx(-4.082483));
  CHECK(result["pair"]["z"]["C4 1"].number() == doctest::Approx(4.082483));
  CHECK(result["pair"]["chi_squared"].number() == doctest::Approx(50 / 3.0));
  CHECK(read_file(folder / "page.html", 1 << 20).find("<svg") != std::string::npos);

  CHECK(test::run_command({"analyze", a, "--against", a, "--json"}).lines()[0]["pair"]["p"] == 1);
  const std::string empty = folder.write("empty.mid", piece(0, 0));
  CHECK(test::run_command({"analyze", a, "--against", empty}).says("no pitched notes"));
}
