// The library's errors and notes belong to no face. They name a setting as `rate`, or with a value
// as `task=regress`, and each face writes that as its users would.
#pragma once

#include <neuma/base/function_ref.h>
#include <neuma/tasks/settings.h>

namespace neuma::api {

/// `value` is empty where the message gives none.
using Spelling = FunctionRef<std::string(std::string_view name, std::string_view value)>;

/// Only the settings of some command and the face's `own` are respelled, so other text in backticks
/// stays as it is.
std::string with_settings_spelled(std::string_view message, Spelling spell,
                                  std::span<const Setting> own = {});

}  // namespace neuma::api
