#include <neuma/api/music_files.h>
#include <neuma/api/recordings.h>
#include <neuma/api/scores.h>
#include <neuma/audio/reader.h>
#include <neuma/base/file_kind.h>
#include <neuma/base/files.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/content.h>
#include <neuma/tasks/corpus/catalogue.h>
#include <neuma/tasks/corpus/pages.h>
#include <neuma/tasks/recording_copies.h>

#include <algorithm>
#include <utility>

namespace neuma::api {
namespace {

/// By the ending, or else by the content.
bool is_sound(const std::string& path) try {
  if (has_ending(path, midi::file_endings)) return false;
  return has_ending(path, audio::endings) || identify(path).kind == FileKind::audio;
} catch (const Error&) {
  return false;  // Its reader will say what is wrong.
}

}  // namespace

MusicFiles::MusicFiles(const Call& call)
    : call_(call), wants_copies_(call.flags.flag("duplicates")) {
  for (train::LabelledFile& file : call.files(call.arguments, music_endings())) {
    is_audio_.push_back(is_sound(file.path));
    (is_audio_.back() ? recordings_ : pieces_).push_back(std::move(file));
  }
}

Table MusicFiles::table() const {
  // Where there is no file at all, that is the fault to report, and not a column of the query.
  const bool lacks_files = is_audio_.empty() || std::ranges::none_of(call_.arguments, &exists);
  const corpus::Media media{!pieces_.empty() || lacks_files, !recordings_.empty() || lacks_files};
  return corpus::catalogue_of(analyses_, media, wants_copies_ ? &copies_ : nullptr);
}

bool MusicFiles::analyse(std::span<const std::string> columns) {
  const bool strict = call_.flags.flag("strict");
  std::optional<nn::ModelFile> genre_model = own_audio_model();
  if (!pieces_.empty() || (!genre_model && call_.flags.is_given("model")))
    finder_ = genre_model ? melody::load_finder() : melody_finder(call_);
  std::vector<corpus::Analysis> pieces, recordings;
  if (finder_ && !pieces_.empty()) {
    pieces = corpus::analyse_files(pieces_, *finder_, call_.result,
                                   {.strict = strict, .fingerprints = wants_copies_});
  }
  if (!recordings_.empty()) {
    corpus::Measures measures = corpus::measures_for(columns);
    measures.fingerprint = wants_copies_;
    recordings = RecordingAnalyser(measures, std::move(genre_model), strict)
                     .analyse_files(recordings_, call_.result);
  }
  merge(std::move(pieces), std::move(recordings));
  if (wants_copies_) find_copies();
  return !analyses_.empty();
}

std::vector<std::string> MusicFiles::paths() const {
  std::vector<std::string> paths;
  for (const std::size_t i : corpus::files_with_copies(copies_)) paths.push_back(analyses_[i].file);
  for (std::size_t i = 0; i < analyses_.size() && !wants_copies_; ++i)
    paths.push_back(analyses_[i].file);
  return paths;
}

void MusicFiles::add_melodies(train::Page& page, const Table& table,
                              std::span<const std::size_t> rows) const {
  if (finder_ && !pieces_.empty()) corpus::add_melodies(page, table, rows, analyses_, *finder_);
}

std::optional<nn::ModelFile> MusicFiles::own_audio_model() const {
  if (!call_.flags.is_given("model") || recordings_.empty()) return std::nullopt;
  const std::string name = call_.flags.text("model");
  nn::ModelFile model = call_.load_model(name);
  if (!at_place(name, [&] { return recipe_of(model).reads(".wav"); })) return std::nullopt;
  if (model.info["labels"].items().empty())
    misuse(name, ": `model` must give each recording one label, for the column genre");
  return model;
}

/// In the order of the files, without those that could not be read.
void MusicFiles::merge(std::vector<corpus::Analysis> pieces,
                       std::vector<corpus::Analysis> recordings) {
  auto piece = pieces.begin(), recording = recordings.begin();
  auto midi_file = pieces_.begin();
  analyses_.reserve(pieces.size() + recordings.size());
  for (const bool is_audio : is_audio_) {
    if (is_audio) {
      if (!recording->file.empty()) analyses_.push_back(std::move(*recording));
      ++recording;
    } else if (const std::string& path = (midi_file++)->path;
               piece != pieces.end() && piece->file == path) {
      analyses_.push_back(std::move(*piece++));
    }
  }
}

/// A recording is never the copy of a MIDI file.
void MusicFiles::find_copies() {
  std::vector<std::size_t> pieces, recordings;
  std::vector<const midi::Fingerprint*> notes;
  std::vector<audio::Fingerprint> sounds;
  for (corpus::Analysis& analysis : analyses_) {
    (analysis.recording ? recordings : pieces).push_back(&analysis - analyses_.data());
    if (analysis.recording) {
      sounds.push_back(std::move(analysis.recording->fingerprint));
    } else {
      notes.push_back(&analysis.fingerprint);
    }
  }
  copies_.near.resize(analyses_.size());
  copies_.exact.resize(analyses_.size());
  const midi::Copies of_notes = midi::find_copies(notes);
  for (std::size_t n = 0; n < pieces.size(); ++n) {
    copies_.near[pieces[n]] = pieces[of_notes.near[n]];
    copies_.exact[pieces[n]] = pieces[of_notes.exact[n]];
  }
  const std::vector<std::size_t> firsts = neuma::find_copies(sounds);
  for (std::size_t n = 0; n < recordings.size(); ++n) {
    copies_.near[recordings[n]] = recordings[firsts[n]];
    copies_.exact[recordings[n]] = recordings[sounds[n] == sounds[firsts[n]] ? firsts[n] : n];
  }
}

}  // namespace neuma::api
