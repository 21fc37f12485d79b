#include <neuma/audio/beat_matrix.h>
#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tasks/embed/tally.h>
#include <neuma/tasks/genre/blocks.h>
#include <neuma/tasks/genre/descriptors.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

namespace neuma::embed {
namespace {

namespace beat = audio::beat;
using audio::Sink;
using Samples = std::span<const float>;

constexpr std::size_t block_samples = beat::frames * beat::frame_size;

/// From mono samples to one row of floats for each block.
class FrontEnd {
 public:
  virtual ~FrontEnd() = default;
  virtual void push(Samples samples, Sink sink) = 0;
  /// Ends the recording. Without a sink, what is left is dropped.
  virtual void finish(const Sink* sink) = 0;
  /// Within a sink: puts its `block` at the start of `place`, which is as large as any block.
  virtual void hand_over(Samples block, Floats& place) {
    std::copy(block.begin(), block.end(), place.begin());
  }
};

class BeatMatrices final : public FrontEnd {
 public:
  explicit BeatMatrices(int rate) : analyzer_(rate) {}
  void push(Samples samples, Sink sink) override { analyzer_.push(samples, sink); }
  void finish(const Sink* sink) override {
    sink != nullptr ? analyzer_.finish(*sink) : analyzer_.finish([](Samples /*matrix*/) {});
  }

 private:
  audio::BeatAnalyzer analyzer_;
};

/// Resamples, and cuts where `genre::for_each_block` cuts a file.
class Blocks : public FrontEnd {
 public:
  explicit Blocks(int rate) : resampler_(rate, beat::rate, audio::highest_band) {}

  void push(Samples samples, Sink sink) final {
    resampler_.push(samples, [&](Samples resampled) { cut(resampled, &sink); });
  }
  void finish(const Sink* sink) final {
    resampler_.finish([&](Samples resampled) { cut(resampled, sink); });
    end_block(heard_ >= (has_block_ ? block_samples / 2 : beat::frame_size) ? sink : nullptr);
    heard_ = 0;
    has_block_ = false;
  }

 private:
  virtual void add(Samples part_of_block) = 0;
  virtual void end_block(const Sink* sink) = 0;

  void cut(Samples samples, const Sink* sink) {
    while (!samples.empty()) {
      const std::size_t count = std::min(block_samples - heard_, samples.size());
      add(samples.first(count));
      samples = samples.subspan(count);
      heard_ += count;
      if (heard_ < block_samples) return;
      end_block(sink);
      heard_ = 0;
      has_block_ = true;
    }
  }

  audio::Resampler resampler_;
  std::size_t heard_ = 0;
  bool has_block_ = false;
};

class Spectra final : public Blocks {
 public:
  using Blocks::Blocks;

 private:
  void keep(Samples rows) {
    std::copy(rows.begin(), rows.end(), spectra_.data() + filled_);
    filled_ += rows.size();
  }
  void add(Samples samples) override {
    stft_.push(samples, [&](Samples rows) { keep(rows); });
  }
  void end_block(const Sink* sink) override {
    stft_.finish([&](Samples rows) { keep(rows); });
    const std::size_t heard = std::exchange(filled_, 0);
    if (sink == nullptr) return;
    genre::compress_energies({spectra_.data(), heard});
    for (std::size_t i = heard; i < spectra_.size(); ++i) spectra_[i] = spectra_[i - heard];
    (*sink)(spectra_);
  }

  audio::Stft stft_{audio::band_energies(genre::spectrum_bands)};
  Floats spectra_ = Floats(beat::frames * genre::spectrum_bands);
  std::size_t filled_ = 0;
};

/// The samples themselves, since descriptors are made from a whole block at once.
class Sound final : public Blocks {
 public:
  using Blocks::Blocks;
  // A copy of 30 s would take too long for a callback.
  void hand_over(Samples /*block*/, Floats& place) override { block_.swap(place); }

 private:
  void add(Samples samples) override {
    std::copy(samples.begin(), samples.end(), block_.data() + filled_);
    filled_ += samples.size();
  }
  void end_block(const Sink* sink) override {
    const std::size_t heard = std::exchange(filled_, 0);
    if (sink != nullptr) (*sink)({block_.data(), heard});
  }

  Floats block_ = Floats(block_samples);
  std::size_t filled_ = 0;
};

/// A block on its way to the thread that scores it, which owns it while `is_present`.
struct Waiting {
  Floats values;
  std::size_t size = 0;
  bool starts_recording = false;
  std::atomic<bool> is_present = false;
};

}  // namespace

struct AudioStream::State {
  // The side that listens.
  std::size_t channels = 0;
  std::unique_ptr<FrontEnd> front_end;
  std::size_t blocks_heard = 0;
  bool ended = false;  // The tally is of a recording that is over.

  bool is_deferred = false;
  Waiting waiting;
  std::atomic<std::size_t> missed = 0;

  // The side that scores.
  std::vector<std::string> labels;
  bool describes = false;
  nn::Shape batch;  // One block's input.
  std::shared_ptr<const nn::Predictor> predictor;
  std::optional<nn::Session> session;  // If it is a network.
  std::vector<double> sums;
  std::vector<float> outputs, latest, mean;
  Tally tally;

  void choose_front_end(const std::string& kind, int rate) {
    if (kind == "beat") {
      front_end = std::make_unique<BeatMatrices>(rate);
      batch = {1, beat::size};
    } else if (kind == "spectrum") {
      front_end = std::make_unique<Spectra>(rate);
      batch = {1, beat::frames, genre::spectrum_bands};
    } else if (kind == "descriptors") {
      front_end = std::make_unique<Sound>(rate);
      describes = true;
      batch = {1, genre::descriptor_count};
    } else {
      fail("expected a model of audio, from the recipe genre, genre-mlp or genre-elman");
    }
  }

  std::size_t steps() const { return batch.rank() == 3 ? batch[1] : 1; }

  void take(Samples block) {
    ++blocks_heard;
    if (!is_deferred) return score(block);
    if (waiting.is_present) {
      ++missed;
      return;
    }
    front_end->hand_over(block, waiting.values);
    waiting.size = block.size();
    waiting.starts_recording = std::exchange(ended, false);
    waiting.is_present = true;
  }

  void score(Samples block) {
    const FlushDenormals flush;
    describes ? predict(genre::descriptors_of(block).values) : predict(block);
  }

  /// A sequence of outputs gives their mean.
  void predict(Samples x) {
    if (!session) return tally.add(predictor->predict({batch, x}));
    const nn::Values& y = session->run({x.data(), 1, steps(), batch.back()});
    for (std::size_t c = 0; c < y.channels; ++c) {
      double sum = 0;
      for (std::size_t t = 0; t < y.time; ++t) sum += y.at(0, t)[c];
      outputs[c] = static_cast<float>(sum / static_cast<double>(y.time));
    }
    tally.add(outputs);
  }
};

AudioStream::AudioStream(const nn::ModelFile& model, const AudioStreamOptions& options)
    : state_(std::make_unique<State>()) {
  if (options.channels < 1 || options.channels > most_channels)
    fail("expected 1 to ", most_channels, " channels, found ", options.channels);
  State& s = *state_;
  s.channels = options.channels;
  s.choose_front_end(feature_kind(model), options.rate);
  if (model.parts().empty()) fail("the model has no parts");
  s.predictor = model.parts()[0].predictor;
  const auto* network = dynamic_cast<const nn::Model*>(s.predictor.get());
  if (options.timing == Timing::real_time && (network == nullptr || s.describes)) {
    fail("this model allocates at the end of each 30 s: choose deferred timing and score on ",
         "another thread, or use a model from the recipe genre-mlp or genre-elman");
  }
  s.is_deferred = options.timing == Timing::deferred;
  if (s.is_deferred) s.waiting.values.resize(s.describes ? block_samples : s.batch.elements());

  // A trial shows now whatever would fail later.
  s.labels = score_names(model);
  s.outputs.resize(s.predictor->predict(nn::Tensor(s.batch)).shape().back());
  check_outputs(s.outputs.size(), s.labels.size());
  if (network != nullptr) s.session.emplace(*network, 1, s.steps());
  s.sums.resize(s.labels.size());
  s.latest = s.mean = std::vector<float>(s.labels.size());
  s.tally = {s.sums, s.latest, s.mean};
}

AudioStream::AudioStream(AudioStream&&) noexcept = default;
AudioStream& AudioStream::operator=(AudioStream&&) noexcept = default;
AudioStream::~AudioStream() = default;

bool AudioStream::push(std::span<const float> samples) {
  State& s = *state_;
  if (samples.size() % s.channels != 0)
    fail("expected whole frames of ", s.channels, " channels, found ", samples.size(), " samples");
  const FlushDenormals flush;
  if (!s.is_deferred && !samples.empty() && std::exchange(s.ended, false)) s.tally.clear();
  const std::size_t before = s.blocks_heard;
  float mono[256];
  while (!samples.empty()) {
    const std::size_t frames = std::min(std::size(mono), samples.size() / s.channels);
    kernels<audio::SampleKernels>().mix_down(samples.data(), frames, s.channels, mono);
    // One wild value would spoil all later scores. The square of this one is still finite.
    for (float& sample : std::span(mono, frames)) sample = std::abs(sample) < 1e15F ? sample : 0;
    s.front_end->push({mono, frames}, [&](Samples block) { s.take(block); });
    samples = samples.subspan(frames * s.channels);
  }
  return s.blocks_heard > before;
}

bool AudioStream::flush() {
  State& s = *state_;
  const std::size_t before = s.blocks_heard;
  const auto take = [&](Samples block) { s.take(block); };
  const Sink sink = take;
  s.front_end->finish(&sink);
  s.ended = true;
  return s.blocks_heard > before;
}

void AudioStream::reset() {
  State& s = *state_;
  s.front_end->finish(nullptr);
  s.ended = true;
  if (!s.is_deferred) s.tally.clear();
}

bool AudioStream::score() {
  State& s = *state_;
  if (!s.waiting.is_present) return false;
  if (s.waiting.starts_recording) s.tally.clear();
  s.score({s.waiting.values.data(), s.waiting.size});
  s.waiting.is_present = false;
  return true;
}

std::size_t AudioStream::missed() const { return state_->missed; }
int AudioStream::channels() const { return static_cast<int>(state_->channels); }
const std::vector<std::string>& AudioStream::labels() const { return state_->labels; }
std::size_t AudioStream::blocks() const { return state_->tally.blocks; }
std::span<const float> AudioStream::scores() const { return state_->mean; }
std::span<const float> AudioStream::latest() const { return state_->latest; }
std::size_t AudioStream::label() const { return state_->tally.best(); }

}  // namespace neuma::embed
