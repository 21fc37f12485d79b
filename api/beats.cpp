#include <neuma/api/command.h>
#include <neuma/audio/reader.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/tasks/beats/annotation.h>
#include <neuma/tasks/beats/follower.h>
#include <neuma/tasks/beats/sounds.h>
#include <neuma/tasks/content.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace neuma::api {
namespace {

double to_places(double value, double per_unit) { return std::round(value * per_unit) / per_unit; }

Json grid_as_json(const std::string& path, const beats::Grid& grid) {
  const auto seconds = [](const std::vector<double>& times) {
    Json list = Json::array();
    for (const double time : times) list.push(to_places(time, 1000));
    return list;
  };
  Json sections = Json::array();
  for (const beats::Section& section : grid.sections) {
    sections.push(Json::object({{"start", to_places(section.start, 1000)},
                                {"end", to_places(section.end, 1000)},
                                {"tempo", to_places(section.tempo, 100)}}));
  }
  return Json::object({{"file", path},
                       {"tempo", grid.has_pulse() ? Json(to_places(grid.tempo, 100)) : Json()},
                       {"beats_per_bar", grid.has_pulse() ? Json(grid.beats_per_bar) : Json()},
                       {"beats", seconds(grid.beats)},
                       {"downbeats", seconds(grid.downbeats)},
                       {"sections", sections}});
}

std::string grid_as_text(const std::string& path, const beats::Grid& grid) {
  if (!grid.has_pulse()) return cat(printable(path), ": no pulse\n");
  std::string text = cat(printable(path), ": ", fixed(grid.tempo, 1), " BPM, ", grid.beats_per_bar,
                         " beats a bar\n");
  const auto add_times = [&](std::string_view noun, const std::vector<double>& times) {
    constexpr std::size_t shown = 6;
    text += "  " + counted(times.size(), noun);
    for (std::size_t n = 0; n < times.size(); ++n) {
      if (n < shown || n + 1 == times.size())
        text += cat(n == 0 ? " at " : " ", fixed(times[n], 3));
      if (n == shown && n + 1 < times.size()) text += " ...";
    }
    text += times.empty() ? "\n" : " s\n";
  };
  add_times("beat", grid.beats);
  add_times("downbeat", grid.downbeats);
  if (grid.sections.size() == 1) return text;
  for (const beats::Section& section : grid.sections) {
    text += cat(pad_left(fixed(section.start, 1), 9), " to", pad_left(fixed(section.end, 1), 8),
                " s", pad_left(fixed(section.tempo, 1), 8), " BPM\n");
  }
  return text;
}

/// The recording at half its level, with a click on each beat and a higher one on each downbeat.
void write_clicks(const std::string& path, const std::string& input, const beats::Grid& grid) {
  constexpr double decay = 0.012, ringing = 10 * decay;
  audio::Reader reader(input);
  const int rate = reader.format().rate;
  const bool is_stereo = reader.format().channels == 2;
  const double hertz = std::min(1000.0, rate / 4.0);
  audio::WavWriter writer(path, {rate, 2});
  std::vector<float> clicks, frames;
  for (double first = 0;; first += static_cast<double>(clicks.size())) {
    const std::span<const float> music = is_stereo ? reader.read() : reader.read_mono();
    if (music.empty()) break;
    clicks.assign(music.size() / (is_stereo ? 2 : 1), 0);
    const double end = (first + static_cast<double>(clicks.size())) / rate;
    auto beat = std::lower_bound(grid.beats.begin(), grid.beats.end(), first / rate - ringing);
    for (; beat != grid.beats.end() && *beat < end; ++beat) {
      const bool is_downbeat = grid.positions[beat - grid.beats.begin()] == 1;
      beats::add_click(clicks, rate, *beat * rate - first, is_downbeat ? 1.6 * hertz : hertz, 0.5,
                       decay);
    }
    frames.resize(2 * clicks.size());
    for (std::size_t n = 0; n < frames.size(); ++n)
      frames[n] = music[is_stereo ? n : n / 2] / 2 + clicks[n / 2];
    writer.write(frames);
  }
  writer.finish();
}

/// A list of beats carries no mark of who wrote it, and may be somebody's annotation.
void write_list(const std::string& path, const beats::Grid& grid, bool may_replace) {
  const std::string text = beats::annotation_text(grid);
  if (!may_replace && exists(path) && read_file(path, 16 << 20) != text)
    fail(path, ": this file has other beats, perhaps an annotation, so it stays; remove it first");
  write_file(path, text);
}

void run_beats(const Call& call) {
  const std::string output = call.flags.text("output"), ending = file_ending(output);
  const bool is_single = call.arguments.size() == 1 && !is_folder(call.arguments[0]);
  const bool to_folder =
      call.flags.is_given("output") && (!is_single || is_folder(output) || output.ends_with('/'));
  if (!to_folder) {
    call.output("output", {beats::annotation_ending, ".wav"});
  } else if (!is_folder(output) &&
             (exists(output) || ending == beats::annotation_ending || ending == ".wav")) {
    misuse(output, ": for several files, `output` must name a folder");
  }
  const nn::ModelFile model = call.load_model(call.flags.text("model"));
  at_place(call.flags.text("model"), [&] { return &beats::network_of(model); });
  const std::vector<train::LabelledFile> files = call.files(call.arguments, audio::endings);

  std::vector<std::string> outputs(files.size(), output);
  std::set<std::string> taken;
  for (std::size_t i = 0; i < files.size() && to_folder; ++i) {
    outputs[i] = as_on_disk(join_path(output, beats::annotation_path(files[i].name)));
    if (!taken.insert(outputs[i]).second)
      misuse(outputs[i], ": two of the outputs would get this name");
  }
  std::vector<beats::Grid> grids(files.size());
  const auto read = [&](std::size_t i) {
    const std::string& input = files[i].path;
    grids[i] = beats::track(model, input);
    const std::string& path = outputs[i];
    if (path.empty()) return;
    if (!to_folder && ending == ".wav") return write_clicks(path, input, grids[i]);
    if (to_folder) make_folder(folder_above(path) + '.');
    write_list(path, grids[i], !to_folder && !same_file(path, beats::annotation_path(input)));
  };
  const auto use = [&](std::size_t i) {
    const beats::Grid grid = std::move(grids[i]);
    call.result.as_json
        ? call.result.add(grid_as_json(files[i].path, grid))
        : call.result.add_text(grid_as_text(files[i].path, grid) + saved_line(outputs[i]));
  };
  train::for_each_file(files, call.result, read, use);
}

}  // namespace

Command beats_command() {
  return {"beats",
          "PATH...",
          "Finds the tempo, beats and bars of recordings.",
          "beats song.wav -o song.beats",
          {output_flag("OUT", "write a .beats file, a .wav with clicks, or .beats into a folder"),
           Setting::text("model", "MODEL", "the beats model", "beats")},
          run_beats};
}

}  // namespace neuma::api
