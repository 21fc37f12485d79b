#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/cli/command.h>

#include <algorithm>

namespace neuma::cli {
namespace {

constexpr std::string_view output_flags[] = {"output", "report", "history"};

bool is_output(std::string_view flag) {
  return std::count(std::begin(output_flags), std::end(output_flags), flag) > 0;
}

}  // namespace

std::string Call::output(std::string_view flag,
                         std::initializer_list<std::string_view> endings) const {
  if (!flags.is_given(flag)) return "";
  std::string path = flags.text(flag);
  if (endings.size() > 0 && std::count(endings.begin(), endings.end(), file_ending(path)) == 0) {
    misuse(path, ": the name must end in ",
           join(std::vector<std::string>(endings.begin(), endings.end()), " or "));
  }
  for (std::size_t i = starts_with_variant ? 1 : 0; i < arguments.size(); ++i)
    protect(arguments[i]);
  for (const Setting& other : flags.declared()) {
    if (other.kind != Setting::Kind::text || other.name == flag || !flags.is_given(other.name))
      continue;
    if (!is_output(other.name)) {
      protect(flags.text(other.name));
    } else if (absolute_path(flags.text(other.name)) == absolute_path(path)) {
      misuse(path, ": --", flag, " and --", other.name, " name the same file");
    }
  }
  check_writable(path);
  return path;
}

void Call::protect(const std::string& input) const {
  for (const std::string_view flag : output_flags) {
    if (!flags.is_given(flag) || status_of(flags.text(flag)).kind != FileStatus::Kind::file)
      continue;
    if (same_file(flags.text(flag), input))
      misuse(input, ": this is an input, and would be overwritten");
  }
}

std::vector<train::LabelledFile> Call::files(std::size_t first,
                                             std::span<const std::string_view> endings) const {
  std::vector<train::LabelledFile> found =
      train::list_files(std::span(arguments).subspan(first), endings, console);
  for (const train::LabelledFile& file : found) protect(file.path);
  return found;
}

}  // namespace neuma::cli
