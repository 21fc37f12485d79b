// The paper's two networks. It gives the layers' kinds, sizes and rates, but not their order.
#pragma once

#include <neuma/nn/model.h>
#include <neuma/train/fit.h>

namespace neuma::composer {

/// For [spans, 26].
nn::Layers lstm_layers(std::size_t classes);
/// For [1, 26]. The convolutions run along the list of features.
nn::Layers cnn_layers(std::size_t classes);

struct Hyperparameters {
  double learning_rate;
  std::size_t epochs;    // At most.
  std::size_t patience;  // Ours: the paper gives none.
};
inline constexpr Hyperparameters lstm_course = {0.01, 1000, 90}, cnn_course = {0.001, 100, 15};

/// Standard scaling, SMOTE, Adam and cross-entropy. A tenth of the training files is set aside;
/// when their loss stalls for a third of the patience the rate halves, and after all of it training
/// stops.
train::FitOptions fit_options(const Hyperparameters& hyper, train::Monitor& monitor,
                              std::uint64_t seed = 1);

/// Follows a `fit` with these options. So small a validation part often picks an early epoch by
/// luck, so training goes on from there with all of the data, while the rate falls to zero along a
/// cosine. It takes as many epochs as the patience, within the most that the options allow.
void anneal(nn::Model& model, const train::Dataset& data, train::FitOptions options,
            const train::History& history);

}  // namespace neuma::composer
