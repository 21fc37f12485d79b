/* neuma from C.
 *
 *     examples/embed                  plays a synthetic cadence to the shipped composer model
 *     examples/embed MODEL FILE...    labels audio or MIDI files; MODEL is a file or a shipped name
 */
#include <neuma/neuma.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Says what went wrong, if anything did. */
static int failed(neuma_status status) {
  if (status != NEUMA_OK) fprintf(stderr, "embed: %s\n", neuma_error());
  return status != NEUMA_OK;
}

static void print_scores(const neuma_model* model, const char* what, const float* scores,
                         neuma_answer answer) {
  if (!answer.has_label) {
    printf("%s: no label, too little evidence\n", what);
    return;
  }
  printf("%s: %s  (", what, neuma_label(model, answer.label));
  for (size_t i = 0; i < neuma_label_count(model); ++i)
    printf("%s%s %.3f", i > 0 ? ", " : "", neuma_label(model, i), scores[i]);
  puts(answer.unfamiliar ? ")  unfamiliar" : ")");
}

/* A cadence in four parts, round and round. Pushing is safe in an audio callback. */
static int play_cadence(const neuma_model* model, float* scores) {
  static const int chords[8][4] = {{48, 55, 64, 72}, {47, 55, 62, 74}, {45, 57, 60, 76},
                                   {53, 57, 62, 74}, {55, 55, 64, 72}, {43, 53, 62, 71},
                                   {48, 52, 67, 72}, {41, 53, 69, 72}};
  neuma_note_stream* stream;
  neuma_status status = neuma_note_stream_new(model, 60, 1000, &stream);
  for (int n = 0; n < 4 * 64 && status == NEUMA_OK; ++n) {
    const int beat = n / 4, voice = n % 4;
    const neuma_note note = {beat, beat + 1, chords[beat % 8][voice], 80, voice, 0};
    status = neuma_notes_push(stream, &note, 1);
  }
  neuma_answer answer;
  if (status == NEUMA_OK)
    status = neuma_notes_answer(stream, scores, neuma_label_count(model), &answer);
  if (status == NEUMA_OK) print_scores(model, "a synthetic cadence", scores, answer);
  neuma_note_stream_free(stream);
  return failed(status);
}

int main(int argc, char** argv) {
  if (argc == 2) {
    fputs("usage: embed MODEL FILE...\n", stderr);
    return 2;
  }
  const char* name = argc > 1 ? argv[1] : "composer";
  neuma_model* model;
  if (failed(neuma_use_front_ends())) return 1; /* For models of the recipe "sound". */
  if (failed(strpbrk(name, "./") ? neuma_load(name, &model) : neuma_load_shipped(name, &model)))
    return 1;

  const size_t count = neuma_label_count(model);
  float* scores = calloc(count + 1, sizeof *scores);
  if (scores == NULL) return 1;
  int any_failed = argc == 1 && play_cadence(model, scores);
  for (int i = 2; i < argc; ++i) {
    neuma_answer answer;
    if (failed(neuma_answer_file(model, argv[i], scores, count, &answer))) {
      any_failed = 1;
    } else {
      print_scores(model, argv[i], scores, answer);
    }
  }
  free(scores);
  neuma_model_free(model);
  return any_failed;
}
