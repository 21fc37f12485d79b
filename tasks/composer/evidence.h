// The `composer` model is linear, so its decision for a composer is a sum of one term for each
// family of patterns. Explanations work on these terms, since a hashed column has no name. They
// share the bias equally, so that without any of them every composer is as likely as the next.
#pragma once

#include <neuma/nn/model_file.h>
#include <neuma/train/dataset.h>

namespace neuma::composer {

/// Turns each piece into its [families, composers] terms, which are named by family.
void to_evidence(const nn::ModelFile& model, train::Dataset& pieces);

}  // namespace neuma::composer
