#include <neuma/api/scores.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/midi/tempo_map.h>

namespace neuma::api {
namespace {

midi::Score excerpt(const midi::Score& score, const Settings& flags) {
  if (!flags.is_given("from") && !flags.is_given("to")) return score;
  const midi::TempoMap map(score);
  const double from = flags.real("from"), length = map.seconds(score.end()).count;
  if (from > length) fail("`from` is ", from, " s, but the piece ends at ", fixed(length, 2));
  // Notes that only a pedal holds at the start sound too.
  return midi::slice(
      midi::apply_sustain(score), map.ticks(midi::Seconds(from)),
      flags.is_given("to") ? map.ticks(midi::Seconds(flags.real("to"))) : midi::latest_tick);
}

void run_render(const Call& call) {
  const Settings& flags = call.flags;
  if (!flags.is_given("output")) misuse("render needs `output=OUT.wav`");
  if (flags.is_given("to") && flags.real("to") <= flags.real("from"))
    misuse("`to` must come after `from`");
  const std::string output = call.output("output", {".wav"});
  const std::optional<midi::Score> score = read_score(call);
  if (!score) return;

  const std::string& path = call.arguments[0];
  const int rate = static_cast<int>(flags.count("rate"));
  const double seconds = at_place(path, [&] {
    const midi::Score played =
        midi::transpose(excerpt(*score, flags), static_cast<int>(flags.real("transpose")));
    if (played.notes.empty())
      call.result.note(path + ": there are no notes, so the sound is silence");
    return write_sound(output, played, rate);
  });
  call.result.give(Json::object({{"file", path}, {"output", output}, {"seconds", seconds}}),
                   cat("wrote ", printable(output), ", ", fixed(seconds, 1), " s\n"));
}

}  // namespace

Command render_command() {
  return {"render",
          "FILE",
          "Plays a MIDI file into a WAV file.",
          "render song.mid -o song.wav",
          {output_flag("OUT.wav", "where to write the sound"),
           Setting::count("rate", 44100, "samples a second", midi::lowest_rate, midi::highest_rate),
           Setting::real("from", 0, "start at this second"),
           Setting::real("to", 0, "stop at this second"),
           Setting::count("transpose", 0, "semitones up or down", -127, 127), strict_flag},
          run_render};
}

}  // namespace neuma::api
