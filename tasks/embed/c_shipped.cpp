// The C interface: the one function that links the shipped models.
#include <neuma/tasks/embed/c_api.h>
#include <neuma/tasks/shipped.h>

using namespace neuma;

neuma_status neuma_load_shipped(const char* name, neuma_model** model) {
  return embed::create(model, name != nullptr, NEUMA_BAD_MODEL,
                       [&] { return embed::model_of(load_shipped(name)); });
}
