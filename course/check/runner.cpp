// Checks an assignment function by function, each in a process of its own, so that a crash or an
// endless loop becomes a message like any other.
//
//     checker LESSON
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <stdexcept>

namespace course::check {
namespace {

enum class Verdict { stopped, right, wrong, not_written };

/// What a child leaves for its parent, in memory that they share.
struct Report {
  Verdict verdict = Verdict::stopped;
  char inputs[200] = "";
  char lines[1000] = "";  // Or the name of the function that is not written.
};

struct Entry {
  int lesson;
  Exercise exercise;
  std::optional<Report> report;
  std::string printed;
};

std::vector<Entry>& entries() {
  static std::vector<Entry> all;
  return all;
}

Report* child_report = nullptr;

void append(Report& report, const std::string& line) {
  const std::size_t used = std::strlen(report.lines);
  std::snprintf(report.lines + used, sizeof report.lines - used, "%s\n", line.c_str());
}

void describe_fault(Report& report, const std::string& finding, const std::string& hint) {
  report.verdict = Verdict::wrong;
  append(report, cat("With ", std::string(report.inputs), ":"));
  append(report, cat(finding, '.'));
  append(report, cat("Hint: ", hint));
}

[[noreturn]] void run_in_child(const Exercise& exercise, std::FILE* output) {
  const rlimit no_core_dump{};
  setrlimit(RLIMIT_CORE, &no_core_dump);
  close(STDIN_FILENO);
  dup2(fileno(output), STDOUT_FILENO);
  dup2(fileno(output), STDERR_FILENO);
  allow_seconds(1);
  try {
    exercise.check();
    child_report->verdict = Verdict::right;
  } catch (const NotWritten& missing) {
    child_report->verdict = Verdict::not_written;
    std::snprintf(child_report->lines, sizeof child_report->lines, "%s", missing.function);
  } catch (const std::bad_alloc&) {
    wrong("it asked for a huge array", "Is a size wrong, or does a loop add to a list for ever?");
  } catch (const std::length_error&) {
    wrong("it asked for an array of negative size", "Print the sizes that you compute.");
  } catch (const std::exception& error) {
    wrong(cat("it threw an exception: ", error.what()), "These inputs are valid.");
  }
  _exit(0);
}

void explain_stop(Report& report, int status) {
  switch (WIFSIGNALED(status) ? WTERMSIG(status) : 0) {
    case 0: return describe_fault(report, "it ended the program", "Return the result instead.");
    case SIGPROF:
    case SIGALRM:
      return describe_fault(report, "it did not finish",
                            "Is a loop endless? See that each one advances its own counter.");
    case SIGFPE: return describe_fault(report, "it crashed", "An int was divided by 0.");
    case SIGABRT: return describe_fault(report, "it aborted", "Did an assertion fail?");
    default:
      return describe_fault(report, "it crashed",
                            "Does a pointer leave its array, or a function call itself for ever?");
  }
}

/// The start of what the student's code printed.
std::string start_of(std::FILE* output) {
  std::rewind(output);
  std::string text;
  int lines = 0;
  for (int c = 0; (c = std::fgetc(output)) != EOF; lines += c == '\n' ? 1 : 0) {
    if (lines == 40 || text.size() == 4000) return text + "...";
    text += static_cast<char>(c);
  }
  return text;
}

const Report& report_of(Entry& entry) {
  if (entry.report) return *entry.report;
  *child_report = {};
  std::FILE* const output = std::tmpfile();
  const pid_t child = output != nullptr ? fork() : -1;
  if (child == 0) run_in_child(entry.exercise, output);
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) {
    std::perror("cannot start a check");
    std::exit(2);
  }
  entry.report = *child_report;
  if (entry.report->verdict == Verdict::stopped) explain_stop(*entry.report, status);
  entry.printed = start_of(output);
  std::fclose(output);
  return *entry.report;
}

/// The function that must be written or mended before this one can be judged.
const Entry* obstacle(Entry& entry) {
  const Report& report = report_of(entry);
  const std::string builds_on = cat(' ', entry.exercise.builds_on, ' ');
  for (Entry& other : entries()) {
    const std::string name = other.exercise.function;
    if (&other == &entry) continue;
    if (report.verdict == Verdict::not_written && name == report.lines) return &other;
    if (report.verdict == Verdict::wrong && builds_on.find(cat(' ', name, ' ')) != builds_on.npos &&
        report_of(other).verdict == Verdict::wrong)
      return &other;
  }
  return nullptr;
}

/// Indented, and broken between words.
void print_lines(std::string_view text, const char* margin) {
  constexpr std::size_t width = 90;
  while (!text.empty()) {
    std::size_t end = std::min(text.find('\n'), text.size());
    if (end > width) end = std::min(end, text.rfind(' ', width));
    std::printf("      %s%.*s\n", margin, static_cast<int>(end), text.data());
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

bool show(Entry& entry) {
  const Report& report = report_of(entry);
  const Entry* const other = obstacle(entry);
  std::string verdict = report.verdict == Verdict::right   ? "right"
                        : report.verdict == Verdict::wrong ? "wrong"
                                                           : "not written yet";
  if (other != nullptr) {
    verdict = cat("waits for ", other->exercise.function);
    if (other->lesson != entry.lesson) verdict += cat(": make check LESSON=", other->lesson);
  }
  std::printf("  %-24s%s\n", entry.exercise.function, verdict.c_str());
  if (other != nullptr) return false;
  if (report.verdict != Verdict::not_written) print_lines(report.lines, "");
  print_lines(entry.printed, "| ");
  return report.verdict == Verdict::right;
}

}  // namespace

Assignment::Assignment(int lesson, std::initializer_list<Exercise> exercises) {
  for (const Exercise& exercise : exercises) entries().push_back({lesson, exercise});
}

void given(const std::string& inputs) {
  std::snprintf(child_report->inputs, sizeof child_report->inputs, "%s", inputs.c_str());
}

void wrong(const std::string& finding, const std::string& hint) {
  describe_fault(*child_report, finding, hint);
  _exit(0);
}

void remark(const std::string& line) { append(*child_report, line); }

void allow_seconds(int seconds) {
  const itimerval limit{.it_value = {seconds, 0}};
  setitimer(ITIMER_PROF, &limit, nullptr);  // CPU time, so that a busy machine fails nobody.
  alarm(60 * seconds);
}

}  // namespace course::check

void course::Index::refuse(long long value, int size, const char* what, const char* file,
                           int line) {
  using neuma::cat;
  check::wrong(cat(file, ':', line, " asks for ", what, ' ', value, ", but there ",
                   size == 1 ? "is " : "are ", neuma::counted(size, what)),
               size == 0 ? "The array is empty. Give it its size when you make it."
                         : "An index runs from 0 to the size less 1. Are two indexes swapped, or "
                           "does a loop go too far?");
}

int main(int argc, char** argv) {
  using namespace course::check;
  std::setvbuf(stdout, nullptr, _IONBF, 0);  // What is printed before a crash is not lost.
  void* const shared =
      mmap(nullptr, sizeof(Report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (argc != 2 || shared == MAP_FAILED) return 2;
  child_report = new (shared) Report;
  int right = 0, all = 0;
  for (Entry& entry : entries()) {
    if (cat(entry.lesson) != argv[1]) continue;
    right += show(entry) ? 1 : 0;
    ++all;
  }
  std::printf("%d of %d right.\n", right, all);
  return all > 0 && right == all ? 0 : 1;
}
