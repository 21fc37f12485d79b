#include <neuma/base/system.h>
#include <neuma/base/threads.h>
#include <neuma/cli/run.h>
#include <neuma/tests/support/command.h>

namespace neuma::test {
namespace {

std::string contents(std::FILE* stream) {
  std::string text(static_cast<std::size_t>(std::ftell(stream)), '\0');
  std::rewind(stream);
  text.resize(std::fread(text.data(), 1, text.size(), stream));
  return text;
}

}  // namespace

std::vector<Json> CommandResult::lines() const {
  std::vector<Json> objects;
  for (const std::string& line : split(out, '\n')) {
    if (!line.empty()) objects.push_back(Json::parse(line));
  }
  return objects;
}

CommandResult run_command(const std::vector<std::string>& words) {
  const OwnedFile out(std::tmpfile(), std::fclose);
  const OwnedFile err(std::tmpfile(), std::fclose);
  const int status = cli::run(words, out.get(), err.get());
  set_thread_count(0);
  return {status, contents(out.get()), contents(err.get())};
}

}  // namespace neuma::test
