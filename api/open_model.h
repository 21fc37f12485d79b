// Opens a model of any format that neuma reads: its own, ONNX or Neural Amp Modeler's.
#pragma once

#include <neuma/api/command.h>
#include <neuma/nn/exchange/onnx_import.h>

namespace neuma::api {

inline constexpr Setting shape_flag =
    Setting::text("shape", "NAME=1x576", "for ONNX: an input's shape, or a free size by its name");
inline constexpr Setting set_flag =
    Setting::text("set", "NAME=16000", "for ONNX: makes an input a constant");
inline constexpr Setting tie_flag =
    Setting::text("tie", "OUTPUT=INPUT", "for ONNX: a state, which each run hands to the next");

/// By the ending.
bool is_foreign_model(const std::string& path);
/// From those of the three flags that the command has.
nn::OnnxOptions onnx_options(const Call& call);
/// As `Call::load_model` for other endings, with which the three flags are a mistake.
nn::ModelFile open_model(const Call& call, const std::string& path,
                         const nn::OnnxOptions& options = {});

}  // namespace neuma::api
