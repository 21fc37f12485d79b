// What a command is, under every face. Each has a file of its own, and is named in commands.h.
#pragma once

#include <neuma/api/result.h>
#include <neuma/base/error.h>
#include <neuma/tasks/settings.h>
#include <neuma/train/folder.h>

#include <functional>

namespace neuma::api {

/// A wrong call, where another `Error` is the fault of an input or of the system.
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

/// A command's inputs and settings, and where its progress and its result go.
struct Call {
  std::vector<std::string> arguments;  // Those that are not flags.
  Settings flags;
  Result& result;
  bool starts_with_variant = false;  // Then the first argument is a name, and not a path.
  std::string_view command;
  /// The flags whose value is followed by an argument with its ending, as `-o *.mid` leaves them.
  std::vector<std::string_view> globbed;
  /// In memory, in place of the MODEL (or --model), whose argument then only names it in messages.
  /// A `Host` lends any other input.
  const nn::ModelFile* model = nullptr;

  /// `model`, else the file or the shipped model of that name.
  nn::ModelFile load_model(const std::string& name) const;

  /// Refuses a call without -o whose result is not kept, so that its work would be lost.
  void need_output(std::string_view what) const;
  /// Refuses any of these flags: "--NAME `why`".
  void refuse(std::initializer_list<std::string_view> names, std::string_view why) const;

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
  /// Refuses a call that would write over `input`.
  void protect(const std::string& input) const;
  /// The files with these endings under the paths, each protected.
  std::vector<train::LabelledFile> files(std::span<const std::string> paths,
                                         std::span<const std::string_view> endings) const;
};

/// "saved PATH", to end a text with. Empty without a path.
inline std::string saved_line(const std::string& path) {
  return path.empty() ? "" : cat("saved ", printable(path), '\n');
}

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
  std::string_view example;  // A whole call, without "neuma".
  std::vector<Setting> flags;
  void (*work)(const Call& call);
  std::vector<Variant> (*variants)() = nullptr;

  std::vector<Variant> all_variants() const {
    return variants != nullptr ? variants() : std::vector<Variant>();
  }
  /// Throws a `UsageError` that offers the right name, as `command_named` does.
  Variant variant_named(std::string_view typed) const;
};

const std::vector<Command>& all_commands();
const Command& command_named(std::string_view name);
/// Further commands, for a face that keeps models and arrays in memory: load, save, forward...
const std::vector<Command>& memory_commands();

/// `flags` has the flags' names as keys, and texts, numbers, truth values or lists as values.
Call call_of(std::string_view command, std::vector<std::string> arguments, const Json& flags,
             Result& result);
Call call_of(const Command& command, std::vector<std::string> arguments, const Json& flags,
             Result& result);
/// Does the work. An input that fails is told to the result, and the others go on.
void run(const Call& call);
void run(const Command& command, const Call& call);
/// Both in one, for a result that gathers in memory.
Result run(std::string_view command, std::vector<std::string> arguments,
           const Json& flags = Json::object());

}  // namespace neuma::api
