#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/tests/fuzz/targets.h>

#include <unistd.h>

#include <cstdlib>

namespace neuma::fuzz {

bool Target::accepts(std::string_view bytes) const {
  return succeeds([&] { use(bytes); });
}

std::string Target::mutated(std::string bytes, std::uint64_t seed) const {
  if (bytes.empty()) return bytes;
  constexpr const char* digits = "0123456789";
  constexpr const char* numbers[] = {"0",  "1",    "2",        "3",          "4",  "6",   "17",
                                     "49", "4097", "16777216", "4294967296", "-1", "0.5", "1e39"};
  Random random(seed);
  const std::vector<std::string> choices = split(words, '|');
  const std::string& word = choices[random.below(choices.size())];
  const std::size_t at = random.below(bytes.size());
  const std::size_t other = random.below(bytes.size());
  const auto next = [&](const char* marks, std::size_t from) {
    return std::min(bytes.find_first_of(marks, from), bytes.size());
  };
  const auto item_at = [&](std::size_t comma) {
    return bytes.substr(comma, next(",", comma + 1) - comma);
  };
  const std::size_t comma = next(",", at), number = next(digits, at);
  switch (random.below(12)) {
    case 0: return bytes.replace(at, 1, 1, static_cast<char>(bytes[at] ^ 1 << other % 8));
    case 1: return bytes.replace(at, 1, 1, "\0\x7F\x80\xFF"[other % 4]);
    case 2: return bytes.erase(at, 1 + other % 8);
    case 3: return bytes.erase(at);
    case 4: return bytes.replace(at, word.size(), word);
    case 5: return bytes.insert(at, word);
    case 6:
    case 7: return bytes.insert(comma, word);
    case 8: return bytes.insert(comma, item_at(next(",", other)));
    case 9: return bytes.erase(comma, item_at(comma).size());
    default:
      return bytes.replace(number, bytes.find_first_not_of(digits, number) - number,
                           numbers[random.below(std::size(numbers))]);
  }
}

void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error(cat("it is not true that ", property));
}

bool succeeds(FunctionRef<void()> work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  }
}

WithoutFfmpeg::WithoutFfmpeg() {
  if (const char* folders = std::getenv("PATH")) path = folders;
  setenv("PATH", "/nowhere", 1);
}

WithoutFfmpeg::~WithoutFfmpeg() { setenv("PATH", path.c_str(), 1); }

ScratchFile::ScratchFile(std::string_view bytes) {
  const char* folder = std::getenv("TMPDIR");
  path = join_path(folder != nullptr ? folder : "/tmp", "neuma-fuzz-XXXXXX");
  const int file = mkstemp(path.data());
  const bool written = file >= 0 && write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  require(written && close(file) == 0, "a scratch file can be written");
}

ScratchFile::~ScratchFile() { std::remove(path.c_str()); }

std::string ScratchFile::bytes() const { return read_file(path, 1 << 24); }

}  // namespace neuma::fuzz
