// The Makefile defines NEUMA_SHIPPED as MODEL(name) for each model file that it finds.
#include <neuma/base/error.h>
#include <neuma/tasks/shipped.h>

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

}  // namespace neuma
