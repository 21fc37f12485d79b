#include <neuma/api/outputs.h>
#include <neuma/api/scores.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/midi/file.h>
#include <neuma/midi/programs.h>
#include <neuma/tasks/melody/tune.h>

#include <algorithm>

namespace neuma::api {
namespace {

struct Found {
  melody::Ranking ranking;
  std::vector<midi::Track> tracks;
  std::vector<melody::Tune::Share> parts;
  std::string tune;  // The bytes to write.
};

/// Where each file's melody goes: to OUT for a single file, else under its own name in OUT. The
/// melodies of an earlier run that a search has found in OUT are taken out of the `files`.
std::vector<std::string> outputs_for(const Call& call, std::vector<train::LabelledFile>& files,
                                     OutputSet& set) {
  if (!call.flags.is_given("output")) return {};
  const std::string output = call.flags.text("output");
  const bool single = call.arguments.size() == 1 && !is_folder(call.arguments[0]);
  if (single && !is_folder(output) && !output.ends_with('/'))
    return {call.output("output", {".mid", ".midi", sheet_ending})};
  if (!is_folder(output) && (exists(output) || file_ending(output).starts_with(".mid") ||
                             file_ending(output) == sheet_ending)) {
    misuse(output, ": for several files, `output` must name a folder");
  }
  if (std::ranges::none_of(call.arguments, [&](auto& path) { return holds(output, path); })) {
    std::erase_if(files,
                  [&](auto& file) { return holds(output, file.path) && set.is_own(file.path); });
  }
  std::set<std::string> inputs;
  for (const train::LabelledFile& file : files) inputs.insert(absolute_path(file.path));
  std::vector<std::string> outputs;
  for (const train::LabelledFile& file : files) {
    const std::string& path = outputs.emplace_back(as_on_disk(join_path(output, file.name)));
    if (inputs.contains(absolute_path(path)))
      misuse(path, ": this is an input, and would be overwritten");
    as_misuse([&] { set.claim(path); });
  }
  if (!files.empty()) make_folder(output);
  return outputs;
}

Json as_json(const std::string& path, const Found& found) {
  const melody::Candidate* tune = found.ranking.melody();
  Json ranking = Json::array();
  for (const melody::Candidate& part : found.ranking.candidates) {
    ranking.push(Json::object({{"channel", part.channel + 1},
                               {"track", part.track + 1},
                               {"score", part.score},
                               {"program", part.program},
                               {"notes", part.notes},
                               {"name", found.tracks[part.track].name}}));
  }
  Json row = Json::object({{"file", path}});
  for (const char* key : {"channel", "track", "score"}) {
    row.set(key, tune != nullptr ? ranking.items()[*found.ranking.chosen][key] : Json());
  }
  Json parts = Json::array();
  for (const melody::Tune::Share& share : found.parts) {
    const melody::Candidate& part = found.ranking.candidates[share.place];
    parts.push(Json::object({{"channel", part.channel + 1},
                             {"track", part.track + 1},
                             {"port", part.port + 1},
                             {"notes", share.notes}}));
  }
  row.set("parts", std::move(parts));
  row.set("ranking", std::move(ranking));
  return row;
}

std::string as_text(const std::string& path, const Found& found) {
  const melody::Candidate* tune = found.ranking.melody();
  std::string text =
      cat(printable(path), ": ",
          tune != nullptr ? cat("channel ", tune->channel + 1, ", track ", tune->track + 1)
                          : "no melody",
          '\n');
  if (found.parts.size() > 1 || (tune != nullptr && found.parts[0].notes != tune->notes)) {
    for (const melody::Tune::Share& share : found.parts) {
      const melody::Candidate& part = found.ranking.candidates[share.place];
      text += cat("  the line takes ", share.notes, " of ", counted(part.notes, "note"),
                  " from channel ", part.channel + 1, ", track ", part.track + 1, '\n');
    }
  }
  if (!found.ranking.candidates.empty()) text += "  score  channel  track   notes  instrument\n";
  for (const melody::Candidate& part : found.ranking.candidates) {
    const std::string_view name = trim(found.tracks[part.track].name);
    text += cat(pad_left(fixed(part.score, 3), 7), pad_left(cat(part.channel + 1), 9),
                pad_left(cat(part.track + 1), 7), pad_left(cat(part.notes), 8), "  ",
                midi::program_name(part.program),
                name.empty() ? "" : cat(", \"", printable(name), '"'), '\n');
  }
  return text;
}

void run_melody(const Call& call) {
  const melody::Finder finder = melody_finder(call);
  std::vector<train::LabelledFile> files = call.files(call.arguments, midi::file_endings);
  OutputSet set(call.command);
  const std::vector<std::string> outputs = outputs_for(call, files, set);
  std::vector<Found> results(files.size());
  const auto read = [&](std::size_t i) {
    const midi::Score score = midi::read(files[i].path, {.strict = call.flags.flag("strict")});
    results[i] = {finder.rank(score), score.tracks};
    const melody::Ranking& ranking = results[i].ranking;
    if (!ranking.chosen) return;
    const melody::Tune tune = melody::follow(score, ranking, *ranking.chosen);
    results[i].parts = tune.parts;
    if (!outputs.empty())
      results[i].tune = encode_for(outputs[i], melody::extract(score, tune), midi::Staves::by_part);
  };
  const auto use = [&](std::size_t i) {
    const Found found = std::move(results[i]);
    const std::string& path = files[i].path;
    call.result.as_json ? call.result.add(as_json(path, found))
                        : call.result.add_text(as_text(path, found));
    if (outputs.empty()) return;
    if (found.tune.empty())
      return call.result.note(cat(path, ": no melody, so ", outputs[i], " is not written"));
    outputs[i] == call.flags.text("output")
        ? write_file(outputs[i], sealed(found.tune, call.command))
        : set.write(outputs[i], found.tune);
  };
  train::for_each_file(files, call.result, read, use);
}

}  // namespace

Command melody_command() {
  return {
      "melody",
      "PATH...",
      "Finds the melody of MIDI files, across parts or within one, and ranks the parts.",
      "melody song.mid -o tune.mid",
      {output_flag("OUT", "write the melody alone: to a .mid or .musicxml file, or into a folder"),
       melody_model_flag, strict_flag},
      run_melody};
}

}  // namespace neuma::api
