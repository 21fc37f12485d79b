#include <neuma/api/music_page.h>
#include <neuma/api/outputs.h>
#include <neuma/api/scores.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/missing_path.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/midi/tempo_map.h>

#include <algorithm>

namespace neuma::api {

std::string encode_for(std::string_view path, const midi::Score& score, midi::Staves staves) {
  if (file_ending(path) != sheet_ending) return midi::encode(score);
  const std::string_view name = file_name(path);
  return midi::to_musicxml(score, name.substr(0, name.size() - sheet_ending.size()), staves);
}

MusicOutput::MusicOutput(const Call& call) : call_(call) {
  call.need_output("`output=OUT.mid` or `output=OUT.wav`");
  music_ = call.output("output", {".mid", ".midi", sheet_ending, ".wav"});
  report_ = call.report();
}

bool MusicOutput::is_sheet() const { return file_ending(music_) == sheet_ending; }

void MusicOutput::check_length(midi::Seconds length) const {
  if (file_ending(music_) == ".wav")
    at_place(music_, [&] { midi::check_synthesis_length(length); });
}

void MusicOutput::save(const midi::Score& score, Marker marker, std::string_view summary,
                       Json facts) const {
  double seconds = midi::TempoMap(score).seconds(score.end()).count;
  if (file_ending(music_) == ".wav") {
    seconds = write_sound(music_, score, 44100);
  } else if (!music_.empty()) {
    const bool has_drums = std::ranges::any_of(score.notes, &midi::Note::is_drum);
    if (has_drums && is_sheet()) call_.result.note(music_ + ": the drums are left out");
    const std::string bytes = at_place(music_, [&] { return encode_for(music_, score); });
    write_file(music_, sealed(bytes, call_.command));
  }
  call_.result.music = score;
  if (!report_.empty()) {
    save_music_page(report_, music_.empty() ? call_.command : file_name(music_), summary, score,
                    marker);
  }
  if (!call_.arguments.empty()) facts.set("file", call_.arguments[0]);
  if (!music_.empty()) facts.set("output", music_);
  facts.set("seconds", seconds);
  const std::string wrote = music_.empty() ? "" : cat("wrote ", printable(music_), ", ");
  call_.result.give(facts, cat(wrote, fixed(seconds, 1), " s. ", printable(summary), '\n'));
}

std::optional<midi::Score> read_score(const Call& call) {
  const std::string& path = call.arguments[0];
  try {
    midi::Score score = midi::read(path, {.strict = call.flags.flag("strict")});
    for (const midi::Repair& repair : score.repairs)
      call.result.note(cat(path, ": ", midi::describe(repair)));
    return score;
  } catch (const MissingPath& error) {
    call.result.failed(path, error.what() + error.hint());
  } catch (const Error& error) {
    call.result.failed(path, error.what());
  }
  return std::nullopt;
}

melody::Finder melody_finder(const Call& call) {
  const std::string name = call.flags.text("model");
  const nn::ModelFile model = call.load_model(name);
  return at_place(name, [&] { return melody::Finder(model); });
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

}  // namespace neuma::api
