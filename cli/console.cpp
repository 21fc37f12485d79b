#include <neuma/audio/reader.h>
#include <neuma/base/text.h>
#include <neuma/cli/console.h>

#include <algorithm>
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

void Console::operator()(std::string_view text) {
  erase();
  if (!text.empty()) std::fwrite(text.data(), 1, text.size(), out_);
}

void Console::note(std::string_view text) {
  std::fflush(out_);
  ProgressBar::note(cat("neuma: ", text));
}

void Console::failed(const std::string& path, std::string_view message) {
  any_failed_ = true;
  if (json)
    line(Json::object(
        {{"file", path},
         {"error", message.starts_with(path + ": ") ? message.substr(path.size() + 2) : message}}));
  for (const std::string_view cause : {audio::needs_ffmpeg, audio::needs_stb}) {
    if (!message.ends_with(cause)) continue;
    auto shared = std::find_if(shared_causes_.begin(), shared_causes_.end(),
                               [&](auto& s) { return s.cause == cause; });
    if (shared == shared_causes_.end()) shared = shared_causes_.insert(shared, {cause, path, 0});
    ++shared->count;
    return;
  }
  note(message);
}

int Console::finish() {
  for (const auto& [cause, path, count] : shared_causes_) {
    note(cat(path, count > 1 ? " and " + counted(count - 1, "other file") : "", ": ", cause));
  }
  shared_causes_.clear();
  if (std::fflush(out_) != 0 || std::ferror(out_) != 0) {
    note("standard output: cannot write");
    return 1;
  }
  return any_failed_ ? 1 : 0;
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
