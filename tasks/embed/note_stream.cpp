#include <neuma/base/error.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/embed/note_stream.h>

#include <cmath>

namespace neuma::embed {
namespace {

constexpr int ticks_per_beat = 960;
constexpr double longest_piece = 24 * 3600;

}  // namespace

NoteStream::NoteStream(nn::ModelFile model, const NoteStreamOptions& options)
    : model_(std::move(model)), recipe_(&recipe_of(model_)) {
  if (!options.in_range()) {
    fail("expected 10 to 1000 beats a minute and room for 1 to 2^24 notes, found ", options.bpm,
         " and ", options.most_notes);
  }
  tempo_.microseconds = static_cast<std::int32_t>(std::lround(60e6 / options.bpm));
  notes_.resize(options.most_notes);
  prediction();  // A trial refuses a model that does not label notes.
}

NoteStream::Outcome NoteStream::push(const PlayedNote& note) {
  const auto within = [](int value, int least, int most) {
    return value >= least && value <= most;
  };
  if (!(note.start >= 0 && note.start <= note.end && note.end <= longest_piece) ||
      !within(note.pitch, 0, 127) || !within(note.velocity, 1, 127) ||
      !within(note.channel, 0, 15) || !within(note.program, 0, 127))
    return Outcome::invalid;
  const std::size_t count = count_.load(std::memory_order_relaxed);
  if (count == notes_.size()) return Outcome::full;

  const auto ticks = [&](double seconds) {
    return midi::Ticks(std::llround(seconds * 1e6 / tempo_.microseconds * ticks_per_beat));
  };
  const auto byte = [](int value) { return static_cast<std::uint8_t>(value); };
  notes_[count] = {ticks(note.start),   ticks(note.end),    byte(note.pitch),
                   byte(note.velocity), byte(note.channel), byte(note.program)};
  count_.store(count + 1, std::memory_order_release);
  return Outcome::taken;
}

Prediction NoteStream::prediction() const {
  const auto notes = std::span(notes_).first(count_.load(std::memory_order_acquire));
  const midi::Score piece{.ppq = ticks_per_beat,
                          .tracks = {{}},
                          .notes = {notes.begin(), notes.end()},
                          .tempos = {tempo_}};
  return recipe_->predict(model_, piece, {settings_for(*recipe_)}).at(0);
}

std::vector<float> NoteStream::scores() const {
  const Prediction found = prediction();
  return found.label.empty() ? std::vector<float>() : found.scores;
}

}  // namespace neuma::embed
