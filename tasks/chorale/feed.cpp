#include <neuma/base/threads.h>
#include <neuma/tasks/chorale/feed.h>

#include <algorithm>

namespace neuma::chorale {
namespace {

/// Hides what the sampler would not yet have written: some voices, from here to the end of a gap.
void open_gap(Excerpt& excerpt, int tune, Random& random) {
  const int next_beat = steps_per_beat - excerpt.metadata(0)->in_beat();
  constexpr int more_beats[] = {0, 0, 1, 1, 2, 3, 5, Excerpt::reach};
  const int end = next_beat + steps_per_beat * more_beats[random.below(std::size(more_beats))];
  // Mostly all voices but the tune's; else all four, or any.
  const std::size_t kind = random.below(8);
  const std::size_t free = kind < 5 ? 0b1111 ^ 1 << tune : kind < 6 ? 0b1111 : random.below(16);
  bool written = true;
  for (const int voice : writing_order) {
    if (voice == excerpt.voice()) written = false;
    if (voice == excerpt.voice() || (free >> voice & 1) != 0)
      excerpt.hide(voice, written ? 1 : 0, end);
  }
  // The sampler's own past has wrong notes, from which the network must learn to find its way back.
  if (random.uniform() < 0.15) {
    constexpr int slips[] = {-2, -1, 1, 2};
    excerpt.bend_last_note(excerpt.voice(), slips[random.below(std::size(slips))]);
  }
}

}  // namespace

PlaceFeed::PlaceFeed(std::span<const Grid> pieces, const Design& design, const Options& options)
    : pieces_(pieces),
      design_(design),
      options_(options),
      questions_(design, options.batch),
      targets_(options.batch),
      weights_(options.batch) {
  samples = options.batch;
  batches = (options.samples + samples - 1) / samples;
  has_classes = !options.favour_eighths;
  for (std::uint32_t piece = 0; piece < pieces.size(); ++piece) {
    const Grid& grid = pieces[piece];
    for (int step = 0; step < grid.steps(); ++step)
      moments_.insert(moments_.end(), draws_of(grid.metadata[step]), {piece, step});
    shifts_.push_back(options.ranges != nullptr ? transpositions(grid, *options.ranges)
                                                : Range{0, 0});
  }
}

std::size_t PlaceFeed::draws_of(const Metadata& metadata) const {
  return options_.favour_eighths && metadata.position % 2 == 0 ? 3 : 1;
}

train::Batch PlaceFeed::batch(std::size_t epoch, std::size_t step) {
  const std::size_t voices = options_.voice ? 1 : voice_count;
  const std::size_t places = moments_.size() * voices;
  const std::size_t first = (epoch * batches + step) * samples;
  for (std::size_t row = 0; row < samples;) {
    const std::size_t shuffle = (first + row) / places;
    if (shuffle != shuffle_) deck_ = Random(mix(options_.seed), shuffle).permutation(places);
    shuffle_ = shuffle;
    const std::size_t count = std::min(samples - row, places - (first + row) % places);
    parallel_ranges(count, 32, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = row + begin; i < row + end; ++i) {
        const std::size_t card = deck_[(first + i) % places];
        Random random(options_.seed, first + i);
        write(i, moments_[card / voices], options_.voice.value_or(card % voices), random);
      }
    });
    row += count;
  }
  return {questions_.first(samples), {targets_, weights_}};
}

void PlaceFeed::write(std::size_t row, Moment moment, int voice, Random& random) {
  const Grid& grid = pieces_[moment.piece];
  if (voice == grid.made_up) voice = bass;
  const Place place{moment.step, voice};
  const Range shifts = shifts_[moment.piece];
  const int shift = shifts.low + static_cast<int>(random.below(shifts.high - shifts.low + 1));
  Excerpt excerpt(grid, place, shift);
  if (random.uniform() < options_.gaps) open_gap(excerpt, std::max(soprano, grid.made_up), random);
  const int anchor = questions_.write(row, excerpt);
  if (options_.forget > 0) {
    for (float& fact : questions_.row(row)) fact = random.uniform() < options_.forget ? -1 : fact;
  }
  const int symbol = grid[place] + (is_pitch(grid[place]) ? shift : 0);
  targets_[row] = static_cast<float>(design_.class_of(symbol, voice, anchor));
  weights_[row] = 1 / static_cast<float>(draws_of(grid.metadata[place.step]));
}

}  // namespace neuma::chorale
