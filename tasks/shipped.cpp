// The Makefile defines NEUMA_SHIPPED as MODEL(name) for each model file that it finds.
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tasks/sound/operations.h>

#include <span>

#if defined(__APPLE__)
#define CONSTANTS ".const_data\n"
#elif defined(_WIN32)
#define CONSTANTS ".section .rdata,\"dr\"\n"
#else
#define CONSTANTS ".section .rodata.neuma_models\n"
#endif

// The assembler reads the bytes itself, which a compiler would take minutes to do.
#define MODEL(name)                                                                                \
  asm(CONSTANTS "neuma_" #name "_begin:\n.incbin \"tasks/" #name "/" #name                         \
                ".safetensors\"\nneuma_" #name "_end:\n.text");                                    \
  extern "C" [[gnu::visibility("hidden")]] const char name##_begin[] asm("neuma_" #name "_begin"), \
      name##_end[] asm("neuma_" #name "_end");
NEUMA_SHIPPED
#undef MODEL

namespace neuma {
namespace {

struct Shipped {
  std::string_view name;
  const char *begin, *end;
};

#define MODEL(name) {#name, name##_begin, name##_end},
// Constant, so that the linker drops the models from a program that does not ask for them.
constexpr Shipped list[] = {NEUMA_SHIPPED{}};
constexpr std::span shipped(list, std::size(list) - 1);

}  // namespace

std::vector<std::string> shipped_names() {
  std::vector<std::string> names;
  for (const Shipped& model : shipped) names.emplace_back(model.name);
  return names;
}

nn::ModelFile load_shipped(std::string_view name) {
  for (const Shipped& model : shipped) {
    if (model.name == name) return nn::ModelFile::parse({model.begin, model.end});
  }
  fail(name, ": not a shipped model (", join(shipped_names(), ", "), ')');
}

nn::ModelFile load_model(const std::string& path_or_name) {
  if (exists(path_or_name) && !is_folder(path_or_name))
    return nn::ModelFile::load(path_or_name, sound::operations());
  for (const Shipped& model : shipped) {
    if (model.name == path_or_name) return load_shipped(model.name);
  }
  std::string hint = suggestion(path_or_name, shipped_names());
  if (hint.empty() && !exists(path_or_name)) hint = path_suggestion(path_or_name);
  if (hint.empty()) hint = path_suggestion(path_or_name + ".safetensors");
  fail(path_or_name, ": neither a model file nor a shipped model (", join(shipped_names(), ", "),
       ')', hint);
}

}  // namespace neuma
