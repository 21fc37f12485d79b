// Learns to play the piano from recorded performances.
#pragma once

#include <neuma/tasks/feature_kind.h>
#include <neuma/tasks/recipe.h>

namespace neuma::pianist {

/// A row for each event of a piece.
class EventFeatures final : public FeatureKind {
 public:
  using Numbers = std::vector<float>(const Content&);
  EventFeatures(std::string_view name, std::string_view summary, Numbers* numbers)
      : name_(name), summary_(summary), numbers_(numbers) {}

  std::string_view name() const override { return name_; }
  std::string_view summary() const override { return summary_; }
  std::span<const std::string_view> endings() const override;
  std::vector<std::string> columns(const Settings& /*settings*/) const override {
    return {"event"};
  }
  void extract(const Content& input, const Settings& /*settings*/, Sink sink) const override {
    sink(numbers_(input));
  }
  Image picture(std::span<const float> rows, const Settings& settings) const override;

 private:
  std::string_view name_, summary_;
  Numbers* numbers_;
};

const Recipe& recipe();
const FeatureKind& event_features();
/// What both make of a performance. Throws if it has no pitched notes.
std::vector<float> event_numbers(const Content& input);

}  // namespace neuma::pianist
