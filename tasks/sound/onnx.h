#pragma once

#include <neuma/nn/model.h>

namespace neuma::sound {

/// An ONNX file from whole recordings, [batch, time] at the model's rate, to the scores that
/// `predict` gives them. Silence scores zeros.
std::string to_onnx(const nn::Model& model);

}  // namespace neuma::sound
