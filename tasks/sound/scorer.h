#pragma once

#include <neuma/nn/session.h>
#include <neuma/tasks/sound/model.h>
#include <neuma/tasks/sound/objective.h>
#include <neuma/train/familiarity.h>

namespace neuma::sound {

/// Scores the windows of a model of sounds, one by one. After construction nothing allocates.
class Scorer {
 public:
  explicit Scorer(const nn::ModelFile& model);
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;

  const FrontEnd& front_end() const { return front_end_; }
  const Tables& tables() const { return tables_; }
  std::size_t outputs() const { return network_.output_shape().back(); }

  /// The network's outputs for a window's powers, valid until the next call.
  std::span<const float> score(std::span<const float> powers);
  bool knows_familiarity() const { return familiarity_.has_value(); }
  /// Whether the window that was scored last is unlike the training data.
  bool is_strange();

 private:
  FrontEnd front_end_;
  Tables tables_;
  nn::Model network_;
  nn::Session session_;
  std::optional<train::Familiarity> familiarity_;
  std::vector<float> levels_, summary_;
};

/// Stores in the model what `is_strange` needs, from some windows of these blocks.
void learn_familiarity(nn::ModelFile& model, const train::Dataset& blocks,
                       const Objective& objective, std::uint64_t seed);

}  // namespace neuma::sound
