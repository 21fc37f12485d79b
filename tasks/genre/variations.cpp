#include <neuma/audio/beat_matrix.h>
#include <neuma/audio/descriptors.h>
#include <neuma/audio/resampler.h>
#include <neuma/tasks/genre/variations.h>

#include <algorithm>

namespace neuma::genre {
namespace {

/// Gives samples as a record player at `percent` of its speed would.
audio::Resampler player_at(int percent) {
  return {audio::beat::rate * percent / 100, audio::beat::rate, audio::highest_band,
          audio::Resampler::Aliases::above_highest};
}

}  // namespace

std::vector<std::vector<float>> describe_variations(std::span<const float> block) {
  using audio::descriptors_of;
  static const audio::Resampler slower = player_at(94), faster = player_at(106);
  const auto length = std::min(block.size() / 2, std::size_t{10} * audio::beat::rate);
  const std::span<const float> start = block.first(length), end = block.last(length);
  std::vector<std::vector<float>> all;
  all.push_back(descriptors_of(slower.whole(block)).values);
  all.push_back(descriptors_of(faster.whole(block)).values);
  all.push_back(descriptors_of(start).values);
  all.push_back(descriptors_of(end).values);
  // A resampler's filter closes a little below half its rate.
  all.push_back(descriptors_of(start, {.low_pass = 3850}).values);
  all.push_back(descriptors_of(end, {.low_pass = 5300}).values);
  all.push_back(descriptors_of(end, {.flutters = true}).values);
  return all;
}

}  // namespace neuma::genre
