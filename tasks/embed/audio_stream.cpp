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
#include <cmath>
#include <utility>

namespace neuma::embed {
namespace {

namespace beat = audio::beat;
using audio::Sink;
using Samples = std::span<const float>;

constexpr std::size_t block_samples = beat::frames * beat::frame_size;

/// From mono samples to a model's input for each block.
class FrontEnd {
 public:
  virtual ~FrontEnd() = default;
  virtual void push(Samples samples, Sink sink) = 0;
  /// Ends the recording. Without a sink, what is left is dropped.
  virtual void finish(const Sink* sink) = 0;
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

class Descriptors final : public Blocks {
 public:
  using Blocks::Blocks;

 private:
  void add(Samples samples) override {
    block_.insert(block_.end(), samples.begin(), samples.end());
  }
  void end_block(const Sink* sink) override {
    if (sink != nullptr) (*sink)(genre::descriptors_of(block_).values);
    block_.clear();
  }

  std::vector<float> block_;
};

}  // namespace

struct AudioStream::State {
  std::size_t channels = 0;
  std::vector<std::string> labels;
  std::unique_ptr<FrontEnd> front_end;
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
      front_end = std::make_unique<Descriptors>(rate);
      batch = {1, genre::descriptor_count};
    } else {
      fail("expected a model of audio, from the recipe genre, genre-mlp or genre-elman");
    }
  }

  std::size_t steps() const { return batch.rank() == 3 ? batch[1] : 1; }

  /// A sequence of outputs gives their mean.
  void score(Samples x) {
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
  const std::string kind = feature_kind(model);
  s.choose_front_end(kind, options.rate);
  if (model.parts().empty()) fail("the model has no parts");
  s.predictor = model.parts()[0].predictor;
  const auto* network = dynamic_cast<const nn::Model*>(s.predictor.get());
  if (!options.may_block && (network == nullptr || kind == "descriptors")) {
    fail("this model allocates at the end of each 30 s: let the stream block, and feed it outside ",
         "the audio callback, or use a model from the recipe genre-mlp or genre-elman");
  }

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
  if (s.tally.ended && !samples.empty()) s.tally.clear();
  const std::size_t before = s.tally.blocks;
  float mono[256];
  while (!samples.empty()) {
    const std::size_t frames = std::min(std::size(mono), samples.size() / s.channels);
    kernels<audio::SampleKernels>().mix_down(samples.data(), frames, s.channels, mono);
    // One wild value would spoil all later scores. The square of this one is still finite.
    for (float& sample : std::span(mono, frames)) sample = std::abs(sample) < 1e15F ? sample : 0;
    s.front_end->push({mono, frames}, [&](Samples x) { s.score(x); });
    samples = samples.subspan(frames * s.channels);
  }
  return s.tally.blocks > before;
}

bool AudioStream::flush() {
  State& s = *state_;
  const std::size_t before = s.tally.blocks;
  const auto score = [&](Samples x) { s.score(x); };
  const Sink sink = score;
  s.front_end->finish(&sink);
  s.tally.ended = true;
  return s.tally.blocks > before;
}

void AudioStream::reset() {
  state_->front_end->finish(nullptr);
  state_->tally.clear();
}

int AudioStream::channels() const { return static_cast<int>(state_->channels); }
const std::vector<std::string>& AudioStream::labels() const { return state_->labels; }
std::size_t AudioStream::blocks() const { return state_->tally.blocks; }
std::span<const float> AudioStream::scores() const { return state_->mean; }
std::span<const float> AudioStream::latest() const { return state_->latest; }
std::size_t AudioStream::label() const { return state_->tally.best(); }

}  // namespace neuma::embed
