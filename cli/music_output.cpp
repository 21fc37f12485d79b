#include <neuma/base/files.h>
#include <neuma/cli/music_output.h>
#include <neuma/cli/scores.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/corpus/pages.h>
#include <neuma/tasks/outputs.h>

#include <algorithm>

namespace neuma::cli {
namespace {

train::Figure marked_roll(const midi::Score& score, MusicOutput::Marker marker) {
  const midi::TempoMap map(score);
  std::vector<train::Blocks> groups;
  train::Blocks given{.name = "given", .muted = true};
  for (const midi::Note& note : score.notes) {
    if (note.is_drum()) continue;
    const std::string_view name = marker(note);
    auto group =
        std::find_if(groups.begin(), groups.end(), [&](auto& g) { return g.name == name; });
    if (group == groups.end() && !name.empty()) group = groups.insert(group, {std::string(name)});
    (name.empty() ? given : *group)
        .blocks.push_back({map.seconds(note.start).count, map.seconds(note.end).count, note.pitch});
  }
  if (!given.blocks.empty()) groups.insert(groups.begin(), std::move(given));
  return corpus::roll_chart(groups);
}

}  // namespace

MusicOutput::MusicOutput(const Call& call, std::string_view command) : call_(call) {
  if (!call.flags.is_given("output")) misuse(command, " needs -o OUT.mid or -o OUT.wav");
  music_ = call.output("output", {".mid", ".midi", ".wav"});
  report_ = call.report();
}

void MusicOutput::check_length(midi::Seconds length) const {
  if (file_ending(music_) == ".wav")
    at_place(music_, [&] { midi::check_synthesis_length(length); });
}

void MusicOutput::save(const midi::Score& score, Marker marker, std::string_view summary,
                       Json facts) const {
  double seconds = midi::TempoMap(score).seconds(score.end()).count;
  if (file_ending(music_) == ".wav") {
    seconds = write_sound(music_, score, 44100);
  } else {
    write_file(music_,
               sealed(at_place(music_, [&] { return midi::encode(score); }), call_.command));
  }
  if (!report_.empty()) {
    train::Page page(file_name(music_));
    page.paragraph(summary);
    page.add(marked_roll(midi::apply_sustain(score), marker));
    page.save(report_);
  }
  if (!call_.console.json) {
    return call_.console(cat("wrote ", printable(music_), ", ", fixed(seconds, 1), " s. ",
                             printable(summary), '\n'));
  }
  if (!call_.arguments.empty()) facts.set("file", call_.arguments[0]);
  facts.set("output", music_);
  facts.set("seconds", seconds);
  call_.console.line(facts);
}

}  // namespace neuma::cli
