/* neuma's C interface, installed as <neuma/neuma.h>. docs/c-api.md has an example.
 *
 * A model is only read, so any number of threads may share it. A runner or stream belongs to one
 * thread at a time, and may outlive its model. Functions marked "real time" do not allocate, lock
 * or call the system, unless they fail. Text is UTF-8. No C++ exception leaves any function. */
#ifndef NEUMA_NEUMA_H
#define NEUMA_NEUMA_H

// NOLINTBEGIN(modernize-*, readability-identifier-naming)
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility push(default)
#endif

typedef enum neuma_status {
  NEUMA_OK = 0,
  NEUMA_BAD_ARGUMENT, /* A null pointer, a wrong size or a value out of range. */
  NEUMA_BAD_MODEL,    /* The model is missing, damaged or of a newer format. */
  NEUMA_BAD_FILE,     /* A file or data set is missing, or cannot be read or used. */
  NEUMA_UNSUPPORTED,  /* This model cannot do that. */
  NEUMA_NO_MEMORY,
  NEUMA_STOPPED /* The listener asked for it. */
} neuma_status;

/* One line on the last failure in this thread. */
const char* neuma_error(void);
const char* neuma_version(void);

/* ---- Models. After a failure the handle is null, and freeing null does nothing. ---- */

typedef struct neuma_model neuma_model;

neuma_status neuma_load(const char* path, neuma_model** model);
/* The bytes need no alignment, and are not needed afterwards. */
neuma_status neuma_load_bytes(const void* bytes, size_t size, neuma_model** model);
/* "genre", "composer"... Calling this links all the shipped models into the program. */
neuma_status neuma_load_shipped(const char* name, neuma_model** model);
/* Lets the loads that follow read models of the recipe "sound", whose graphs begin with an audio
 * front end. It is a call of its own so that other programs link no audio code. */
neuma_status neuma_use_front_ends(void);
void neuma_model_free(neuma_model* model);

/* The names of the scores. Text lasts as long as the model; past the last label, it is null. */
size_t neuma_label_count(const neuma_model* model);
const char* neuma_label(const neuma_model* model, size_t label);
/* A JSON object: the labels, the feature settings, the recipe and the seed. */
const char* neuma_model_info(const neuma_model* model);

/* A model has one or more parts, each a network or a classic learner. */
typedef struct neuma_part {
  const char* name;
  size_t input_steps; /* 1 for a vector; 0 for a sequence of any length. */
  size_t input_channels;
  size_t output_channels; /* A network for two labels may have one: the second label's score. */
  int is_network;
  int can_step; /* Whether it takes sequences, and no layer looks ahead. */
} neuma_part;

size_t neuma_part_count(const neuma_model* model);
neuma_status neuma_describe_part(const neuma_model* model, size_t part, neuma_part* description);

/* What a model makes of some music. */
typedef struct neuma_answer {
  int has_label;  /* 0 with too little evidence, such as silence or one note. */
  size_t label;   /* The one with the highest score. Without one, this is 0 and means nothing. */
  int unfamiliar; /* 1 without a label, or where the model finds it unlike its training data. */
} neuma_answer;

/* Scores an audio or MIDI file as `neuma predict` does. `scores` has room for `capacity` values, of
 * which `neuma_label_count` are written; without a label they are equal. It or `answer` may be
 * null. */
neuma_status neuma_answer_file(const neuma_model* model, const char* path, float* scores,
                               size_t capacity, neuma_answer* answer);
/* The same for a caller who needs a label: a file that gets none is NEUMA_BAD_FILE. */
neuma_status neuma_label_file(const neuma_model* model, const char* path, float* scores,
                              size_t capacity, size_t* label);

/* ---- Running one part on numbers of your own. The model's scaler is applied to them. ---- */

typedef struct neuma_runner neuma_runner;

/* `most_steps` is the longest sequence that `neuma_run` will get, if the part takes any length. */
neuma_status neuma_runner_new(const neuma_model* model, size_t part, size_t most_steps,
                              neuma_runner** runner);
void neuma_runner_free(neuma_runner* runner);
/* One sample: steps x channels floats, step after step. The output lasts until the runner's next
 * call. Real time, for a network. */
neuma_status neuma_run(neuma_runner* runner, const float* input, size_t count, const float** output,
                       size_t* output_count);
/* One step of an endless sequence. Between strides there is no output. Real time. */
neuma_status neuma_step(neuma_runner* runner, const float* input, size_t count,
                        const float** output, size_t* output_count);
/* Any number of steps of that sequence; the bits do not depend on how it is cut. `output` has room
 * for `capacity` floats, and gets the steps that these complete, or the newest vector. With too
 * little room, nothing runs. Real time. */
neuma_status neuma_process(neuma_runner* runner, const float* input, size_t count, float* output,
                           size_t capacity, size_t* output_count);
/* The room that `neuma_process` needs for so many steps, now or later. */
size_t neuma_output_size(const neuma_runner* runner, size_t steps);
/* Forgets the steps so far. Real time. */
void neuma_reset(neuma_runner* runner);

/* ---- Networks with named inputs and outputs, such as those imported from ONNX. ---- */

typedef struct neuma_session neuma_session;

/* Row-major floats within a session. They stay in place for as long as it lasts. */
typedef struct neuma_tensor {
  float* values;
  size_t count, rank;
  const size_t* shape;
} neuma_tensor;

/* `steps` is the length of the sequences, if the part takes any length. A network that was not
 * imported has "input", or "input0", "input1"..., and "output". */
neuma_status neuma_session_new(const neuma_model* model, size_t part, size_t steps,
                               neuma_session** session);
void neuma_session_free(neuma_session* session);
/* Past the last, they are null. */
const char* neuma_session_input_name(const neuma_session* session, size_t number);
const char* neuma_session_output_name(const neuma_session* session, size_t number);
/* An input starts as zeros, and is yours to fill. An output is for reading after a run. */
neuma_status neuma_session_input(neuma_session* session, const char* name, neuma_tensor* tensor);
neuma_status neuma_session_output(neuma_session* session, const char* name, neuma_tensor* tensor);
/* After each run from now on, the output's values become the input's: a streaming model's state. */
neuma_status neuma_session_tie(neuma_session* session, const char* output, const char* input);
/* Real time. */
neuma_status neuma_session_run(neuma_session* session);
/* Sets the tied inputs to zero. Real time. */
void neuma_session_reset(neuma_session* session);

/* ---- Audio as it is played, for genre models. Each 30 s is scored as one block. ---- */

typedef struct neuma_audio_stream neuma_audio_stream;

typedef enum neuma_timing {
  NEUMA_REAL_TIME, /* Every later call is real time. The shipped model cannot be, and is refused. */
  NEUMA_DEFERRED,  /* Takes every model. All is real time but `neuma_audio_score`. */
  NEUMA_MAY_BLOCK  /* Takes every model, and a push may allocate: for files and pipes. */
} neuma_timing;

neuma_status neuma_audio_stream_new(const neuma_model* model, int rate, int channels,
                                    neuma_timing timing, neuma_audio_stream** stream);
void neuma_audio_stream_free(neuma_audio_stream* stream);
/* Any number of frames, channels interleaved, full scale at -1 and 1. */
neuma_status neuma_audio_push(neuma_audio_stream* stream, const float* samples, size_t frames);
/* Scores what is left of a recording. The next sample starts another. */
neuma_status neuma_audio_flush(neuma_audio_stream* stream);
/* Forgets the recording. */
void neuma_audio_reset(neuma_audio_stream* stream);
/* Scores the blocks that wait in a deferred stream, if there are any. One thread may call this and
 * `neuma_audio_read` while another pushes, flushes and resets. */
neuma_status neuma_audio_score(neuma_audio_stream* stream);

typedef struct neuma_audio_scores {
  size_t blocks;       /* Scored so far. Until there is one, the scores are zero. */
  size_t label;        /* The one with the highest mean. */
  const float* mean;   /* For each label, over the recording so far. */
  const float* latest; /* For each label, of the last block alone. */
  size_t missed;       /* Blocks that a deferred stream dropped, as an earlier one still waited. */
} neuma_audio_scores;

/* The arrays are the stream's own, and change with it. */
neuma_audio_scores neuma_audio_read(const neuma_audio_stream* stream);
/* For the recording so far, on the thread that reads. Silence makes no block, and so no label. */
neuma_answer neuma_audio_answer(const neuma_audio_stream* stream);

/* ---- MIDI notes as they are played, for composer models. ---- */

typedef struct neuma_note_stream neuma_note_stream;

typedef struct neuma_note {
  double start, end; /* Seconds since the piece began. */
  int pitch, velocity;
  int channel, program; /* From 0. */
} neuma_note;

neuma_status neuma_note_stream_new(const neuma_model* model, double bpm, size_t most_notes,
                                   neuma_note_stream** stream);
void neuma_note_stream_free(neuma_note_stream* stream);
/* Notes in any order. It stops at one that is invalid or finds no room. Real time. */
neuma_status neuma_notes_push(neuma_note_stream* stream, const neuma_note* notes, size_t count);
/* Scores the notes so far, like `neuma_answer_file`. It allocates, so call it outside the audio
 * callback: it may run while another thread pushes. */
neuma_status neuma_notes_answer(const neuma_note_stream* stream, float* scores, size_t capacity,
                                neuma_answer* answer);
/* The same for a caller who needs a label: until the notes get one, it is NEUMA_BAD_ARGUMENT. */
neuma_status neuma_notes_score(const neuma_note_stream* stream, float* scores, size_t capacity,
                               size_t* label);
/* Starts a new piece. Real time. */
void neuma_notes_reset(neuma_note_stream* stream);

/* ---- MIDI files. ---- */

typedef struct neuma_score neuma_score;

/* If `strict`, a file that needs a repair is refused. */
neuma_status neuma_read_midi(const char* path, int strict, neuma_score** score);
neuma_status neuma_read_midi_bytes(const void* bytes, size_t size, int strict, neuma_score** score);
void neuma_score_free(neuma_score* score);

/* A row of `neuma notes`. */
typedef struct neuma_score_note {
  double start, end; /* Seconds. */
  short pitch, velocity, program;
  short channel; /* These three count from 1. */
  int track;
  short port;
  char is_drum;
} neuma_score_note;

size_t neuma_score_size(const neuma_score* score);
/* Writes `neuma_score_size` notes, by start and then by pitch. `sustain` applies the pedals. */
neuma_status neuma_score_notes(const neuma_score* score, int sustain, neuma_score_note* notes,
                               size_t capacity);
/* The file, which lasts as long as the score. */
const void* neuma_score_bytes(const neuma_score* score, size_t* size);

/* ---- Every command: features, training, scoring, analysis, generation. This links all of neuma.
 * ---- */

typedef enum neuma_kind {
  NEUMA_FILE,    /* The bytes of a file. Audio must be WAV, AIFF, AU or Ogg Vorbis. */
  NEUMA_ARRAY,   /* Items in row-major order, in place of a .npy file. */
  NEUMA_SAMPLES, /* Floats, channels interleaved, in place of a .wav file. */
  NEUMA_MODEL,   /* A `neuma_model`, in place of the one model that the call names. */
  NEUMA_OUTPUT   /* A file that the command is to write, for `neuma_result_file`. */
} neuma_kind;

/* Something that a call borrows, and that its arguments and settings name as they would a file. */
typedef struct neuma_memory {
  neuma_kind kind;
  const char* name; /* With the file's ending. Names such as "music/house/1.wav" make folders. */
  const void* data;
  size_t size;        /* In bytes. */
  int rate, channels; /* Of samples. */
  const char* type;   /* Of an array's items, as NumPy spells it: "<f4" is float, "<i4" int. */
  const size_t* shape;
  size_t rank;
} neuma_memory;

typedef struct neuma_progress {
  void* user;
  const char* stage; /* "reading", "training"; empty if there is nothing new to tell. */
  size_t done, total;
  const char* detail; /* "epoch 3, loss 0.4127" */
  /* The epochs that ended since the last call, as the JSON of a result's "history"; else null. */
  const char* history;
} neuma_progress;

/* Called on the caller's thread as a stage begins and ends, and about 20 times a second. Any answer
 * but 0 stops the call. */
typedef int (*neuma_listener)(const neuma_progress* progress);

/* All of it lasts until `neuma_result_free`. What the command does not give is null. */
typedef struct neuma_result {
  const char* json;   /* An object: "records", as `--json` prints them, and more. */
  void* values;       /* The array whose "type" and "shape" the JSON gives under "values". */
  neuma_model* model; /* To keep this or the score, copy the pointer and set it to null here. */
  neuma_score* score;
} neuma_result;

/* `request` is JSON: {"command": "train", "arguments": ["genre", "music"], "settings": {"seed":
 * 2}}. The command "commands" lists all, with their settings. `listener` may be null. Any number of
 * threads may call at once. */
neuma_status neuma_call(const char* request, const neuma_memory* memory, size_t memory_count,
                        neuma_listener listener, void* user, neuma_result** result);
/* What was written to the NEUMA_OUTPUT of that name, or null. */
const void* neuma_result_file(const neuma_result* result, const char* name, size_t* size);
void neuma_result_free(neuma_result* result);

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)

#endif
