// The program that libFuzzer drives. It leaves flags with two dashes to us.
//
//     fuzzer                                     lists the targets
//     fuzzer --target=NAME --prepare=FOLDER      writes FOLDER/words and samples in FOLDER/corpus
//     fuzzer --target=NAME [--cpu-seconds=N] [libFuzzer's flags] CORPUS or FILE
#include <neuma/base/bytes.h>
#include <neuma/base/files.h>
#include <neuma/tests/fuzz/targets.h>

#include <sys/time.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace {

using namespace neuma;

/// Limits count CPU time, so that a busy machine neither cuts a run short nor fakes a hang.
constexpr int most_seconds_an_input = 10;

const fuzz::Target* target = nullptr;
double cpu_seconds = 1e9;
std::size_t inputs = 0, accepted = 0;

std::string flag(std::span<char*> arguments, std::string_view start) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(start)) return std::string(argument.substr(start.size()));
  }
  return "";
}

void prepare(const std::string& folder) {
  for (const std::string& sample : target->samples())
    write_file(cat(folder, "/corpus/", hexadecimal(hash(sample))), sample);
  std::string dictionary;
  for (const std::string& word : split(target->words, '|')) {
    dictionary += '"';
    for (const unsigned char byte : word) dictionary += "\\x" + hexadecimal(byte).substr(14);
    dictionary += "\"\n";
  }
  write_file(folder + "/words", dictionary);
}

[[noreturn]] void finish() {
  std::fflush(stdout);
  std::_Exit(0);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter)
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  const std::span<char*> arguments(*words, *count);
  for (const fuzz::Target* each : fuzz::targets) {
    if (each->name == flag(arguments, "--target=")) target = each;
    if (*count == 1) std::puts(cat(each->name).c_str());
  }
  if (*count == 1) finish();
  if (target == nullptr) {
    std::fputs("expected --target=NAME; without arguments, the names are listed\n", stderr);
    std::_Exit(2);
  }
  if (const std::string folder = flag(arguments, "--prepare="); !folder.empty()) {
    prepare(folder);
    finish();
  }
  cpu_seconds = parse_number(flag(arguments, "--cpu-seconds=")).value_or(cpu_seconds);
  static const fuzz::WithoutFfmpeg alone;
  std::signal(SIGPROF, [](int) { std::abort(); });
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(char* bytes, std::size_t size, std::size_t room);

/// Few of libFuzzer's own mutations leave a text sound enough to get past its parser.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* bytes, std::size_t size, std::size_t room,
                                               unsigned seed) {
  if (seed % 3 == 0 || !target->is_text) return LLVMFuzzerMutate(bytes, size, room);
  return target->mutated({bytes, size}, seed).copy(bytes, room);
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  if (inputs++ % 16 == 0) {
    const itimerval limit = {.it_value = {.tv_sec = most_seconds_an_input}};
    setitimer(ITIMER_PROF, &limit, nullptr);
    if (const double used = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
        used > cpu_seconds) {
      std::printf("no finding in %.0f s of CPU time and %zu inputs, of which %zu were accepted\n",
                  used, inputs - 1, accepted);
      finish();
    }
  }
  accepted += target->accepts({bytes, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
