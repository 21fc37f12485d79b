#include <neuma/audio/reader.h>
#include <neuma/base/text.h>
#include <neuma/cli/console.h>

#include <csignal>

namespace neuma::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

void on_interrupt(int number) {
  interrupted = 1;
  std::signal(number, SIG_DFL);  // A second one does not wait.
}

/// A signal that the caller's shell ignores stays ignored.
void handle_interrupts(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) {
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

}  // namespace

Console::Console(std::FILE* out, std::FILE* err)
    : ProgressBar(audio::missing_decoders, err), out_(out) {}

void Console::operator()(std::string_view text) {
  erase();
  if (!text.empty()) std::fwrite(text.data(), 1, text.size(), out_);
}

void Console::note(std::string_view text) {
  std::fflush(out_);
  ProgressBar::note(cat("neuma: ", text));
}

void Console::failed(const std::string& path, std::string_view message) {
  if (json)
    line(Json::object(
        {{"file", path},
         {"error", message.starts_with(path + ": ") ? message.substr(path.size() + 2) : message}}));
  ProgressBar::failed(path, message);
}

int Console::finish() {
  const int status = ProgressBar::finish();
  if (std::fflush(out_) != 0 || std::ferror(out_) != 0) {
    note("standard output: cannot write");
    return 1;
  }
  return status;
}

void Console::fit_began() {
  if (checkpoint != nullptr) handle_interrupts(on_interrupt);
}

void Console::fit_ended(const train::History* history) {
  ProgressBar::fit_ended(history);
  if (checkpoint != nullptr) handle_interrupts(SIG_DFL);
  if (history != nullptr) histories.push_back(*history);
}

bool Console::should_stop() { return interrupted != 0; }

}  // namespace neuma::cli
