// Networks on [12, 6] that between them have every operation on bytes, and the layers that
// quantization makes of each. "qconv" is short for "quantized_conv".
#pragma once

namespace neuma::test {

struct QuantizedCase {
  const char *layers, *kinds;
};

inline constexpr QuantizedCase quantized_cases[] = {
    {"conv 35 3, batchnorm, relu, maxpool 2, conv 8 5 dilation=2, dropout, relu, globalavg, dense "
     "3",
     "qinput qconv qmaxpool qconv qglobalavg qconv"},
    {"batchnorm, reshape 0 0 1, conv2d 8 3x3 stride=2x1, relu, conv2d 8 3x3 groups=8, batchnorm, "
     "relu, dense 12, avgpool2d 2, reshape 0 -1, add(globalavg | globalmax), dense 5",
     "qinput qconv qdepthwise qconv qavgpool reshape qglobalavg qglobalmax qadd qconv"},
    {"residual(conv 6 3 groups=6), residual(batchnorm, relu, conv 6 2), relu",
     "qinput qdepthwise qadd qadd qconv qadd"},
    {"conv 7 3 valid, maxpool 3 2, batchnorm, relu, batchnorm, conv 4 1, relu, flatten, dense 70, "
     "relu, dense 2",
     "qinput qconv qmaxpool qadd qconv reshape qconv qconv"},
    {"dense 8, tanh, conv 4 3 groups=2, dense 5, flatten, dense 4, softmax",
     "qinput qconv tanh conv qinput qconv flatten qinput qconv softmax"},
    {"dense 8, concatenate(tanh | conv 3 2), gru 4 last",
     "qinput qconv tanh qinput qconv concatenate gru"},
};

}  // namespace neuma::test
