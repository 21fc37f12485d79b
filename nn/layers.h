// Every built-in layer.
#pragma once

#include <neuma/nn/layers/activation.h>
#include <neuma/nn/layers/attention.h>
#include <neuma/nn/layers/convolution.h>
#include <neuma/nn/layers/dense.h>
#include <neuma/nn/layers/embedding.h>
#include <neuma/nn/layers/merge.h>
#include <neuma/nn/layers/norm.h>
#include <neuma/nn/layers/pool.h>
#include <neuma/nn/layers/recurrent.h>
#include <neuma/nn/layers/scatter.h>
