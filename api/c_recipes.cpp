// The C interface: labels for files and for notes, which need the model's recipe.
#include <neuma/api/c_api.h>
#include <neuma/base/error.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/embed/note_stream.h>
#include <neuma/tasks/embed/parts.h>

using namespace neuma;
using namespace neuma::api;
using namespace neuma::embed;

struct neuma_note_stream : NoteStream {  // NOLINT(readability-identifier-naming)
  neuma_note_stream(const neuma_model& model, const NoteStreamOptions& options)
      : NoteStream(model.file, options) {}
};

namespace {

neuma_status deliver(std::span<const float> found, bool has_label, bool unfamiliar, float* scores,
                     std::size_t capacity, neuma_answer* answer) {
  return guarded(NEUMA_BAD_ARGUMENT, [&] {
    if (scores != nullptr && capacity < found.size())
      fail("expected room for ", counted(found.size(), "score"), ", found ", capacity);
    for (std::size_t i = 0; scores != nullptr && i < found.size(); ++i) scores[i] = found[i];
    if (answer != nullptr) *answer = {has_label, nn::argmax(found), unfamiliar};
  });
}

}  // namespace

neuma_status neuma_answer_file(const neuma_model* model, const char* path, float* scores,
                               size_t capacity, neuma_answer* answer) {
  if (model == nullptr || path == nullptr) return refuse_null();
  const Recipe* recipe = nullptr;
  neuma_status status = guarded(NEUMA_UNSUPPORTED, [&] {
    recipe = &recipe_of(model->file);
    if (model->labels.empty()) fail("a model from the recipe ", recipe->name(), " has no labels");
  });
  if (status != NEUMA_OK) return status;

  std::vector<Prediction> predictions;
  status = guarded(NEUMA_BAD_FILE, [&] {
    predictions = recipe->predict(model->file, path, {settings_for(*recipe)});
    if (predictions.size() != 1) fail(path, ": expected one sample, found ", predictions.size());
  });
  if (status != NEUMA_OK) return status;
  const Prediction& found = predictions[0];
  const bool has_label = !found.label.empty() || !found.is_unfamiliar();  // Or it is a number.
  return deliver(found.scores, has_label, found.is_unfamiliar(), scores, capacity, answer);
}

neuma_status neuma_label_file(const neuma_model* model, const char* path, float* scores,
                              size_t capacity, size_t* label) {
  neuma_answer answer;
  if (const neuma_status status = neuma_answer_file(model, path, scores, capacity, &answer))
    return status;
  if (label != nullptr) *label = answer.label;
  return guarded(NEUMA_BAD_FILE, [&] {
    if (answer.has_label == 0) fail(path, ": no label, too little evidence");
  });
}

neuma_status neuma_note_stream_new(const neuma_model* model, double bpm, size_t most_notes,
                                   neuma_note_stream** stream) {
  const NoteStreamOptions options{bpm, most_notes};
  return create(stream, model != nullptr,
                options.in_range() ? NEUMA_UNSUPPORTED : NEUMA_BAD_ARGUMENT,
                [&] { return new neuma_note_stream(*model, options); });
}

void neuma_note_stream_free(neuma_note_stream* stream) { delete stream; }

neuma_status neuma_notes_push(neuma_note_stream* stream, const neuma_note* notes, size_t count) {
  if (stream == nullptr || (notes == nullptr && count > 0)) return refuse_null();
  for (const neuma_note& note : std::span(notes, count)) {
    const NoteStream::Outcome outcome =
        stream->push({note.start, note.end, note.pitch, note.velocity, note.channel, note.program});
    if (outcome == NoteStream::Outcome::full)
      return refuse(NEUMA_NO_MEMORY, "the stream has no room for more notes");
    if (outcome == NoteStream::Outcome::invalid) {
      return refuse(NEUMA_BAD_ARGUMENT,
                    "a note needs 0 <= start <= end <= 86400, a pitch and program of 0 to 127, a "
                    "velocity of 1 to 127 and a channel of 0 to 15");
    }
  }
  return NEUMA_OK;
}

neuma_status neuma_notes_answer(const neuma_note_stream* stream, float* scores, size_t capacity,
                                neuma_answer* answer) {
  if (stream == nullptr) return refuse_null();
  Prediction found;
  if (const neuma_status status = guarded(NEUMA_BAD_MODEL, [&] { found = stream->prediction(); }))
    return status;
  return deliver(found.scores, !found.label.empty(), found.is_unfamiliar(), scores, capacity,
                 answer);
}

neuma_status neuma_notes_score(const neuma_note_stream* stream, float* scores, size_t capacity,
                               size_t* label) {
  neuma_answer answer;
  if (const neuma_status status = neuma_notes_answer(stream, scores, capacity, &answer))
    return status;
  if (label != nullptr) *label = answer.label;
  return answer.has_label != 0 ? NEUMA_OK
                               : refuse(NEUMA_BAD_ARGUMENT, "no label yet, too little evidence");
}

void neuma_notes_reset(neuma_note_stream* stream) {
  if (stream != nullptr) stream->reset();
}
