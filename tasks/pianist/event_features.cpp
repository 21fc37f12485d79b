#include <neuma/midi/file.h>
#include <neuma/tasks/pianist/events.h>
#include <neuma/tasks/pianist/recipe.h>

namespace neuma::pianist {

std::span<const std::string_view> EventFeatures::endings() const { return midi::file_endings; }

/// A dot for each of the first events, at the height of its number.
Image EventFeatures::picture(std::span<const float> rows, const Settings& /*settings*/) const {
  const std::size_t shown = rows.size() < 2000 ? rows.size() : 2000;
  std::vector<float> dots(shown * event_count);
  for (std::size_t i = 0; i < shown; ++i)
    dots[i * event_count + static_cast<std::size_t>(rows[i])] = 1;
  return heat_map(dots, event_count);
}

const FeatureKind& event_features() {
  static const EventFeatures instance("events", "a performance as 388 kinds of event, one a row",
                                      event_numbers);
  return instance;
}

}  // namespace neuma::pianist
