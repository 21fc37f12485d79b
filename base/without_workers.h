#pragma once

#include <neuma/base/function_ref.h>

namespace neuma {

/// Within `with_workers`, runs `body` with each `parallel_for` as a plain loop: for work in pieces
/// so small that moving them between cores would cost more than it saves.
void without_workers(FunctionRef<void()> body);

}  // namespace neuma
