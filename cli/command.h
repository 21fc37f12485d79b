// What a command is. Each has a file of its own, and a line in commands.cpp.
#pragma once

#include <neuma/base/error.h>
#include <neuma/cli/console.h>
#include <neuma/tasks/settings.h>
#include <neuma/train/folder.h>

#include <functional>

namespace neuma::cli {

/// A wrong call, which exits with 2 where an `Error` exits with 1.
class UsageError : public Error {
 public:
  using Error::Error;
};

template <class... Pieces>
[[noreturn]] void misuse(const Pieces&... pieces) {
  throw UsageError(cat(pieces...));
}

/// Returns `work()`, whose `Error` is the fault of the call.
template <class Work>
auto as_misuse(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    misuse(error.what());
  }
}

struct Call {
  std::vector<std::string> arguments;  // Those that are not flags.
  Settings flags;
  Console& console;
  bool starts_with_variant = false;  // Then the first argument is a name, and not a path.
  std::string_view command;
  /// The flags whose value is followed by an argument with its ending, as `-o *.mid` leaves them.
  std::vector<std::string_view> globbed;

  /// The path that a flag gives for writing, or nothing. Before any work is done, it checks the
  /// ending (if `endings` has any), that no argument or other flag names that file, and that
  /// `check_output` allows it, which is given `is_earlier_result`.
  std::string output(std::string_view flag, std::initializer_list<std::string_view> endings = {},
                     std::function<bool()> is_earlier_result = {}) const;
  /// The same for --report.
  std::string report() const { return output("report", {".html", ".htm"}); }
  /// The same for a model, whose name may end in anything that does not promise another format.
  std::string model_output() const;
  bool writes_files() const;
  /// The words that may name something to read.
  std::vector<std::string> typed_paths() const;
  /// Refuses a call that would write over `input`.
  void protect(const std::string& input) const;
  /// The files with these endings under the arguments from `first` on, each protected.
  std::vector<train::LabelledFile> files(std::size_t first,
                                         std::span<const std::string_view> endings) const;
};

/// -o is short for --output.
constexpr Setting output_flag(std::string_view value, std::string_view help) {
  return Setting::text("output", value, help);
}

inline constexpr Setting report_flag =
    Setting::text("report", "OUT.html", "write a page of charts, which works offline");

/// A subject that a command's first argument names, such as a recipe, with flags of its own.
struct Variant {
  std::string_view name, summary;
  std::vector<Setting> flags;
};

struct Command {
  std::string_view name;
  std::string_view arguments;  // "MODEL PATH...": one word each; "[TUNE]" may be left out.
  std::string_view summary;
  std::string_view example;    // A whole call, without "neuma".
  std::vector<Setting> flags;  // Every command also has --json, --threads and --help.
  void (*run)(const Call& call);
  std::vector<Variant> (*variants)() = nullptr;

  std::vector<Variant> all_variants() const {
    return variants != nullptr ? variants() : std::vector<Variant>();
  }
};

const std::vector<Command>& all_commands();

/// Runs a command line, without the program's name, and returns the exit status.
int run(std::span<const std::string> words, std::FILE* out, std::FILE* err);

}  // namespace neuma::cli
