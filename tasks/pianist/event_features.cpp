#include <neuma/midi/file.h>
#include <neuma/tasks/pianist/events.h>
#include <neuma/tasks/pianist/recipe.h>

namespace neuma::pianist {
namespace {

class EventFeatures final : public FeatureKind {
 public:
  std::string_view name() const override { return "events"; }
  std::string_view summary() const override {
    return "a performance as 388 kinds of event, one a row";
  }
  std::span<const std::string_view> endings() const override { return midi::file_endings; }
  std::vector<std::string> columns(const Settings& /*settings*/) const override {
    return {"event"};
  }
  void extract(const Input& input, const Settings& /*settings*/, Sink sink) const override {
    sink(event_numbers(input));
  }

  /// A dot for each of the first events, at the height of its number.
  Image picture(std::span<const float> rows, const Settings& /*settings*/) const override {
    const std::size_t shown = rows.size() < 2000 ? rows.size() : 2000;
    std::vector<float> dots(shown * event_count);
    for (std::size_t i = 0; i < shown; ++i)
      dots[i * event_count + static_cast<std::size_t>(rows[i])] = 1;
    return heat_map(dots, event_count);
  }
};

}  // namespace

const FeatureKind& event_features() {
  static const EventFeatures instance;
  return instance;
}

}  // namespace neuma::pianist
