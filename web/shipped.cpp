// In place of tasks/shipped.cpp. The models are not linked in, so a call that wants one fails; the
// page then asks which it was, fetches it, adds it, and calls again.
#include <neuma/base/error.h>
#include <neuma/tasks/shipped.h>

#include <map>
#include <utility>

namespace {

// scripts/web.mk reads this line, and puts these beside the page.
constexpr std::string_view model_names = "bars beats chorale genre melody pianist";

struct Shelf {
  std::map<std::string, std::string_view, std::less<>> models;  // Empty until fetched.
  const char* missing = nullptr;
};

Shelf& shelf() {
  static Shelf only = [] {
    Shelf empty;
    for (const std::string& name : neuma::split(model_names, ' ')) empty.models[name];
    return empty;
  }();
  return only;
}

}  // namespace

/// The bytes must last.
extern "C" void neuma_add_shipped(const char* name, const char* bytes, std::size_t size) {
  const auto model = shelf().models.find(std::string_view(name));
  if (model != shelf().models.end()) model->second = {bytes, size};
}

/// The model that a call has lacked since this was last asked, or null.
extern "C" const char* neuma_missing_shipped() { return std::exchange(shelf().missing, nullptr); }

namespace neuma {

std::vector<std::string> shipped_names() { return split(model_names, ' '); }

nn::ModelFile load_shipped(std::string_view name) {
  const auto model = shelf().models.find(name);
  if (model == shelf().models.end())
    fail(name, ": not a shipped model (", join(shipped_names(), ", "), ')');
  if (model->second.empty()) {
    shelf().missing = model->first.c_str();
    fail(name, ": this shipped model has not been fetched");
  }
  return nn::ModelFile::parse(model->second);
}

}  // namespace neuma
