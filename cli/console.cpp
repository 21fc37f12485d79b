#include <neuma/api/messages.h>
#include <neuma/audio/reader.h>
#include <neuma/base/text.h>
#include <neuma/cli/console.h>
#include <neuma/cli/words.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <stdexcept>
#include <utility>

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

bool may_be_control(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return (byte < 0x20 && c != '\n' && c != '\t') || byte >= 0x7F;
}

/// JSON text has escapes for all controls but DEL and the C1 set. They get theirs here.
std::string without_controls(std::string_view text, bool json) {
  std::string safe;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end =
        std::find_if_not(text.begin() + at, text.end(), may_be_control) - text.begin();
    std::string run = printable(text.substr(at, end - at));
    for (std::size_t x = 0; json && (x = run.find("\\x", x)) != std::string::npos;)
      run.replace(x, 2, "\\u00");
    at = std::find_if(text.begin() + end, text.end(), may_be_control) - text.begin();
    safe.append(run).append(text.substr(end, at - end));
  }
  return safe;
}

std::string with_flags(std::string_view message) {
  const auto spell = [](std::string_view name, std::string_view value) {
    return cat(name == "output" ? "-o" : cat("--", name), value.empty() ? "" : " ", value);
  };
  return api::with_settings_spelled(message, spell, common_flags);
}

}  // namespace

Console::Console(std::FILE* out, std::FILE* err) : out_(out), bar_(*this, err) { is_kept = false; }

Console::Bar::Bar(Console& owner, std::FILE* err)
    : ProgressBar(audio::missing_decoders, err), console(owner) {}

void Console::outlast_reader() {
  outlasts_reader_ = true;
#if defined(SIGPIPE)
  std::signal(SIGPIPE, [](int /*number*/) {});  // SIG_IGN would be handed down to ffmpeg.
#endif
}

void Console::check_output() {
  if (output_error_ == 0 && std::ferror(out_) != 0) output_error_ = errno != 0 ? errno : EIO;
}

void Console::add_text(std::string_view lines) {
  bar_.erase();
  const std::string safe = without_controls(lines, as_json);
  if (output_error_ == 0) std::fwrite(safe.data(), 1, safe.size(), out_);
  check_output();
  if (output_error_ != 0 && !outlasts_reader_) finish();
}

void Console::operator()(std::string_view row) {
  if (row.find('"') == std::string_view::npos) return add_text(row);
  std::string cells;
  bool cell_starts = true, is_quoted = false, within_quotes = false;
  for (const char c : row) {
    if (cell_starts) is_quoted = c == '"';
    if (is_quoted && c == '"') within_quotes = !within_quotes;
    cell_starts = c == '\t' && !within_quotes;
    within_quotes && (c == '\t' || c == '\n') ? cells += printable({&c, 1}) : cells += c;
  }
  add_text(cells);
}

void Console::add(const Json& record) {
  std::string line = record.dump() + '\n';
  if (printed_of_record_ > 0) line.replace(0, std::exchange(printed_of_record_, 0), "]");
  add_text(line);
}

void Console::add_values(const Json& start, std::span<const float> rows, std::size_t columns) {
  if (printed_of_record_ == 0) {
    const std::string keys = start.dump();
    printed_of_record_ = keys.size() - 1;
    has_values_ = false;
    add_text(keys.substr(0, printed_of_record_) + ",\"values\":[");
  }
  for (; !rows.empty(); rows = rows.subspan(columns), has_values_ = true)
    add_text((has_values_ ? "," : "") + Json::array(rows.first(columns)).dump());
}

void Console::Bar::note(std::string_view message) {
  std::fflush(console.out_);
  console.check_output();
  if (message == last_note) return;
  last_note = message;
  ProgressBar::note(cat("neuma: ", with_flags(message)));
}

void Console::failed(const std::string& path, std::string_view message) {
  if (as_json) Result::failed(path, with_flags(message));
  bar_.failed(path, message);
}

int Console::finish() {
  const int status = bar_.finish();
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
  Result::fit_ended(history);
  bar_.erase();
  if (checkpoint != nullptr) handle_interrupts(SIG_DFL);
}

bool Console::should_stop() { return interrupted != 0; }

}  // namespace neuma::cli
