#include <neuma/api/open_model.h>
#include <neuma/api/run_tensors.h>
#include <neuma/audio/reader.h>
#include <neuma/audio/resampler.h>
#include <neuma/audio/wav_writer.h>
#include <neuma/base/files.h>
#include <neuma/base/threads.h>
#include <neuma/tasks/embed/audio_effect.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tasks/embed/sound_network.h>

#include <algorithm>
#include <cmath>

namespace neuma::api {
namespace {

nn::Model open_effect(const Call& call) {
  const std::string& path = call.arguments[0];
  nn::OnnxOptions options = onnx_options(call);
  options.free_size = embed::SoundNetwork::window;
  const nn::ModelFile file = open_model(call, path, options);
  if (!embed::score_names(file).empty())
    fail(path, ": this model gives labels or numbers, and no sound; use it with neuma predict");
  nn::Model network = at_place(path, [&] { return embed::network_of(file); });
  network.info = file.info;
  if (call.flags.count("rate") > 0) network.info.set("sample_rate", call.flags.count("rate"));
  return network;
}

/// Hands on as many frames as the reader has, with the effect's latency taken out.
void play_through(embed::AudioEffect& effect, audio::Reader& reader, audio::Sink sink) {
  const std::size_t inputs = reader.format().channels, outputs = effect.output_channels();
  std::vector<float> out;
  std::size_t early = effect.latency() * outputs;
  const auto play = [&](std::span<const float> in) {
    out.resize(in.size() / inputs * outputs);
    effect.process(in, out);
    const std::size_t dropped = std::min(early, out.size());
    early -= dropped;
    sink(std::span(out).subspan(dropped));
  };
  for (auto block = reader.read(); !block.empty(); block = reader.read()) play(block);
  play(std::vector<float>(effect.latency() * inputs));
}

void run_on_sound(const Call& call) {
  call.need_output("`output=OUT.wav`");
  const std::string output = call.output("output", {".wav"}), bits = call.flags.text("bits");
  nn::Model network = open_effect(call);
  audio::Reader reader(call.arguments[1]);
  const audio::Format format = reader.format();
  embed::AudioEffect effect = at_place(call.arguments[0], [&] {
    return embed::AudioEffect(std::move(network), {format.rate, format.channels});
  });

  const int channels = effect.output_channels();
  const auto encoding = bits == "16"   ? audio::WavEncoding::pcm16
                        : bits == "24" ? audio::WavEncoding::pcm24
                                       : audio::WavEncoding::float32;
  std::optional<audio::WavWriter> writer;
  if (!output.empty())
    writer.emplace(output, audio::WavFormat{format.rate, channels, encoding, true});
  if (!writer) call.result.row_shape = {static_cast<std::size_t>(channels)};
  float peak = 0;
  with_workers([&] {
    play_through(effect, reader, [&](std::span<const float> samples) {
      float most = peak;
      for (const float sample : samples) {
        if (std::abs(sample) > most) [[unlikely]]
          most = std::abs(sample);
      }
      peak = most;
      writer ? writer->write(samples) : call.result.add_values({}, samples, channels);
      if (call.result.should_stop()) fail("interrupted");
    });
  });
  if (writer) writer->finish();

  for (const std::string& repair : reader.repairs())
    call.result.note(cat(reader.path(), ": ", repair));
  if (peak > 1 && writer && encoding != audio::WavEncoding::float32)
    call.result.note(
        cat(output, ": peaks of ", fixed(peak, 2), " are clipped; `bits=float` keeps them"));
  const double seconds = static_cast<double>(reader.frames_read()) / format.rate;
  call.result.give(
      Json::object({{"file", reader.path()},
                    {"output", output},
                    {"rate", format.rate},
                    {"channels", channels},
                    {"frames", reader.frames_read()},
                    {"peak", peak}}),
      cat("wrote ", printable(output), ", ", fixed(seconds, 1), " s, ",
          counted(channels, "channel"), " at ", format.rate, " Hz, peak ", fixed(peak, 2), '\n'));
}

void run_on_file(const Call& call) {
  const std::string ending = file_ending(call.arguments[1]);
  if (ending != ".npy" && ending != ".safetensors") return run_on_sound(call);
  call.refuse({"bits", "rate", "tie"}, "applies only to sound");
  run_on_tensors(call);
}

}  // namespace

Command run_command() {
  return {
      "run",
      "MODEL IN",
      "Runs a network on sound or on tensors: ours, an .onnx or a .nam file.",
      "run amp.nam clean.wav -o played.wav",
      {output_flag("OUT", "a .wav file for sound; .npy or .safetensors for tensors"), shape_flag,
       set_flag, tie_flag, Setting::choice("bits", "float|24|16", "the samples of the .wav file"),
       Setting::count("rate", 0, "the model's sample rate; 0 is what it states, or else IN's", 0,
                      audio::highest_rate)},
      run_on_file};
}

}  // namespace neuma::api
