// --precision, for every recipe that trains a network.
#pragma once

#include <neuma/nn/compute_precision.h>
#include <neuma/tasks/settings.h>

namespace neuma {

inline constexpr Setting precision_setting = Setting::choice(
    "precision", "f32|bf16", "of products in training: bf16 is faster on CPUs with AVX512-BF16");

inline nn::ComputePrecision precision_of(const Settings& settings) {
  return settings.text(precision_setting.name) == "bf16" ? nn::ComputePrecision::bf16
                                                         : nn::ComputePrecision::f32;
}

}  // namespace neuma
