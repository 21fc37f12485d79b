#include <neuma/api/recordings.h>
#include <neuma/audio/beat_matrix.h>
#include <neuma/audio/downmix.h>
#include <neuma/audio/key.h>
#include <neuma/audio/loudness.h>
#include <neuma/audio/reader.h>
#include <neuma/base/error.h>
#include <neuma/base/system.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/shipped.h>

#include <algorithm>
#include <utility>

namespace neuma::api {
namespace {

constexpr int mono_rate = audio::beat::rate;

/// Meters a file's own channels, and gives their mix at `mono_rate`.
class Decoding {
 public:
  Decoding(audio::Reader& reader, const corpus::Measures& wanted)
      : reader_(reader), downmix_(reader.format().rate, reader.format().channels) {
    const audio::Format& format = reader.format();
    if (wanted.loudness) meter_.emplace(format.rate, format.channels);
    if (wanted.need_mono()) resampler_.emplace(format.rate, mono_rate, audio::highest_band);
  }

  bool has_ended() const { return has_ended_; }
  std::optional<double> loudness() const { return meter_ ? meter_->lufs() : std::nullopt; }

  /// The next half minute or so.
  void fill(std::vector<float>& mono) {
    const auto keep = [&](std::span<const float> x) {
      mono.insert(mono.end(), x.begin(), x.end());
    };
    const auto resample = [&](std::span<const float> x) {
      if (resampler_) resampler_->push(x, keep);
    };
    mono.clear();
    while (!has_ended_ && mono.size() < audio::beat::frames * audio::beat::frame_size) {
      const std::span<const float> samples = reader_.read();
      has_ended_ = samples.empty();
      if (meter_) meter_->push(samples);
      if (!resampler_) continue;
      has_ended_ ? downmix_.finish(resample) : downmix_.push(samples, resample);
      if (has_ended_) resampler_->finish(keep);
    }
  }

 private:
  audio::Reader& reader_;
  audio::Downmix downmix_;
  std::optional<audio::LoudnessMeter> meter_;
  std::optional<audio::Resampler> resampler_;
  bool has_ended_ = false;
};

/// Starting ffmpeg takes far longer than reading a file's tags, so many files share a run.
std::vector<std::optional<audio::Tags>> tags_of_files(std::span<const train::LabelledFile> files) {
  constexpr std::size_t run = 24;
  std::vector<std::optional<audio::Tags>> tags(files.size());
  parallel_ranges(files.size(), run, [&](std::size_t begin, std::size_t end) {
    std::vector<std::string> paths;
    for (std::size_t i = begin; i < end; ++i) paths.push_back(files[i].path);
    std::ranges::move(audio::read_tags(paths), &tags[begin]);
  });
  return tags;
}

}  // namespace

RecordingAnalyser::RecordingAnalyser(corpus::Measures wanted,
                                     std::optional<nn::ModelFile> genre_model, bool strict)
    : wanted_(wanted), genre_model_(std::move(genre_model)), strict_(strict) {
  if (wanted.genre && !genre_model_) genre_model_ = load_shipped("genre");
  if (wanted.tempo) beats_model_ = load_shipped("beats");
}

corpus::Analysis RecordingAnalyser::analyse(const std::string& path, beats::Grid* grid) const {
  audio::Reader reader(path);
  Decoding decoding = at_place(path, [&] { return Decoding(reader, wanted_); });
  std::optional<beats::Tracker> tracker;
  std::optional<embed::AudioStream> genre;
  std::optional<audio::KeyFinder> keys;
  std::optional<audio::Fingerprinter> fingerprinter;
  if (beats_model_) tracker.emplace(*beats_model_, mono_rate);
  if (genre_model_ && wanted_.genre)
    genre.emplace(*genre_model_, embed::AudioStreamOptions{mono_rate, 1, embed::Timing::may_block});
  if (wanted_.key) keys.emplace(mono_rate);
  if (wanted_.fingerprint) fingerprinter.emplace();

  // Where a long file has the threads to itself, one stretch is measured while the next is decoded.
  std::vector<float> current, next;
  for (decoding.fill(current); !current.empty() || !decoding.has_ended(); current.swap(next)) {
    parallel_for(5, [&](std::size_t task) {
      if (task == 0) decoding.fill(next);
      if (task == 1 && keys) keys->push(current);
      if (task == 2 && fingerprinter) fingerprinter->push(current);
      if (task == 3 && tracker) tracker->push(current);
      if (task == 4 && genre) genre->push(current);
    });
  }
  if (strict_ && !reader.repairs().empty()) fail(path, ": ", reader.repairs()[0]);

  corpus::Analysis analysis{
      .file = path,
      .seconds = static_cast<double>(reader.frames_read()) / reader.format().rate,
      .tempo = 0};
  corpus::Recording& recording = analysis.recording.emplace();
  recording.loudness = decoding.loudness();
  recording.is_damaged = !reader.repairs().empty();
  if (fingerprinter) recording.fingerprint = fingerprinter->finish();
  if (const std::optional<audio::KeyEstimate> found = keys ? keys->finish() : std::nullopt)
    analysis.key = {{found->tonic, found->minor}, found->confidence};
  if (tracker) {
    beats::Grid found = tracker->finish();
    analysis.tempo = found.tempo;
    if (grid != nullptr) *grid = std::move(found);
  }
  if (genre) genre->flush();
  if (genre && !genre->unfamiliar()) {
    recording.genre = genre->labels()[genre->label()];
    recording.genre_score = genre->scores()[genre->label()];
  }
  return analysis;
}

std::vector<corpus::Analysis> RecordingAnalyser::analyse_files(
    std::span<const train::LabelledFile> files, train::Monitor& monitor) const {
  if (wanted_.tags && !Process::is_on_path("ffmpeg"))
    monitor.note("artist, title and genre_tag are empty: tags need ffmpeg, which is not on PATH");
  std::vector<corpus::Analysis> analyses(files.size());
  std::vector<std::optional<audio::Tags>> tags(files.size());
  const auto read = [&](std::size_t i) {
    const std::optional<audio::Tags>& own = tags[i];
    // A file that gave no tags may be no audio at all, which only its reader can say.
    if (wanted_.need_samples() || strict_ || !own) analyses[i] = analyse(files[i].path);
    analyses[i].file = files[i].path;
    corpus::Recording recording = std::move(analyses[i].recording).value_or(corpus::Recording());
    recording.tags = own.value_or(audio::Tags());
    analyses[i].recording = std::move(recording);
  };
  with_workers([&] {
    if (wanted_.tags) tags = tags_of_files(files);
    train::for_each_file(files, monitor, read, [](std::size_t /*file*/) {});
  });
  return analyses;
}

}  // namespace neuma::api
