#include <neuma/audio/wav_writer.h>
#include <neuma/cli/scores.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/midi/tempo_map.h>

namespace neuma::cli {

std::optional<midi::Score> read_score(const Call& call) {
  const std::string& path = call.arguments[0];
  try {
    midi::Score score = midi::read(path, {.strict = call.flags.flag("strict")});
    for (const midi::Repair& repair : score.repairs)
      call.console.note(cat(path, ": ", midi::describe(repair)));
    return score;
  } catch (const Error& error) {
    call.console.failed(path, error.what());
    return std::nullopt;
  }
}

double write_sound(const std::string& path, const midi::Score& score, int rate) {
  const midi::Seconds length =
      midi::TempoMap(score).seconds(midi::apply_sustain(score).notes_end());
  midi::check_synthesis_length(length);
  audio::WavWriter wav(path, {.rate = rate, .channels = 2});
  wav.check_room(length.count + midi::synthesis_tail.count);
  std::size_t frames = 0;
  midi::synthesise(score, rate, [&](std::span<const float> block) {
    wav.write(block);
    frames += block.size() / 2;
  });
  wav.finish();
  return static_cast<double>(frames) / rate;
}

}  // namespace neuma::cli
