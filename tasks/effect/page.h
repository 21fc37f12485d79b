#pragma once

#include <neuma/nn/model.h>
#include <neuma/train/dataset.h>
#include <neuma/train/report/page.h>

namespace neuma::effect {

/// The capture beside its target, on the loudest passage: waveforms, spectra and players.
void add_comparison(train::Page& page, const nn::Model& network, const train::Dataset& test);

}  // namespace neuma::effect
