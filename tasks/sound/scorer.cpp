#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/tasks/sound/feed.h>
#include <neuma/tasks/sound/scorer.h>

#include <algorithm>
#include <cmath>

namespace neuma::sound {
namespace {

constexpr std::size_t familiar_windows = 2048;
/// Another voice, microphone or room does not make a sound unfamiliar.
constexpr Augmentation familiar_changes{.shift = 0.1, .gain = 16, .noise = 0.5, .speed = 0.25};

std::size_t summary_size(const Tables& tables) { return 3 * tables.bands(); }

/// What familiarity is judged by: each band's mean, deviation and mean change from frame to frame.
void summarize(const Tables& tables, const float* levels, float* summary) {
  const std::size_t bands = tables.bands();
  float *const means = summary, *const deviations = means + bands,
               *const changes = means + 2 * bands;
  std::fill_n(summary, summary_size(tables), 0.0F);
  const float share = 1 / static_cast<float>(tables.frames);
  for (std::size_t t = 0; t < tables.frames; ++t) {
    const float *const row = levels + t * bands, *const before = t > 0 ? row - bands : row;
    for (std::size_t b = 0; b < bands; ++b) {
      means[b] += share * row[b];
      deviations[b] += share * row[b] * row[b];
      changes[b] += share * std::abs(row[b] - before[b]);
    }
  }
  for (std::size_t b = 0; b < bands; ++b)
    deviations[b] = std::sqrt(std::max(deviations[b] - means[b] * means[b], 0.0F));
}

}  // namespace

Scorer::Scorer(const nn::ModelFile& model)
    : front_end_(model.info["features"]),
      tables_(front_end_.tables()),
      network_(without_front_end(model.part_as<nn::Model>("network"))),
      session_(network_, 1, tables_.frames),
      levels_(tables_.window_size()),
      summary_(summary_size(tables_)) {
  if (network_.input_shape() != front_end_.shape() || network_.output_shape().is_sequence()) {
    fail("expected a network from ", front_end_.shape().text(), " to scores, found one from ",
         network_.input_shape().text(), " to ", network_.output_shape().text());
  }
  if (train::Familiarity::is_in(model)) familiarity_.emplace(model, summary_.size());
}

std::span<const float> Scorer::score(std::span<const float> powers) {
  log_level(levels_.data(), powers.data(), levels_.size(), peak_of(powers), tables_.range);
  const nn::Values& y = session_.run({levels_.data(), 1, tables_.frames, tables_.bands()});
  return {y.data, y.size()};
}

bool Scorer::is_strange() {
  if (!familiarity_) return false;
  summarize(tables_, levels_.data(), summary_.data());
  return familiarity_->is_strange(summary_);
}

void learn_familiarity(nn::ModelFile& model, const train::Dataset& blocks,
                       const Objective& objective, std::uint64_t seed) {
  const FrontEnd front_end(blocks.features);
  const Tables tables = front_end.tables();
  const WindowFeed feed(blocks, front_end, objective, familiar_changes, 1, seed);
  train::Dataset summaries = blocks.subset({});
  summaries.shape = {summary_size(tables)};
  std::vector<float> levels(tables.window_size());
  for (std::size_t n = 0; n < familiar_windows; ++n) {
    train::Sample sample =
        blocks.samples[feed.draw(Random(seed, hash("familiar", n)), levels.data())];
    std::vector<float> summary(summary_size(tables));
    summarize(tables, levels.data(), summary.data());
    sample.x = summaries.keep(std::move(summary));
    summaries.samples.push_back(sample);
  }
  train::learn_familiarity(model, summaries, seed);
}

}  // namespace neuma::sound
