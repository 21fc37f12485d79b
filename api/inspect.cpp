#include <neuma/api/network_facts.h>
#include <neuma/api/open_model.h>
#include <neuma/api/recordings.h>
#include <neuma/api/scores.h>
#include <neuma/audio/reader.h>
#include <neuma/base/file_kind.h>
#include <neuma/base/files.h>
#include <neuma/base/system.h>
#include <neuma/midi/file.h>
#include <neuma/midi/programs.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/nn/exchange/onnx_inputs.h>
#include <neuma/nn/model.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/content.h>
#include <neuma/tasks/corpus/catalogue.h>
#include <neuma/tasks/corpus/pages.h>
#include <neuma/tasks/experiment.h>
#include <neuma/tasks/explainer.h>
#include <neuma/tasks/recording_page.h>
#include <neuma/tasks/shipped.h>

#include <algorithm>
#include <set>

namespace neuma::api {
namespace {

struct Facts {
  Json json;
  std::string text, note;
};

std::string indented(std::string_view lines) {
  std::string text;
  for (const std::string& line : split(lines, '\n'))
    text += line.empty() ? "" : cat("  ", line, '\n');
  return text;
}

std::string repairs_text(const std::vector<std::string>& repairs) {
  std::string text;
  for (const std::string& repair : repairs) text += cat("  repaired: ", repair, '\n');
  return text;
}

Facts audio_facts(const std::string& path, bool strict) {
  const audio::Summary s = audio::summarize(path);
  if (strict && !s.repairs.empty()) fail(path, ": ", s.repairs[0]);
  const double seconds = static_cast<double>(s.frames) / s.format.rate;
  return {Json::object({{"file", path},
                        {"format", s.format.name},
                        {"rate", s.format.rate},
                        {"channels", s.format.channels},
                        {"frames", s.frames},
                        {"seconds", seconds},
                        {"peak", s.peak},
                        {"rms", s.rms},
                        {"repairs", Json::array(s.repairs)}}),
          cat(s.format.name, ", ", s.format.rate, " Hz, ", counted(s.format.channels, "channel"),
              ", ", fixed(seconds, 2), " s, peak ", fixed(s.peak, 3), ", RMS ", fixed(s.rms, 3),
              '\n', repairs_text(s.repairs))};
}

Facts parts_facts(const midi::Score& score) {
  Facts facts{Json::array()};
  for (const midi::Part& part : midi::parts_of(score)) {
    const std::string& name = score.tracks[part.track].name;
    const std::string_view instrument = midi::instrument_of(part.notes[0]);
    facts.json.push(Json::object({{"track", part.track + 1},
                                  {"port", part.port + 1},
                                  {"channel", part.channel + 1},
                                  {"name", name},
                                  {"program", part.notes[0].program},
                                  {"instrument", instrument},
                                  {"notes", part.notes.size()}}));
    facts.text +=
        cat("  track ", pad_left(cat(part.track + 1), 2),
            score.address_count() > 16 ? cat(", port ", part.port + 1) : "", ", channel ",
            pad_left(cat(part.channel + 1), 2), ": ", counted(part.notes.size(), "note"), ", ",
            instrument, trim(name).empty() ? "" : cat(", \"", printable(trim(name)), '"'), '\n');
  }
  return facts;
}

Facts midi_facts(const std::string& path, bool strict) {
  const midi::Score score = midi::read(path, {.strict = strict});
  const midi::TempoMap map(score);
  const double seconds = map.seconds(score.end()).count, tempo = map.main_bpm(score.notes_end());
  const Facts parts = parts_facts(score);
  std::vector<std::string> repairs;
  for (const midi::Repair& repair : score.repairs) repairs.push_back(midi::describe(repair));
  return {
      Json::object({{"file", path},
                    {"format", score.format},
                    {"ppq", score.ppq},
                    {"tracks", score.tracks.size()},
                    {"notes", score.notes.size()},
                    {"seconds", seconds},
                    {"tempo", tempo},
                    {"parts", parts.json},
                    {"repairs", Json::array(repairs)}}),
      cat("MIDI format ", score.format, ", ", score.ppq, " ticks a beat, ",
          counted(score.tracks.size(), "track"), ", ", counted(score.notes.size(), "note"), ", ",
          fixed(seconds, 2), " s, ", fixed(tempo, 1), " bpm\n", parts.text, repairs_text(repairs))};
}

/// "a, b" for a list, "key value, key value" for an object.
std::string plain(const Json& value) {
  std::vector<std::string> items;
  if (value.type() == Json::Type::string) return value.string();
  if (value.type() == Json::Type::number && value.dump().size() > 17)
    return fixed(value.number(), 4);
  if (value.type() == Json::Type::array) {
    for (const Json& item : value.items().first(std::min<std::size_t>(value.items().size(), 32)))
      items.push_back(plain(item));
    if (items.size() < value.items().size())
      items.push_back(cat("... (", value.items().size(), " in all)"));
  } else if (value.type() == Json::Type::object) {
    for (const Json::Member& member : value.members())
      items.push_back(
          cat(member.key, ' ', member.value == Json("") ? "none" : plain(member.value)));
  } else {
    return value.dump();
  }
  return items.empty() ? "none" : join(items, ", ");
}

Facts model_facts(const Call& call, const std::string& path) {
  const nn::ModelFile model = open_model(call, path, onnx_options(call));
  const std::string format = file_ending(path) == ".onnx"  ? "ONNX model"
                             : file_ending(path) == ".nam" ? "NAM model"
                                                           : "neuma model";
  Facts facts{Json::object({{"file", path}, {"format", format}}), format + '\n'};
  for (const Json::Member& fact : model.info.members()) {
    if (fact.key == sketch_key) continue;  // Hashes, which tell a reader nothing.
    facts.json.set(fact.key, fact.value);
    if (fact.key == "ports") continue;  // They stand below.
    facts.text += cat("  ", printable(cat(fact.key, ": ", plain(fact.value))), '\n');
  }
  Json parts = Json::array();
  for (const auto& [name, predictor] : model.parts()) {
    const auto* network = dynamic_cast<const nn::Model*>(predictor.get());
    Json part = Json::object(
        {{"name", name}, {"kind", network != nullptr ? "network" : predictor->to_part().kind}});
    const std::string lines =
        network == nullptr ? ""
                           : network->summary() + add_network_facts(part, *network, model.info,
                                                                    call.flags.flag("time"));
    facts.text += cat("  part ", printable(name), ": ", part["kind"].string(), '\n',
                      indented(indented(lines)));
    parts.push(part);
  }
  facts.json.set("parts", parts);
  if (model.info.find("recipe") != nullptr)
    facts.text += indented(explainer_of(recipe_of(model)).describe(model));
  return facts;
}

/// While sizes are free, there are no layers to list, but only what the file declares.
Facts onnx_facts(const Call& call, const std::string& path) {
  const std::string bytes = read_file(path, nn::ModelFile::largest);
  const nn::onnx::StoredGraph graph = nn::onnx::read_model(bytes).graph;
  const std::string advice = nn::onnx::advice_on_sizes(graph, onnx_options(call));
  if (advice.empty()) return model_facts(call, path);
  std::set<std::string_view> weights;
  for (const nn::onnx::StoredTensor& tensor : graph.initializers) weights.insert(tensor.name);
  std::string text = "ONNX model\n";
  const auto list = [&](std::string_view heading, std::span<const nn::onnx::Declaration> declared) {
    Json ports = Json::array();
    for (const nn::onnx::Declaration& d : declared) {
      if (weights.contains(d.name)) continue;
      Json shape = Json::array();
      for (const std::int64_t size : d.shape) shape.push(size < 0 ? Json() : Json(size));
      ports.push(
          Json::object({{"name", valid_utf8(d.name)}, {"shape", d.has_shape ? shape : Json()}}));
      text += cat(heading, printable(d.name), ' ', nn::onnx::declared_shape(d), '\n');
    }
    return ports;
  };
  const Json ports = Json::object({{"inputs", list("  input    ", graph.inputs)},
                                   {"outputs", list("  output   ", graph.outputs)}});
  return {Json::object({{"file", path}, {"format", "ONNX model"}, {"ports", ports}}), text,
          cat(path, ": ", advice, " to see the layers")};
}

/// By content where that is plain, else by the ending, so that the right reader names the fault.
Facts facts_of(const Call& call, const std::string& path) {
  const bool strict = call.flags.flag("strict");
  if (status_of(path).kind == FileStatus::Kind::other)
    fail(path, ": expected a file, found a pipe or a device");
  if (file_ending(path) == ".onnx" && call.model == nullptr) return onnx_facts(call, path);
  if (is_foreign_model(path)) return model_facts(call, path);
  const Identity found = identify(path);
  switch (found.kind) {
    case FileKind::model: return model_facts(call, path);
    case FileKind::midi: return midi_facts(path, strict);
    case FileKind::audio: return audio_facts(path, strict);
    case FileKind::unknown:
    case FileKind::zeros: break;  // Sound may follow them.
    default: found.refuse(path, "MIDI, audio or a neuma model");
  }
  if (file_ending(path) == ".safetensors") return model_facts(call, path);
  return has_ending(path, midi::file_endings) ? midi_facts(path, strict)
                                              : audio_facts(path, strict);
}

/// From the lines "  key: value".
train::Figure model_table(const std::vector<std::string>& lines) {
  train::TextRows rows;
  for (const std::string& line : lines) {
    const std::size_t colon = line.find(": ");
    if (colon != std::string::npos) rows.push_back({line.substr(0, colon), line.substr(colon + 2)});
  }
  return train::table_figure("The model's record", {"key", "value"}, rows, true);
}

std::string summary_of(const corpus::Analysis& found, const beats::Grid& grid) {
  const std::optional<double> lufs = found.recording.value_or(corpus::Recording()).loudness;
  return cat(grid.has_pulse() ? cat(fixed(grid.tempo, 1), " bpm, ",
                                    counted(grid.beats_per_bar, "beat"), " a bar")
                              : "No pulse",
             "; ",
             found.key ? cat(found.key->key.name(), " (", corpus::camelot_name(found.key->key), ')')
                       : "no key",
             lufs ? cat("; ", fixed(*lufs, 1), " LUFS.") : ".");
}

/// The page of --report, with a section for each file. Without that flag it does nothing.
class Report {
 public:
  explicit Report(const Call& call) : call_(call), path_(call.report()) {
    if (!call.flags.is_given("model")) return;
    if (path_.empty()) misuse("`model` needs `report`, which shows the model's outputs");
    const std::string name = call.flags.text("model");
    nn::ModelFile model = call.load_model(name);
    const bool hears = at_place(name, [&] { return recipe_of(model).reads(".wav"); });
    if (!hears) as_misuse([&] { return melody_finder(call); });  // Only that can mark a roll.
    (hears ? audio_model_ : melody_model_) = std::move(model);
  }

  void add(const Json& facts, std::string_view text) {
    if (path_.empty() || ++files_ > most_files) return;
    const std::string file = facts["file"].string();
    page_.heading(file);
    const std::vector<std::string> lines = split(text, '\n');
    page_.paragraph(lines[0]);
    const Json* repairs = facts.find("repairs");
    if (repairs == nullptr) return page_.add(model_table(lines));
    if (!repairs->items().empty()) page_.paragraph("Repaired: " + join(repairs->strings(), "; "));
    if (facts.find("ppq") == nullptr) return add_recording(file, facts["seconds"].number());
    if (!melody_model_) melody_model_ = load_model("melody");
    corpus::add_piece(page_, midi::read(file), melody::Finder(*melody_model_));
  }

  void finish() {
    if (files_ == 0) return;  // An earlier page stays as it is.
    if (files_ > most_files) {
      const std::string note = cat("the report shows the first ", most_files, " of ", files_,
                                   " files; analyze and map report on whole collections");
      page_.paragraph(cat('(', note, ')'));
      call_.result.note(note);
    }
    page_.save(path_);
  }

 private:
  static constexpr std::size_t most_files = 12;

  void add_recording(const std::string& file, double seconds) {
    if (!audio_model_) audio_model_ = load_model("genre");
    try {
      beats::Grid grid;
      const RecordingAnalyser analyser({.tempo = true, .key = true, .loudness = true});
      const corpus::Analysis found = analyser.analyse(file, &grid);
      page_.paragraph(summary_of(found, grid));
      add_beats(page_, file, seconds, grid.beats, grid.downbeats);
      neuma::add_recording(page_, file);
      add_outputs(page_, file, seconds, recipe_of(*audio_model_), *audio_model_);
    } catch (const Error& error) {  // A readable file may still be too short or silent to analyse.
      page_.paragraph(error.what());
      call_.result.note(error.what());
    }
  }

  const Call& call_;
  std::string path_;
  train::Page page_{"neuma inspect"};
  std::optional<nn::ModelFile> audio_model_, melody_model_;
  std::size_t files_ = 0;
};

void run_inspect(const Call& call) {
  Report report(call);
  std::vector<std::string_view> endings = {".safetensors", ".onnx", ".nam"};
  endings.insert(endings.end(), music_endings().begin(), music_endings().end());
  const std::vector<train::LabelledFile> files = call.files(call.arguments, endings);
  const std::vector<std::string> shipped = shipped_names();
  std::vector<Facts> results(files.size());
  const auto read = [&](std::size_t i) {
    const std::string& path = files[i].path;
    const bool is_shipped = std::count(shipped.begin(), shipped.end(), path) > 0 && !exists(path);
    results[i] = is_shipped ? model_facts(call, path) : facts_of(call, path);
  };
  const auto use = [&](std::size_t i) {
    const Facts facts = std::move(results[i]);
    call.result.give(facts.json, cat(printable(files[i].path), ": ", facts.text));
    if (!facts.note.empty()) call.result.note(facts.note);
    report.add(facts.json, facts.text);
  };
  train::for_each_file(files, call.result, read, use);
  report.finish();
}

}  // namespace

Command inspect_command() {
  return {"inspect",
          "PATH...",
          "Says what a MIDI, audio or model file holds.",
          "inspect music",
          {strict_flag, report_flag, shape_flag, set_flag,
           Setting::flag("time", "also measure how long a network takes to run"),
           Setting::text("model", "MODEL",
                         "for the report: an audio or melody model in place of the shipped one")},
          run_inspect};
}

}  // namespace neuma::api
