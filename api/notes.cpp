#include <neuma/api/scores.h>
#include <neuma/base/table.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/order.h>
#include <neuma/midi/programs.h>
#include <neuma/midi/tempo_map.h>

namespace neuma::api {
namespace {

void run_notes(const Call& call) {
  const std::string output = call.output("output", {".tsv", ".csv"});
  std::optional<midi::Score> read = read_score(call);
  if (!read) return;
  midi::Score& score = *read;
  if (call.flags.flag("sustain")) score = midi::apply_sustain(std::move(score));
  midi::sort_by(score.notes, [](const midi::Note& note) {
    return note.start.count * midi::pitch_count + note.pitch;
  });
  const midi::TempoMap map(score);
  const auto seconds = [&](midi::Ticks time) { return map.steps(time, 1'000'000) / 1e6; };

  if (call.result.as_json) {
    for (const midi::Note& note : score.notes) {
      call.result.add(Json::object({{"start", seconds(note.start)},
                                    {"end", seconds(note.end)},
                                    {"pitch", note.pitch},
                                    {"velocity", note.velocity},
                                    {"instrument", midi::instrument_of(note)},
                                    {"program", note.program},
                                    {"channel", note.channel + 1},
                                    {"track", note.track + 1},
                                    {"port", note.port + 1}}));
    }
    if (output.empty()) return;
  }
  TableWriter table = output.empty() ? TableWriter(call.result, '\t') : TableWriter(output);
  const bool has_ports = score.address_count() > midi::channel_count;
  const auto row = [&](const auto& port, const auto&... cells) {
    has_ports ? table.row(cells..., port) : table.row(cells...);
  };
  row("port", "start", "end", "pitch", "velocity", "instrument", "program", "channel", "track");
  for (const midi::Note& note : score.notes) {
    row(note.port + 1, seconds(note.start), seconds(note.end), note.pitch, note.velocity,
        midi::instrument_of(note), note.program, note.channel + 1, note.track + 1);
  }
  table.finish();
}

}  // namespace

Command notes_command() {
  return {
      "notes",
      "FILE",
      "Lists the notes of a MIDI file, with times in seconds.",
      "notes song.mid -o notes.csv",
      {output_flag("TABLE", "a .tsv or .csv file; by default, standard output"),
       Setting::flag("sustain", "hold notes under the sustain and sostenuto pedals"), strict_flag},
      run_notes};
}

}  // namespace neuma::api
