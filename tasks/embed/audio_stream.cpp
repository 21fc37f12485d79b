#include <neuma/audio/descriptors.h>
#include <neuma/audio/downmix.h>
#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tasks/embed/tally.h>
#include <neuma/tasks/listening.h>
#include <neuma/tasks/sound/scorer.h>
#include <neuma/train/doubt.h>
#include <neuma/train/familiarity.h>
#include <neuma/train/task.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

namespace neuma::embed {
namespace {

using Samples = std::span<const float>;
using Sink = FunctionRef<void(Samples row, float weight)>;

/// The windows of a model of sounds that can wait in a deferred stream: those of 6 s or more.
constexpr std::size_t waiting_windows = 64;

/// For genre models: from mono samples to a row for each block of 30 s.
struct Blocks {
  audio::Resampler resampler;
  audio::FrontEnd front_end;

  void push(Samples mono, bool is_last, Sink sink) {
    const auto take = [&](Samples row, const audio::Block& block) { sink(row, block.weight()); };
    const auto hear = [&](Samples resampled) { front_end.push(resampled, take); };
    resampler.push(mono, hear);
    if (!is_last) return;
    resampler.finish(hear);
    front_end.finish(take);
  }
};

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
  std::optional<Blocks> blocks;  // One of these two.
  std::optional<sound::Windows> windows;
  std::vector<float> cleaned = std::vector<float>(256 * channels);
  std::size_t blocks_heard = 0;
  bool ended = false;  // The tally is of a recording that is over.

  bool is_deferred = false;
  std::vector<Waiting> waiting;  // A ring.
  std::size_t handed = 0;
  std::atomic<std::size_t> missed = 0;
  std::atomic<bool> ended_blank = false;       // The latest recording ended without a block.
  bool has_samples = false, is_blank = false;  // This recording has begun, and has no block yet.

  // The side that scores.
  std::vector<std::string> labels;
  std::size_t taken = 0;                // From `waiting`.
  std::optional<sound::Scorer> scorer;  // For a model of sounds, in place of the next four.
  bool describes = false;
  int version = 0;  // Of the descriptors.
  nn::Shape batch;  // One block's input.
  std::shared_ptr<const nn::Predictor> predictor;
  std::optional<nn::Session> session;  // If it is a network.
  std::vector<double> sums;
  std::vector<float> outputs, latest, mean;
  Tally tally;
  std::optional<train::Familiarity> familiarity;
  std::optional<train::Doubt> doubt;
  double strange_votes = 0, votes = 0;  // A block has one, and a window its weight.

  std::size_t steps() const { return batch.rank() == 3 ? batch[1] : 1; }

  void hear(Samples mono, bool is_last, Sink sink) {
    if (blocks) return blocks->push(mono, is_last, sink);
    const auto take = [&](const sound::Window& window) { sink(window.powers, window.weight); };
    windows->push(mono, take);
    if (is_last) windows->finish(take);
  }

  /// Passes on what each stage still holds, and ends the recording.
  void finish(Sink sink) {
    const FlushDenormals flush;
    downmix.finish([&](Samples mono) { hear(mono, false, sink); });
    hear({}, true, sink);
    ended = true;
    has_samples = false;
  }

  void take(Samples row, float weight) {
    ++blocks_heard;
    is_blank = false;
    if (!is_deferred) return score(row, weight);
    Waiting& place = waiting[handed % waiting.size()];
    if (place.is_present) {
      ++missed;
      return;
    }
    blocks ? blocks->front_end.hand_over(row, place.values)
           : nn::copy(place.values.data(), row.data(), row.size());
    place.size = row.size();
    place.weight = weight;
    place.starts_recording = std::exchange(ended, false);
    ended_blank = false;
    place.is_present = true;
    ++handed;
  }

  void forget() {
    tally.clear();
    strange_votes = votes = 0;
  }

  void vote(bool is_strange, double count) {
    strange_votes += is_strange ? count : 0;
    votes += count;
  }

  void score(Samples block, float weight) {
    const FlushDenormals flush;
    if (scorer) {
      tally.add(scorer->score(block), weight);
      return vote(scorer->is_strange(), weight);
    }
    describes ? predict(audio::descriptors_of(block, {version}).values, weight)
              : predict(block, weight);
  }

  /// A sequence of outputs gives their mean.
  void predict(Samples x, float weight) {
    const bool is_strange = familiarity && familiarity->is_strange(x);
    if (!session) {
      const nn::Tensor row(batch, x), scores = predictor->predict(row);
      vote(is_strange || (doubt && doubt->is_doubtful(row, scores)), 1);
      return tally.add(scores, weight);
    }
    vote(is_strange, 1);
    const nn::Values& y = session->run({x.data(), 1, steps(), batch.back()});
    for (std::size_t c = 0; c < y.channels; ++c) {
      double sum = 0;
      for (std::size_t t = 0; t < y.time; ++t) sum += y.at(0, t)[c];
      outputs[c] = static_cast<float>(sum / static_cast<double>(y.time));
    }
    tally.add(outputs, weight);
  }

  void make_room(std::size_t count, std::size_t size) {
    waiting = std::vector<Waiting>(is_deferred ? count : 0);
    for (Waiting& place : waiting) place.values.resize(size);
  }

  void prepare_for_sounds(const nn::ModelFile& model, int rate) {
    windows.emplace(scorer.emplace(model).front_end(), rate);
    make_room(waiting_windows, scorer->tables().window_size());
    check_outputs(scorer->outputs(), labels.size());
  }

  void prepare_for_music(const nn::ModelFile& model, const AudioStreamOptions& options) {
    const std::optional<Listening> how = listening_for(model.info.find("features"));
    if (!how) fail("expected a model of audio, on beat matrices, spectra or descriptors");
    blocks.emplace(
        Blocks{{options.rate, audio::beat::rate, audio::highest_band}, how->front_end()});
    describes = how->kind == audio::FrontEnd::Kind::samples;
    version = how->version;
    batch = how->shape.batched(1);
    if (model.parts().empty()) fail("the model has no parts");
    predictor = model.parts()[0].predictor;
    const auto* network = dynamic_cast<const nn::Model*>(predictor.get());
    if (options.timing == Timing::real_time && (network == nullptr || describes)) {
      fail("this model allocates at the end of each 30 s: choose deferred timing and score on ",
           "another thread, or use a network on beat matrices or spectra (genre-mlp, genre-elman)");
    }
    make_room(1, blocks->front_end.longest_row());

    // A trial shows now whatever would fail later.
    outputs.resize(predictor->predict(nn::Tensor(batch)).shape().back());
    check_outputs(outputs.size(), labels.size());
    if (network != nullptr) session.emplace(*network, 1, steps());
    tally.tempers =
        how->gate.needs_music && train::task_of(model.info["features"]) == train::Task::classes;
    if (train::Familiarity::is_in(model)) familiarity.emplace(model, batch.elements());
    if (train::Doubt::is_in(model)) doubt.emplace(model);
  }
};

AudioStream::AudioStream(const nn::ModelFile& model, const AudioStreamOptions& options) {
  if (options.channels < 1 || options.channels > most_channels)
    fail("expected 1 to ", most_channels, " channels, found ", options.channels);
  const auto channels = static_cast<std::size_t>(options.channels);
  state_.reset(new State{channels, {options.rate, channels}});
  State& s = *state_;
  s.is_deferred = options.timing == Timing::deferred;
  s.labels = score_names(model);
  s.sums.resize(s.labels.size());
  s.latest = s.mean = std::vector<float>(s.labels.size());
  s.tally = {s.sums, s.latest, s.mean};
  sound::is_model_of_sounds(model) ? s.prepare_for_sounds(model, options.rate)
                                   : s.prepare_for_music(model, options);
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
  const auto take = [&](Samples row, float weight) { s.take(row, weight); };
  while (!samples.empty()) {
    const std::size_t count = std::min(s.cleaned.size(), samples.size());
    // One wild value would spoil all later scores. The square of this one is still finite.
    for (std::size_t i = 0; i < count; ++i)
      s.cleaned[i] = std::abs(samples[i]) < 1e15F ? samples[i] : 0;
    s.downmix.push({s.cleaned.data(), count}, [&](Samples mono) { s.hear(mono, false, take); });
    samples = samples.subspan(count);
  }
  return s.blocks_heard > before;
}

bool AudioStream::flush() {
  State& s = *state_;
  const std::size_t before = s.blocks_heard;
  s.finish([&](Samples row, float weight) { s.take(row, weight); });
  if (std::exchange(s.is_blank, false)) s.ended_blank = true;
  return s.blocks_heard > before;
}

void AudioStream::reset() {
  State& s = *state_;
  s.is_blank = false;
  s.finish([](Samples /*row*/, float /*weight*/) {});
  if (!s.is_deferred) s.forget();
}

bool AudioStream::score() {
  State& s = *state_;
  if (!s.is_deferred) return false;
  const std::size_t before = s.taken;
  for (; s.taken < before + s.waiting.size(); ++s.taken) {
    Waiting& place = s.waiting[s.taken % s.waiting.size()];
    if (!place.is_present) break;
    if (place.starts_recording) s.forget();
    s.score({place.values.data(), place.size}, place.weight);
    place.is_present = false;
  }
  if (s.taken == before && s.ended_blank.exchange(false)) s.forget();
  return s.taken > before;
}

std::size_t AudioStream::missed() const { return state_->missed; }
int AudioStream::channels() const { return static_cast<int>(state_->channels); }
const std::vector<std::string>& AudioStream::labels() const { return state_->labels; }
std::size_t AudioStream::blocks() const { return state_->tally.blocks; }
std::span<const float> AudioStream::scores() const { return state_->mean; }
std::span<const float> AudioStream::latest() const { return state_->latest; }
std::size_t AudioStream::label() const { return state_->tally.best(); }

bool AudioStream::unfamiliar() const {
  return !has_label() || 2 * state_->strange_votes > state_->votes;
}

}  // namespace neuma::embed
