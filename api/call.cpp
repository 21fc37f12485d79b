#include <neuma/api/command.h>
#include <neuma/api/outputs.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/tasks/shipped.h>

#include <algorithm>

namespace neuma::api {
namespace {

constexpr std::string_view output_flags[] = {"output", "report", "history", "predictions"};

bool has(std::span<const std::string_view> words, std::string_view word) {
  return std::count(words.begin(), words.end(), word) > 0;
}

}  // namespace

nn::ModelFile Call::load_model(const std::string& name) const {
  return model != nullptr ? *model : neuma::load_model(name);
}

void Call::need_output(std::string_view what) const {
  if (!result.is_kept && !flags.is_given("output")) misuse(command, " needs ", what);
}

std::string Call::output(std::string_view flag, std::initializer_list<std::string_view> endings,
                         std::function<bool()> is_earlier_result) const {
  if (!flags.is_given(flag)) return "";
  std::string path = flags.text(flag);
  if (endings.size() > 0 && !has(endings, file_ending(path))) {
    misuse(path, ": the name must end in ",
           join(std::vector<std::string>(endings.begin(), endings.end()), " or "));
  }
  for (std::size_t n = starts_with_variant ? 1 : 0; n < arguments.size(); ++n)
    protect(arguments[n]);
  for (const Setting& other : flags.declared()) {  // Any text may name something to read.
    if (other.kind == Setting::Kind::text && flags.is_given(other.name) &&
        !has(output_flags, other.name))
      protect(flags.text(other.name));
  }
  for (const std::string_view other : output_flags) {
    if (other != flag && flags.is_given(other) &&
        absolute_path(flags.text(other)) == absolute_path(path))
      misuse(path, ": `", flag, "` and `", other, "` name the same file");
  }
  check_writable(path);  // Its failure is no fault of the call.
  as_misuse([&] { check_output({path, has(globbed, flag), command, is_earlier_result}); });
  return path;
}

std::string Call::model_output() const {
  const std::string path = flags.text("output"), ending = file_ending(path);
  if (!may_name_model(path)) {
    misuse(path, ": `output` saves a model, whose name should end in .safetensors",
           ending == ".onnx" || ending == ".h" || ending == ".nam" ? "; `neuma export` converts it"
                                                                   : "");
  }
  // A command that makes a model reads none, so a model is no input of it.
  return output("output", {}, [] { return true; });
}

bool Call::writes_files() const {
  return std::any_of(std::begin(output_flags), std::end(output_flags),
                     [&](std::string_view flag) { return flags.is_given(flag); });
}

void Call::refuse(std::initializer_list<std::string_view> names, std::string_view why) const {
  for (const std::string_view name : names) {
    if (flags.is_given(name)) misuse('`', name, "` ", why);
  }
}

void Call::protect(const std::string& input) const {
  for (const std::string_view flag : output_flags) {
    if (!flags.is_given(flag) || status_of(flags.text(flag)).kind != FileStatus::Kind::file)
      continue;
    if (same_file(flags.text(flag), input))
      misuse(input, ": this is an input, and would be overwritten");
  }
}

std::vector<train::LabelledFile> Call::files(std::span<const std::string> paths,
                                             std::span<const std::string_view> endings) const {
  std::vector<train::LabelledFile> found = train::list_files(paths, endings, result);
  for (const train::LabelledFile& file : found) protect(file.path);
  return found;
}

}  // namespace neuma::api
