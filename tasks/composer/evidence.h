// The `composer` model is linear, so its decision for a composer is a sum of one term for each
// family of patterns. Explanations work on these terms, since a hashed column has no name. They
// share the bias equally, so that without any of them every composer is as likely as the next.
#pragma once

#include <neuma/nn/model_file.h>
#include <neuma/train/dataset.h>

namespace neuma::composer {

/// The same pieces, each as its [families, composers] terms, which are named by family.
train::Dataset evidence_of(const nn::ModelFile& model, train::Dataset pieces);
/// [rows, composers]: the model's scores, from rows of terms.
nn::Tensor scores_from_evidence(const nn::Tensor& terms);

}  // namespace neuma::composer
