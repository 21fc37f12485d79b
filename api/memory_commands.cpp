// What a command line has no use for, but a program that keeps models and arrays in memory has.
#include <neuma/api/music_page.h>
#include <neuma/api/open_model.h>
#include <neuma/audio/reader.h>
#include <neuma/audio/resampler.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/file_kind.h>
#include <neuma/base/files.h>
#include <neuma/base/host.h>
#include <neuma/base/threads.h>
#include <neuma/midi/file.h>
#include <neuma/midi/programs.h>
#include <neuma/nn/finite.h>
#include <neuma/nn/model.h>
#include <neuma/nn/session.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/halves.h>
#include <neuma/train/report/players.h>

#include <algorithm>

namespace neuma::api {
namespace {

Json settings_as_json(std::span<const Setting> settings) {
  constexpr const char* kinds[] = {"flag", "count", "real", "text", "choice"};
  Json all = Json::object();
  for (const Setting& setting : settings) {
    all.set(setting.name, Json::object({{"kind", kinds[static_cast<int>(setting.kind)]},
                                        {"value", setting.value},
                                        {"default", setting.default_value()},
                                        {"help", setting.help}}));
  }
  return all;
}

void list_commands(const Call& call) {
  const auto add = [&](const Command& command) {
    Json variants = Json::object();
    for (const Variant& variant : command.all_variants()) {
      variants.set(variant.name, Json::object({{"summary", variant.summary},
                                               {"settings", settings_as_json(variant.flags)}}));
    }
    call.result.add(Json::object({{"name", command.name},
                                  {"arguments", command.arguments},
                                  {"summary", command.summary},
                                  {"settings", settings_as_json(command.flags)},
                                  {"variants", variants}}));
  };
  std::ranges::for_each(all_commands(), add);
  std::ranges::for_each(memory_commands(), add);
}

Json shape_as_json(const nn::Shape& shape) {
  Json sizes = Json::array();
  for (const std::size_t size : shape) sizes.push(size == nn::any_length ? Json() : Json(size));
  return sizes;
}

/// What `predict` takes for a model.
Json medium_of(const nn::ModelFile& model) {
  if (model.info.find("recipe") == nullptr) return {};
  const Recipe& recipe = recipe_of(model);
  return recipe.reads(".wav") ? "audio" : recipe.reads(".mid") ? "notes" : "rows";
}

void describe_model(const Call& call) {
  const nn::ModelFile model = call.load_model(call.arguments[0]);
  Json parts = Json::array();
  for (const auto& [name, predictor] : model.parts()) {
    const auto* network = dynamic_cast<const nn::Model*>(predictor.get());
    parts.push(Json::object(
        {{"name", name},
         {"input", shape_as_json(predictor->input_shape())},
         {"output", network != nullptr ? shape_as_json(network->output_shape()) : Json()}}));
  }
  const Json* ports = model.info.find("ports");
  const Json* labels = model.info.find("labels");
  call.result.add(Json::object({{"parts", parts},
                                {"medium", medium_of(model)},
                                {"ports", ports != nullptr ? *ports : Json()},
                                {"has_labels", labels != nullptr && !labels->items().empty()}}));
}

void keep_model(const Call& call) {
  call.result.model = open_model(call, call.arguments[0], onnx_options(call));
}

void save_model(const Call& call) {
  if (!call.flags.is_given("output")) misuse("save needs `output=MODEL`");
  const std::string path = call.model_output();
  write_file(path, bytes_as_saved(call.load_model(call.arguments[0])));
}

/// A long sequence runs as a stream, which gives the same bits in little memory.
nn::Tensor forward_in_blocks(const nn::Model& network, std::span<const float> x,
                             std::size_t block) {
  const nn::Shape shape = network.output_shape();
  const std::size_t stride = block * network.input_shape().step_size();
  nn::Stream stream(network);
  std::vector<float> all, room(stream.output_size(block));
  for (std::size_t first = 0; first < x.size(); first += stride) {
    check_stop();
    const std::span<const float> y =
        stream.process(x.subspan(first, std::min(stride, x.size() - first)), room);
    if (!shape.is_sequence() && !y.empty()) all.clear();
    all.insert(all.end(), y.begin(), y.end());
  }
  return {shape.batched(1, all.size() / shape.step_size()), all};
}

void forward_samples(const Call& call) {
  constexpr std::size_t block = 1 << 12, floats_in_task = 1 << 18;
  const nn::ModelFile model = call.load_model(call.arguments[0]);
  const std::size_t part = call.flags.count("part");
  if (part >= model.parts().size())
    misuse("`part`: the model has ", counted(model.parts().size(), "part"));
  const nn::Predictor& predictor = *model.parts()[part].predictor;
  const MemoryFile* array = memory_file(call.arguments[1]);
  const nn::Shape shape(array != nullptr && array->type == "<f4" ? array->shape
                                                                 : std::vector<std::size_t>());
  if (shape.rank() < 2 || shape.elements() == 0 ||
      shape.elements() != array->items.size() / sizeof(float))
    misuse(call.arguments[1], ": expected an array of floats in memory, with one sample or more");
  const std::span x(reinterpret_cast<const float*>(array->items.data()), shape.elements());

  const auto* network = dynamic_cast<const nn::Model*>(&predictor);
  const bool streams = network != nullptr && shape[1] > block &&
                       shape.with(1, nn::any_length) == network->input_shape().batched(shape[0]) &&
                       network->input_shape().is_sequence() && !network->graph().first_look_ahead();
  const std::size_t width = x.size() / shape[0];
  const std::size_t batch = streams ? 1 : std::clamp<std::size_t>(floats_in_task / width, 1, 1024);
  std::vector<nn::Tensor> outputs((shape[0] + batch - 1) / batch);
  parallel_job(outputs.size(), [&](std::size_t task) {
    check_stop();
    const std::size_t rows = std::min(batch, shape[0] - task * batch);
    const std::span<const float> own = x.subspan(task * batch * width, rows * width);
    nn::check_finite_input(own);
    outputs[task] = streams ? forward_in_blocks(*network, own, block)
                            : predictor.predict({shape.with(0, rows), own});
    if (!nn::all_finite(outputs[task])) fail("the input is so large that the output is not finite");
  });
  const nn::Shape first = outputs[0].shape();
  call.result.row_shape = nn::Shape(std::span(first.begin() + 1, first.end()));
  call.result.values.reserve(shape[0] * outputs[0].columns());
  for (const nn::Tensor& y : outputs)
    call.result.values.insert(call.result.values.end(), y.begin(), y.end());
}

std::vector<float> resample_channels(std::span<const float> frames, std::size_t channels, int from,
                                     int to) {
  const audio::Resampler resampler(from, to, to / 2.0);
  std::vector<float> all, one(frames.size() / channels);
  for (std::size_t channel = 0; channel < channels; ++channel) {
    check_stop();
    for (std::size_t n = 0; n < one.size(); ++n) one[n] = frames[n * channels + channel];
    const std::vector<float> resampled = resampler.whole(one);
    all.resize(resampled.size() * channels);
    for (std::size_t n = 0; n < resampled.size(); ++n) all[n * channels + channel] = resampled[n];
  }
  return all;
}

void decode_audio(const Call& call) {
  const std::string& path = call.arguments[0];
  audio::Reader reader(path);
  const audio::Format format = reader.format();
  const int rate =
      call.flags.is_given("rate") ? static_cast<int>(call.flags.count("rate")) : format.rate;
  const std::size_t channels = call.flags.flag("mono") ? 1 : format.channels;
  std::vector<float>& samples = call.result.values;
  samples.reserve(status_of(path).size / 2 / format.channels *
                  channels);  // As many as 16 bits give.
  const auto keep = [&](std::span<const float> x) {
    samples.insert(samples.end(), x.begin(), x.end());
  };
  if (channels == 1 && (format.channels > 1 || rate != format.rate)) {
    audio::stream_mono(reader, rate, rate / 2.0, keep);
  } else {
    for (std::span<const float> x; !(x = reader.read()).empty();) keep(x);
    if (rate != format.rate)
      samples =
          at_place(path, [&] { return resample_channels(samples, channels, format.rate, rate); });
  }
  for (const std::string& repair : reader.repairs()) {
    if (call.flags.flag("strict")) fail(path, ": ", repair);
    call.result.note(cat(path, ": ", repair));
  }
  call.result.row_shape = {channels};
  call.result.add(Json::object({{"file", path}, {"rate", rate}}));
}

constexpr auto instrument = [](const midi::Note& note) { return midi::instrument_of(note); };

void write_music(const Call& call) {
  if (!call.flags.is_given("output")) misuse("write needs `output`");
  if (identify(call.arguments[0]).kind == FileKind::audio) {
    audio::Reader reader(call.arguments[0]);
    const audio::Format format = reader.format();
    audio::WavWriter writer(call.output("output", {".wav"}),
                            {format.rate, format.channels, audio::WavEncoding::float32});
    for (std::span<const float> x; !(x = reader.read()).empty();) writer.write(x);
    return writer.finish();
  }
  const MusicOutput output(call);
  output.save(midi::read(call.arguments[0]), instrument, "", Json::object());
}

void write_player_page(const Call& call) {
  constexpr std::size_t rate = 22050, longest = 90;  // A page holds its sound itself.
  const std::string& path = call.arguments[0];
  const std::string report = call.report();
  if (report.empty()) misuse("play needs `report`");
  if (identify(path).kind == FileKind::midi) {
    return save_music_page(report, "Music", "", midi::read(path), instrument);
  }
  audio::Reader reader(path);
  std::vector<float> samples;
  const std::size_t most = longest * reader.format().rate;
  for (std::span<const float> x; samples.size() < most && !(x = reader.read_mono()).empty();)
    samples.insert(samples.end(), x.begin(), x.end());
  train::Page page("Sound");
  page.add({samples.size() < most ? "All of it" : cat("The first ", longest, " s"), "",
            train::player(audio::resample(samples, reader.format().rate, rate), rate, 1), true});
  page.save(report);
}

}  // namespace

Command commands_command() {
  return {"commands", "[NONE]", "Lists the commands, with their settings.",
          "commands", {},       list_commands};
}

Command load_command() {
  return {"load",
          "MODEL",
          "Reads a model: ours, .onnx or .nam.",
          "load genre",
          {shape_flag, set_flag, tie_flag},
          keep_model};
}

Command describe_command() {
  return {"describe",       "MODEL", "Gives the shapes of a model's parts, and its medium.",
          "describe genre", {},      describe_model};
}

Command save_command() {
  return {"save",
          "MODEL",
          "Writes a model.",
          "save genre -o genre.safetensors",
          {output_flag("MODEL", "where to save it")},
          save_model};
}

Command forward_command() {
  return {"forward",
          "MODEL ARRAY",
          "Runs one part on each sample of an array of floats in memory.",
          "forward my.safetensors x.npy",
          {Setting::count("part", 0, "its number, from 0", 0)},
          forward_samples};
}

Command decode_command() {
  return {
      "decode",
      "FILE",
      "Gives a recording's samples, as [frames, channels].",
      "decode song.wav",
      {Setting::count("rate", 0, "resample to this rate", audio::lowest_rate, audio::highest_rate),
       Setting::flag("mono", "mix the channels down"), strict_flag},
      decode_audio};
}

Command write_command() {
  return {"write",
          "FILE",
          "Writes MIDI in any format, or a recording as WAV.",
          "write song.mid -o song.musicxml",
          {music_output_flag},
          write_music};
}

Command play_command() {
  return {"play",
          "FILE",
          "Writes a page that plays a recording or a MIDI file.",
          "play song.mid --report song.html",
          {report_flag},
          write_player_page};
}

}  // namespace neuma::api
