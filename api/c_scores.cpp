// The C interface: MIDI files.
#include <neuma/api/c_api.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/order.h>
#include <neuma/midi/tempo_map.h>

using namespace neuma;
using namespace neuma::api;

struct neuma_score {  // NOLINT(readability-identifier-naming)
  midi::Score score;
  std::string bytes;
};

namespace {

neuma_score* parsed(std::string bytes, int strict) {
  return new neuma_score{midi::parse(bytes, {.strict = strict != 0}), std::move(bytes)};
}

void list_notes(const midi::Score& score, neuma_score_note* rows) {
  std::vector<std::int64_t> keys(score.notes.size());
  for (std::size_t i = 0; i < keys.size(); ++i)
    keys[i] = score.notes[i].start.count * midi::pitch_count + score.notes[i].pitch;
  const midi::TempoMap map(score);
  for (const std::uint32_t i : midi::rising_order(keys)) {
    const midi::Note& note = score.notes[i];
    *rows++ = {.start = map.seconds(note.start).count,
               .end = map.seconds(note.end).count,
               .pitch = note.pitch,
               .velocity = note.velocity,
               .program = note.program,
               .channel = static_cast<short>(note.channel + 1),
               .track = note.track + 1,
               .port = static_cast<short>(note.port + 1),
               .is_drum = static_cast<char>(note.is_drum())};
  }
}

}  // namespace

neuma_score* neuma::api::score_of(const midi::Score& score) {
  return parsed(midi::encode(score), 0);
}

neuma_status neuma_read_midi(const char* path, int strict, neuma_score** score) {
  return create(score, path != nullptr, NEUMA_BAD_FILE, [&] {
    try {
      return parsed(read_file(path, midi::most_file_bytes), strict);
    } catch (const Error&) {
      midi::read(path, {.strict = strict != 0});  // It names the file, and what that holds.
      throw;
    }
  });
}

neuma_status neuma_read_midi_bytes(const void* bytes, size_t size, int strict,
                                   neuma_score** score) {
  return create(score, bytes != nullptr, NEUMA_BAD_FILE, [&] {
    return parsed({static_cast<const char*>(bytes), size}, strict);
  });
}

void neuma_score_free(neuma_score* score) { delete score; }

size_t neuma_score_size(const neuma_score* score) {
  return score != nullptr ? score->score.notes.size() : 0;
}

neuma_status neuma_score_notes(const neuma_score* score, int sustain, neuma_score_note* notes,
                               size_t capacity) {
  if (score == nullptr || (notes == nullptr && capacity > 0)) return refuse_null();
  return guarded(NEUMA_BAD_ARGUMENT, [&] {
    if (const std::size_t count = score->score.notes.size(); capacity < count)
      fail("expected room for ", counted(count, "note"), ", found ", capacity);
    sustain != 0 ? list_notes(midi::apply_sustain(score->score), notes)
                 : list_notes(score->score, notes);
  });
}

const void* neuma_score_bytes(const neuma_score* score, size_t* size) {
  if (size != nullptr) *size = score != nullptr ? score->bytes.size() : 0;
  return score != nullptr ? score->bytes.data() : nullptr;
}
