#include <neuma/base/isa.h>
#include <neuma/base/random.h>
#include <neuma/base/threads.h>
#include <neuma/midi/file.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/tasks/bars/improvise.h>
#include <neuma/tasks/bars/recipe.h>
#include <neuma/tasks/bars/transcription.h>
#include <neuma/tasks/pianist/next_step.h>
#include <neuma/tasks/pianist/recipe.h>
#include <neuma/tasks/piece_copies.h>

namespace neuma::bars {
namespace {

constexpr std::string_view kind_names[] = {"pitch", "wait", "length"};

Memory memory_of(const train::Sample& piece) {
  Memory memory(heading_of(piece.x));
  for (const float event : piece.x.subspan(heading_size)) memory.add(static_cast<int>(event));
  return memory;
}

class BarFeed final : public pianist::StretchFeed {
 public:
  BarFeed(const train::Dataset& data, const pianist::FeedOptions& options)
      : StretchFeed(options, {pianist::fact_width, pianist::pointer_width}, 1),
        pieces_(data.size(), Memory({})),
        forms_(data.size()) {
    parallel_job(data.size(), [&](std::size_t n) {
      pieces_[n] = memory_of(data.samples[n]);
      forms_[n] = form_of(pieces_[n]);
    });
    for (std::size_t n = 0; n < data.size(); ++n) {
      add_passage({n, 0, false}, pieces_[n].steps().size());
      // Cadences are rare, so each is dealt out more often, with the steps that lead to it.
      const std::vector<Step>& steps = pieces_[n].steps();
      const int bar = pieces_[n].heading().bar;
      for (std::size_t step = 1; step < steps.size(); ++step) {
        const int then = steps[step - 1].now;
        const bool is_last = step + 1 == steps.size() || steps[step].now > then;
        if (!is_last || then % bar != 0 || forms_[n][then / bar].bars_to_close != 0) continue;
        const std::size_t length = std::min(step, time);
        for (int copy = 0; copy < 2; ++copy) add_passage({n, step - length, true}, length + 1);
      }
    }
  }

  static std::unique_ptr<train::Feed> make(const train::Dataset& data,
                                           const pianist::FeedOptions& options) {
    return std::make_unique<BarFeed>(data, options);
  }

 private:
  struct Passage {
    std::size_t piece, first;
    bool tells_close;
  };
  void add_passage(const Passage& passage, std::size_t steps) {
    passages_.push_back(passage);
    count_piece(steps, {0, 0});
  }

  /// Each part of a cue is told now and then, so that the network learns to do with and without.
  Cue cue_for(const Stretch& stretch, int bar) const {
    const Passage& passage = passages_[stretch.piece];
    const std::span<const Cue> ahead = std::span(forms_[passage.piece]).subspan(bar);
    Cue cue;
    Random random(stretch.number, 1 + bar);
    if (random.below(4) == 0) cue.is_copy = ahead[0].is_copy;
    if (random.below(4) == 0) cue.recalls = ahead[0].recalls;
    if (!passage.tells_close && Random(stretch.number).below(4) != 0) return cue;
    for (int bars = std::min<int>(Cue::longest_notice, ahead.size() - 1); bars >= 0; --bars) {
      if (ahead[bars].bars_to_close == 0) cue.bars_to_close = bars;
    }
    return cue;
  }

  void fill(const Stretch& stretch, std::size_t row) override {
    const Passage& passage = passages_[stretch.piece];
    const Memory& piece = pieces_[passage.piece];
    const std::size_t first = passage.first + stretch.first, end = row + time;
    for (std::size_t step = first; step < first + stretch.length; ++step) {
      const Cue cue = cue_for(stretch, piece.steps()[step].now / piece.heading().bar);
      describe(piece, step, cue, input(0, row), input(1, row));
      targets_[row++] = static_cast<float>(piece.steps()[step + 1].event);
    }
    clear(row, end);
  }

  std::vector<Memory> pieces_;
  std::vector<std::vector<Cue>> forms_;
  std::vector<Passage> passages_;
};

/// Of a file's longest passage, as it is in the data.
std::vector<midi::Fingerprint> fingerprints_of(const train::Dataset& data) {
  std::vector<std::span<const float>> longest(data.sources.size());
  for (const train::Sample& piece : data.samples) {
    if (piece.x.size() > longest[piece.source].size()) longest[piece.source] = piece.x;
  }
  std::vector<midi::Fingerprint> prints(longest.size());
  parallel_job(longest.size(), [&](std::size_t source) {
    midi::Score score{.ppq = ticks_per_quarter};
    midi::Ticks now;
    for (const float number : longest[source].subspan(heading_size)) {
      const auto event = static_cast<int>(number);
      const midi::Ticks ticks(value_of(event));
      switch (kind_of(event)) {
        case Kind::pitch:
          score.notes.push_back({now, now, static_cast<std::uint8_t>(event)});
          break;
        case Kind::wait: now = now + ticks; break;
        case Kind::length: score.notes.back().end = now + ticks;
      }
    }
    prints[source] = midi::fingerprint_of(score);
  });
  return prints;
}

class BarsRecipe final : public pianist::NextStepRecipe {
 public:
  std::string_view name() const override { return "bars"; }
  std::string_view summary() const override { return "predicts how typed piano music goes on"; }
  std::vector<Setting> settings() const override { return with_network_settings({}); }
  /// A model that is scored at the end of its training is known by these.
  Json features(const Settings& /*settings*/) const override {
    return Json::object({{"encoding", "bars"}});
  }

  std::vector<train::Clip> read(const std::string& path, const Json& /*features*/,
                                bool /*augment*/) const override {
    std::vector<train::Clip> clips;
    for (const Piece& piece : piano_pieces(midi::read(path))) clips.push_back({numbers_of(piece)});
    return clips;
  }

  train::Dataset load(const DataRequest& request, const Run& run) const override {
    train::Dataset data = NextStepRecipe::load(request, run);
    const std::vector<midi::Fingerprint> prints = fingerprints_of(data);
    std::vector<const midi::Fingerprint*> each;
    for (const midi::Fingerprint& print : prints) each.push_back(&print);
    group_piece_copies(data, each);
    return data;
  }

  nn::ModelFile learn(const train::Dataset& data, const Run& run) const override {
    return fit(data, run, vocabulary(), BarFeed::make, {});
  }

  /// Of every event but a passage's first, and with no cues.
  nn::Tensor score(const nn::ModelFile& model, const train::Dataset& data,
                   const Run& /*run*/) const override {
    const Writer writer(model);
    const auto loss = kernels<nn::GradientKernels>().cross_entropy;
    return surprises(data, [&](const train::Sample& piece) {
      const Memory memory = memory_of(piece);
      nn::Stream stream(writer.network);
      std::array<float, event_count> unused_gradient;
      std::array<pianist::Surprise, 4> kinds;
      follow(stream, memory, 0, memory.steps().size() - 1, {},
             [&](std::size_t step, std::span<const float> logits) {
               const int next = memory.steps()[step + 1].event;
               pianist::Surprise& kind = kinds[static_cast<int>(kind_of(next))];
               kind.nats += loss(unused_gradient.data(), logits.data(), next, event_count, 1);
               ++kind.count;
             });
      return kinds;
    });
  }

  train::Evaluation evaluate(const train::Dataset& data, const nn::Tensor& scores,
                             const Run& /*run*/) const override {
    return mean_surprise(data, scores, kind_names);
  }
};

/// Passages follow one another, each after the number 320, which is no event's.
std::vector<float> event_numbers(const Content& input) {
  std::vector<float> numbers;
  for (const Piece& piece : piano_pieces(notes_of(input))) {
    numbers.push_back(event_count);
    for (const int event : to_events(piece.notes)) numbers.push_back(static_cast<float>(event));
  }
  return numbers;
}

}  // namespace

const Recipe& recipe() {
  static const BarsRecipe instance;
  return instance;
}

const FeatureKind& event_features() {
  static const pianist::EventFeatures instance(
      "bars", "typed piano music as 320 kinds of event, one a row", event_numbers);
  return instance;
}

}  // namespace neuma::bars
