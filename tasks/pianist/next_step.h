// What the recipes share that learn the next step of a piece, for `neuma continue`.
#pragma once

#include <neuma/tasks/pianist/feeds.h>
#include <neuma/tasks/pianist/player.h>
#include <neuma/tasks/recipe.h>

namespace neuma::pianist {

class NextStepRecipe : public Recipe {
 public:
  std::span<const std::string_view> endings() const override;
  nn::Shape shape(const Json& /*features*/) const override { return {nn::any_length, 1}; }
  train::Dataset load(const DataRequest& request, const Run& run) const override;
  LazyVector<Prediction> predict(const nn::ModelFile& model, const Content& input,
                                 const Run& run) const override;

 protected:
  static std::vector<Setting> with_network_settings(std::vector<Setting> own);

  using MakeFeed = std::unique_ptr<train::Feed>(const train::Dataset&, const FeedOptions&);
  /// Those settings give the network, and complete the options.
  static nn::ModelFile fit(const train::Dataset& data, const Run& run, const Vocabulary& size,
                           MakeFeed* make, FeedOptions options);

  /// Scores: for each piece, the nats and the count of each kind of event.
  using Measure = FunctionRef<std::array<Surprise, 4>(const train::Sample&)>;
  static nn::Tensor surprises(const train::Dataset& data, Measure measure);
  /// Without `kinds`, the steps are frames.
  static train::Evaluation mean_surprise(const train::Dataset& data, const nn::Tensor& scores,
                                         std::span<const std::string_view> kinds);
};

}  // namespace neuma::pianist
