#pragma once

#include <neuma/api/command.h>

namespace neuma::api {

/// All of `run MODEL IN -o OUT`, where IN is a .npy file or a .safetensors file of named tensors.
void run_on_tensors(const Call& call);

}  // namespace neuma::api
