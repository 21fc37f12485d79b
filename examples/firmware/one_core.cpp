// All that the kernels ask of a platform: which instruction set, and how to share work.
#include <neuma/base/isa.h>
#include <neuma/base/task_context.h>
#include <neuma/base/threads.h>

namespace neuma {

Isa active_isa() { return Isa::baseline; }

int available_threads() { return 1; }

const void* task_context() { return nullptr; }

void parallel_for(std::size_t count, FunctionRef<void(std::size_t)> task) {
  for (std::size_t i = 0; i < count; ++i) task(i);
}

}  // namespace neuma
