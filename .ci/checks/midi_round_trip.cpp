// Reads each file named on standard input, writes it, and reads that again. Every nth result is
// saved for another reader to try.
//
//     midi_round_trip FOLDER N <paths
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/midi/file.h>

#include <cstdio>

using namespace neuma;

int main(int /*count*/, char** arguments) {
  const std::int64_t every = parse_integer(arguments[2]).value_or(1);
  int number = 0, failures = 0;
  for (const std::string& path : split(trim(read_file("/dev/stdin", 1 << 26)), '\n')) {
    const midi::Score score = midi::read(path);
    const std::string bytes = midi::encode(score);
    const midi::Score copy = midi::parse(bytes, {.strict = true});
    if (copy.notes != score.notes || copy.tempos != score.tempos) {
      std::printf("%s: changed by writing\n", path.c_str());
      ++failures;
    }
    if (number % every == 0) write_file(cat(arguments[1], '/', number, ".mid"), bytes);
    ++number;
  }
  return failures > 0 ? 1 : 0;
}
