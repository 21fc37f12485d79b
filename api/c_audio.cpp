// The C interface: audio as it is played.
#include <neuma/api/c_api.h>
#include <neuma/audio/resampler.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/sound/operations.h>

using namespace neuma;
using namespace neuma::api;
using namespace neuma::embed;

struct neuma_audio_stream : AudioStream {  // NOLINT(readability-identifier-naming)
  using AudioStream::AudioStream;
};

neuma_status neuma_use_front_ends() {
  return guarded(NEUMA_BAD_MODEL, [] { allow_layers(sound::operations()); });
}

neuma_status neuma_audio_stream_new(const neuma_model* model, int rate, int channels,
                                    neuma_timing timing, neuma_audio_stream** stream) {
  const bool in_range = rate >= audio::lowest_rate && rate <= audio::highest_rate && channels > 0 &&
                        channels <= AudioStream::most_channels;
  return create(stream, model != nullptr, in_range ? NEUMA_UNSUPPORTED : NEUMA_BAD_ARGUMENT, [&] {
    const Timing chosen = timing == NEUMA_DEFERRED    ? Timing::deferred
                          : timing == NEUMA_MAY_BLOCK ? Timing::may_block
                                                      : Timing::real_time;
    return new neuma_audio_stream(model->file, {rate, channels, chosen});
  });
}

void neuma_audio_stream_free(neuma_audio_stream* stream) { delete stream; }

neuma_status neuma_audio_push(neuma_audio_stream* stream, const float* samples, size_t frames) {
  if (stream == nullptr || (samples == nullptr && frames > 0)) return refuse_null();
  return guarded(NEUMA_BAD_MODEL, [&] { stream->push({samples, frames * stream->channels()}); });
}

neuma_status neuma_audio_flush(neuma_audio_stream* stream) {
  if (stream == nullptr) return refuse_null();
  return guarded(NEUMA_BAD_MODEL, [&] { stream->flush(); });
}

void neuma_audio_reset(neuma_audio_stream* stream) {
  if (stream != nullptr) guarded(NEUMA_BAD_MODEL, [&] { stream->reset(); });
}

neuma_status neuma_audio_score(neuma_audio_stream* stream) {
  if (stream == nullptr) return refuse_null();
  return guarded(NEUMA_BAD_MODEL, [&] { stream->score(); });
}

neuma_audio_scores neuma_audio_read(const neuma_audio_stream* stream) {
  if (stream == nullptr) return {};
  return {stream->blocks(), stream->label(), stream->scores().data(), stream->latest().data(),
          stream->missed()};
}

neuma_answer neuma_audio_answer(const neuma_audio_stream* stream) {
  if (stream == nullptr || stream->blocks() == 0) return {.unfamiliar = 1};
  return {.has_label = 1, .label = stream->label(), .unfamiliar = stream->unfamiliar() ? 1 : 0};
}
