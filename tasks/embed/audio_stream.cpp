#include <neuma/audio/descriptors.h>
#include <neuma/audio/downmix.h>
#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tasks/embed/tally.h>
#include <neuma/tasks/listening.h>
#include <neuma/train/familiarity.h>
#include <neuma/train/task.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

namespace neuma::embed {
namespace {

using Samples = std::span<const float>;
using Sink = audio::FrontEnd::RowSink;

/// A block on its way to the thread that scores it, which owns it while `is_present`.
struct Waiting {
  Floats values;
  std::size_t size = 0;
  float weight = 0;
  bool starts_recording = false;
  std::atomic<bool> is_present = false;
};

}  // namespace

struct AudioStream::State {
  // The side that listens.
  std::size_t channels;
  audio::Downmix downmix;
  audio::Resampler resampler;
  audio::FrontEnd front_end;
  std::vector<float> cleaned = std::vector<float>(256 * channels);
  std::size_t blocks_heard = 0;
  bool ended = false;  // The tally is of a recording that is over.

  bool is_deferred = false;
  Waiting waiting;
  std::atomic<std::size_t> missed = 0;
  std::atomic<bool> ended_blank = false;       // The latest recording ended without a block.
  bool has_samples = false, is_blank = false;  // This recording has begun, and has no block yet.

  // The side that scores.
  std::vector<std::string> labels;
  bool describes = false;
  nn::Shape batch;  // One block's input.
  std::shared_ptr<const nn::Predictor> predictor;
  std::optional<nn::Session> session;  // If it is a network.
  std::vector<double> sums;
  std::vector<float> outputs, latest, mean;
  Tally tally;
  std::optional<train::Familiarity> familiarity;
  std::size_t strange_blocks = 0;

  std::size_t steps() const { return batch.rank() == 3 ? batch[1] : 1; }

  void hear(Samples mono, Sink sink) {
    resampler.push(mono, [&](Samples resampled) { front_end.push(resampled, sink); });
  }

  /// Passes on what each stage still holds, and ends the recording.
  void finish(Sink sink) {
    const FlushDenormals flush;
    downmix.finish([&](Samples mono) { hear(mono, sink); });
    resampler.finish([&](Samples resampled) { front_end.push(resampled, sink); });
    front_end.finish(sink);
    ended = true;
    has_samples = false;
  }

  void take(Samples row, const audio::Block& block) {
    ++blocks_heard;
    is_blank = false;
    if (!is_deferred) return score(row, block.weight());
    if (waiting.is_present) {
      ++missed;
      return;
    }
    front_end.hand_over(row, waiting.values);
    waiting.size = row.size();
    waiting.weight = block.weight();
    waiting.starts_recording = std::exchange(ended, false);
    ended_blank = false;
    waiting.is_present = true;
  }

  void forget() {
    tally.clear();
    strange_blocks = 0;
  }

  void score(Samples block, float weight) {
    const FlushDenormals flush;
    describes ? predict(audio::descriptors_of(block).values, weight) : predict(block, weight);
  }

  /// A sequence of outputs gives their mean.
  void predict(Samples x, float weight) {
    if (familiarity && familiarity->is_strange(x)) ++strange_blocks;
    if (!session) return tally.add(predictor->predict({batch, x}), weight);
    const nn::Values& y = session->run({x.data(), 1, steps(), batch.back()});
    for (std::size_t c = 0; c < y.channels; ++c) {
      double sum = 0;
      for (std::size_t t = 0; t < y.time; ++t) sum += y.at(0, t)[c];
      outputs[c] = static_cast<float>(sum / static_cast<double>(y.time));
    }
    tally.add(outputs, weight);
  }
};

AudioStream::AudioStream(const nn::ModelFile& model, const AudioStreamOptions& options) {
  if (options.channels < 1 || options.channels > most_channels)
    fail("expected 1 to ", most_channels, " channels, found ", options.channels);
  const std::optional<Listening> how = listening_for(model.info.find("features"));
  if (!how) fail("expected a model of audio, on beat matrices, spectra or descriptors");
  const auto channels = static_cast<std::size_t>(options.channels);
  state_.reset(new State{channels,
                         {options.rate, channels},
                         {options.rate, audio::beat::rate, audio::highest_band},
                         how->front_end()});
  State& s = *state_;
  s.describes = how->kind == audio::FrontEnd::Kind::samples;
  s.batch = how->shape.batched(1);
  if (model.parts().empty()) fail("the model has no parts");
  s.predictor = model.parts()[0].predictor;
  const auto* network = dynamic_cast<const nn::Model*>(s.predictor.get());
  if (options.timing == Timing::real_time && (network == nullptr || s.describes)) {
    fail("this model allocates at the end of each 30 s: choose deferred timing and score on ",
         "another thread, or use a network on beat matrices or spectra (genre-mlp, genre-elman)");
  }
  s.is_deferred = options.timing == Timing::deferred;
  if (s.is_deferred) s.waiting.values.resize(s.front_end.longest_row());

  // A trial shows now whatever would fail later.
  s.labels = score_names(model);
  s.outputs.resize(s.predictor->predict(nn::Tensor(s.batch)).shape().back());
  check_outputs(s.outputs.size(), s.labels.size());
  if (network != nullptr) s.session.emplace(*network, 1, s.steps());
  s.sums.resize(s.labels.size());
  s.latest = s.mean = std::vector<float>(s.labels.size());
  s.tally = {
      s.sums, s.latest, s.mean,
      how->gate.needs_music && train::task_of(model.info["features"]) == train::Task::classes};
  if (train::Familiarity::is_in(model)) s.familiarity.emplace(model, s.batch.elements());
}

AudioStream::AudioStream(AudioStream&&) noexcept = default;
AudioStream& AudioStream::operator=(AudioStream&&) noexcept = default;
AudioStream::~AudioStream() = default;

bool AudioStream::push(std::span<const float> samples) {
  State& s = *state_;
  if (samples.size() % s.channels != 0)
    fail("expected whole frames of ", s.channels, " channels, found ", samples.size(), " samples");
  const FlushDenormals flush;
  if (!s.is_deferred && !samples.empty() && std::exchange(s.ended, false)) s.forget();
  const std::size_t before = s.blocks_heard;
  s.is_blank = s.is_blank || (!samples.empty() && !std::exchange(s.has_samples, true));
  const auto take = [&](Samples row, const audio::Block& block) { s.take(row, block); };
  while (!samples.empty()) {
    const std::size_t count = std::min(s.cleaned.size(), samples.size());
    // One wild value would spoil all later scores. The square of this one is still finite.
    for (std::size_t i = 0; i < count; ++i)
      s.cleaned[i] = std::abs(samples[i]) < 1e15F ? samples[i] : 0;
    s.downmix.push({s.cleaned.data(), count}, [&](Samples mono) { s.hear(mono, take); });
    samples = samples.subspan(count);
  }
  return s.blocks_heard > before;
}

bool AudioStream::flush() {
  State& s = *state_;
  const std::size_t before = s.blocks_heard;
  s.finish([&](Samples row, const audio::Block& block) { s.take(row, block); });
  if (std::exchange(s.is_blank, false)) s.ended_blank = true;
  return s.blocks_heard > before;
}

void AudioStream::reset() {
  State& s = *state_;
  s.is_blank = false;
  s.finish([](Samples /*row*/, const audio::Block& /*block*/) {});
  if (!s.is_deferred) s.forget();
}

bool AudioStream::score() {
  State& s = *state_;
  if (!s.waiting.is_present) {
    if (s.is_deferred && s.ended_blank.exchange(false)) s.forget();
    return false;
  }
  if (s.waiting.starts_recording) s.forget();
  s.score({s.waiting.values.data(), s.waiting.size}, s.waiting.weight);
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

bool AudioStream::unfamiliar() const {
  return !has_label() || 2 * state_->strange_blocks > blocks();
}

}  // namespace neuma::embed
