// Rows of layers that between them have every built-in kind, for a sequence of six channels.
#pragma once

namespace neuma::test {

/// These can run in a stream.
inline constexpr const char* causal_layers[] = {
    "sigmoid",
    "tanh",
    "relu",
    "gelu",
    "silu",
    "leakyrelu 0.3",
    "elu",
    "exp, log, negate",
    "sigmoid, sqrt",
    "abs",
    "prelu",
    "prelu 6",
    "softmax",
    "dropout 0.3",
    "dense 17",
    "batchnorm",
    "layernorm",
    "elman 5",
    "lstm 5 dropout=0.3",
    "gru 17 last",
    "gru 2 projected",
    "lstm 18, gru 7, batchnorm",
    "lstm 5 last, dense 2, softmax",
    "attention 2 4",
    "attention 3",
    "dense 32, attention 2 20, attention 4 200",
    "conv 5 2 causal dilation=3",
    "conv 5 3 valid stride=2",
    "conv 5 3 causal dilation=2, relu, conv 3 2 causal stride=3",
    "conv 20 3 causal groups=2",
    "dense 18, conv 18 2 valid groups=18, batchnorm",
    "convtranspose 4 5 2 causal groups=2, conv 3 2 valid stride=3",
    "convtranspose 3 2 3 2 causal, batchnorm",
    "maxpool 2, last_step",
    "avgpool 3 2",
    "maxpool 1 3",
    "avgpool 2, globalmax",
    "globalavg, gelu",
    "unflatten 3, gru 3",
    "reshape 0 0 1, conv2d 4 2x3 causal stride=1x2, batchnorm, tanh, maxpool2d 2, reshape 0 -1",
    "reshape 0 3 2, convtranspose2d 2 3 2 causal groups=2, avgpool2d 2x3 1, layernorm, globalavg",
    "reshape 0 1 2 3, transpose 0 3 1 2, dense 2, mean 2, max 1",
    "slice 0 -1 2, pad 2 1 reflect",
    "slice 2 0 3 axis=0",
    "slice 1 3 axis=0",
    "concatenate(sum keep | | min keep)",
    "residual(conv 6 2 causal), gate(dense 1, sigmoid)",
    "add(dense 6 | tanh |)",
    "add(conv 6 3 valid | slice 2 axis=0)",
    "subtract(mean keep |), divide(| exp)",
    "maximum(dense 6 |), minimum(| dense 1)",
    "reshape 0 2 3, multiply(mean 1 keep | mean 2 keep), reshape 0 -1"};

/// These look ahead.
inline constexpr const char* other_layers[] = {
    "elman 5 both last dropout=0.3",
    "lstm 3 reverse last",
    "gru 5 both dropout=0.3",
    "conv 5 3",
    "convtranspose 5 4 2",
    "convtranspose 5 1 3",
    "convtranspose 2 3 2 valid",
    "reshape 0 2 3, conv2d 6 3 groups=3, convtranspose2d 2 2x3 2 valid, globalmax",
    "gate(globalavg, dense 6, sigmoid)",
    "subtract(mean 0 keep |)",
    "slice -3 axis=0",
    "slice 1 -1 axis=0",
    "pad 2 1 0 edge",
    "pad 0 3 axis=0",
    "max 0",
    "sum 0, mean, pad 1 1",
    "dropout 0.2, relu, dropout 0.2, tanh, batchnorm, gelu"};
/// These need a length of nine steps.
inline constexpr const char* fixed_layers[] = {"flatten", "transpose 1 0, softmax",
                                               "flatten, reshape 6 9, conv 2 3"};

}  // namespace neuma::test
