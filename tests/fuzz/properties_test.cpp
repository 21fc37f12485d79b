// The targets of `make fuzz`, on their sound samples and on seeded mutations of them.
#include <neuma/tests/fuzz/targets.h>
#include <neuma/tests/support/support.h>

using namespace neuma;

TEST_CASE("each parser accepts its samples, and keeps its promises on mutations of them") {
  const fuzz::WithoutFfmpeg alone;
  for (const fuzz::Target* target : fuzz::targets) {
    INFO("target: ", std::string(target->name));
    if (target == &fuzz::ogg_target && !fuzz::has_stb) continue;
    const fuzz::Inputs samples = target->samples();
    for (const std::string& sample : samples) CHECK_NOTHROW(target->use(sample));

    constexpr std::size_t trials = 1000;
    std::size_t accepted = 0;
    for (std::size_t trial = 0; trial < trials; ++trial) {
      INFO("trial: ", trial);
      accepted += target->accepts(target->mutated(samples[trial % samples.size()], trial));
    }
    // Mutations that were all refused, or all harmless, would test little.
    CHECK(accepted > trials / 50);
    CHECK(accepted < trials);
  }
}

TEST_CASE("Vorbis headers with impossible sizes are refused, though their checksums are right") {
  if (!fuzz::has_stb) return;
  const fuzz::WithoutFfmpeg alone;
  const std::string sound = fuzz::ogg_target.samples()[2];
  const auto with = [&](std::string_view mark, std::size_t after, std::string_view bytes) {
    const std::string damaged =
        std::string(sound).replace(sound.find(mark) + after, bytes.size(), bytes);
    return [damaged] { fuzz::ogg_target.use(damaged); };
  };
  CHECK(test::fails_with("or of a rare kind", with("\1vorbis", 7, "\1")));  // Its version.
  CHECK(test::fails_with("or of a rare kind", with("BCV", 47, "\x0C")));    // Pairs in sevens.
  CHECK(test::fails_with("a rate of 1 to", with("\1vorbis", 15, "\x80")));
  CHECK(
      test::fails_with("comment header", with("\3vorbis", 7, "\xFF\xFF\xFF\xFF")));  // Its vendor.
  CHECK(test::fails_with("comment header", with("\3vorbis", 15, "\x10")));           // Its count.
  CHECK(test::fails_with("setup header", with("BCV", 3, "\xFF\xFF\xFF\xFF\xFF")));   // 2^40 values.
  CHECK(test::fails_with("setup header", with("BCV", 5, "\3")));     // Three words of one bit.
  CHECK(test::fails_with("setup header", with("BCV", 14, "\x7F")));  // A lattice of 2^32514 points.
  CHECK(test::fails_with("impossible samples", with("BCV", 27, "\x0F")));
}
