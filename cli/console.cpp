#include <neuma/audio/reader.h>
#include <neuma/base/files.h>
#include <neuma/base/text.h>
#include <neuma/cli/console.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <stdexcept>

namespace neuma::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

void on_interrupt(int number) {
  interrupted = 1;
  std::signal(number, SIG_DFL);  // A second one does not wait.
}

/// A signal that the caller's shell ignores stays ignored.
void handle_interrupts(void (*handler)(int)) {
  const auto handle = [&](int number) {
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  };
  handle(SIGINT);
  handle(SIGTERM);
#if defined(SIGHUP)  // The terminal was closed.
  handle(SIGHUP);
#endif
}

}  // namespace

Console::Console(std::FILE* out, std::FILE* err)
    : ProgressBar(audio::missing_decoders, err), out_(out) {}

void Console::outlast_reader() {
  outlasts_reader_ = true;
#if defined(SIGPIPE)
  std::signal(SIGPIPE, [](int /*number*/) {});  // SIG_IGN would be handed down to ffmpeg.
#endif
}

void Console::check_output() {
  if (output_error_ == 0 && std::ferror(out_) != 0) output_error_ = errno != 0 ? errno : EIO;
}

void Console::operator()(std::string_view text) {
  erase();
  if (!text.empty() && output_error_ == 0) std::fwrite(text.data(), 1, text.size(), out_);
  check_output();
  if (output_error_ != 0 && !outlasts_reader_) finish();
}

void Console::note(std::string_view text) {
  std::fflush(out_);
  check_output();
  if (text == last_note_) return;
  last_note_ = text;
  std::string hint;
  const bool is_missing = lower(text).find("no such file") != std::string::npos;
  for (std::size_t n = 0; is_missing && suggestions_left_ > 0 && n < typed_paths.size(); ++n) {
    if (!text.starts_with(typed_paths[n] + ": ")) continue;
    hint = path_suggestion(typed_paths[n]);
    --suggestions_left_;
  }
  ProgressBar::note(cat("neuma: ", text, hint));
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
  std::fflush(out_);
  check_output();
  // Not an `Error`, which would be taken for the failure of one input.
  if (output_error_ != 0 && !(outlasts_reader_ && output_error_ == EPIPE))
    throw std::runtime_error(
        cat("standard output: cannot write (", std::strerror(output_error_), ')'));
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
