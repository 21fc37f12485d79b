// The C interface: the one function that links the shipped models.
#include <neuma/api/c_api.h>
#include <neuma/tasks/shipped.h>

using namespace neuma;

neuma_status neuma_load_shipped(const char* name, neuma_model** model) {
  return api::create(model, name != nullptr, NEUMA_BAD_MODEL,
                     [&] { return api::model_of(load_shipped(name)); });
}
