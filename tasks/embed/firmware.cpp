#include <neuma/base/error.h>
#include <neuma/base/version.h>
#include <neuma/nn/exchange/source.h>
#include <neuma/nn/named_session.h>
#include <neuma/tasks/embed/firmware.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tasks/embed/runtime.h>
#include <neuma/tasks/listening.h>
#include <neuma/tasks/sound/model.h>
#include <neuma/train/task.h>

namespace neuma::embed {
namespace {

namespace beat = audio::beat;
using nn::Constants;

/// An identifier that no keyword, function or other namespace has.
std::string namespace_for(std::string_view name) {
  std::string word;
  for (const char c : lower(name)) {
    const bool fits = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9' && !word.empty());
    if (fits || (!word.empty() && !word.ends_with('_'))) word += fits ? c : '_';
  }
  if (word.ends_with("model")) return word;
  return word + (word.empty() || word.ends_with('_') ? "model" : "_model");
}

/// A string literal that holds these bytes, whatever they are.
std::string quoted(std::string_view bytes) {
  std::string text = "\"";
  for (const unsigned char c : bytes) {
    const bool plain = c >= ' ' && c < 127 && c != '"' && c != '\\' && c != '?';
    text += plain ? cat(static_cast<char>(c)) : cat('\\', c >> 6, c >> 3 & 7, c & 7);
  }
  return text + '"';
}

/// The initialiser of an `FftTables`. The front ends' sizes are powers of two, which need no chirp.
std::string fft_source(const audio::FftTables& fft, Constants& constants) {
  if (fft.length > fft.points) fail("firmware has no FFT of ", fft.size, " points");
  std::size_t passes = 0;
  for (std::size_t product = 1; product < fft.length;) product *= fft.radices[passes++];
  const std::string arrays[] = {
      constants.add("fft_radices", std::span(fft.radices, passes)),
      constants.add("fft_roots", std::span(fft.roots, 2 * fft.length)),
      constants.add("fft_places", std::span(fft.places, fft.length)),
      constants.add("fft_split_roots", std::span(fft.split_roots, 2 * (fft.points / 2 + 1)))};
  return cat('{', fft.size, ", ", fft.points, ", ", fft.length, ", ", join(arrays, ", "),
             ", nullptr, nullptr}");
}

std::string spectrum_source(const std::string& name, const audio::SpectrumTables& tables,
                            const std::string& fft, Constants& constants) {
  const audio::BandTables& bands = tables.bands;
  const std::string window =
      constants.add(name + "_window", std::span(tables.window, tables.frame_size));
  const std::string arrays[] = {
      constants.add(name + "_first_bins", std::span(bands.first_bins, bands.count)),
      constants.add(name + "_starts", std::span(bands.starts, bands.count + 1)),
      constants.add(name + "_weights", std::span(bands.weights, bands.starts[bands.count]))};
  return cat("    {", fft, ",\n     ", tables.frame_size, ", ", window,
             ", neuma::audio::Keep::power,\n     {", bands.count, ", ", join(arrays, ", "), "}, ",
             tables.columns, '}');
}

std::string resampler_source(const audio::ResamplerTables& resampler, Constants& constants) {
  const std::string filters = constants.add(
      "resampler_filters",
      std::span(resampler.filters, std::size_t{resampler.phases + 1} * resampler.taps));
  return cat("    {", resampler.up, ", ", resampler.down, ", ", resampler.phases, ", ",
             resampler.taps, ", ", filters, '}');
}

std::string tables_source(const beat::Tables& tables, Constants& constants) {
  const std::string resampler = resampler_source(tables.resampler, constants);
  const audio::GateOptions& gate = tables.gate;
  const std::string fft = fft_source(tables.spectrum.fft, constants);  // Both have 1,024 points.
  const std::string spectrum = spectrum_source("spectrum", tables.spectrum, fft, constants);
  const std::string rhythm = spectrum_source("rhythm", tables.rhythm, fft, constants);
  return cat("inline constexpr neuma::audio::beat::Tables tables = {\n", resampler, ",\n", spectrum,
             ",\n", rhythm, ",\n    {", gate.least_lead, ", ", gate.least_pause, ", ",
             gate.least_tail, ", ", gate.least_offset, "F, ", gate.needs_music ? "true" : "false",
             "}};\n");
}

std::string tables_source(const sound::Tables& tables, Constants& constants) {
  const std::string resampler = resampler_source(tables.resampler, constants);
  const std::string fft = fft_source(tables.spectrum.fft, constants);
  const std::string spectrum = spectrum_source("spectrum", tables.spectrum, fft, constants);
  return cat("inline constexpr neuma::sound::Tables tables = {\n", resampler, ",\n", spectrum,
             ",\n    ", tables.hop, ", ", tables.frames, ", ", nn::literal(tables.range), ", ",
             nn::literal(tables.background), tables.resampler.taps > 0 ? "" : ", nullptr, nullptr",
             "};\n");
}

/// Adds the code of a `Listener` to that of its network, and the RAM that it needs beside that.
template <class Tables>
void add_listener(nn::NetworkSource& source, const nn::ModelFile& model, const nn::Model& network,
                  const nn::Shape& input, const Tables& tables, int rate, Constants& constants) {
  if (network.input_shape() != input || network.graph().input_count() > 1)
    fail("expected a network on ", input.text(), ", found ", network.input_shape().text());
  const std::size_t labels = score_names(model).size();
  check_outputs(network.output_shape().back(), labels);
  source.ram += ListenerTraits<Tables>::counters + nn::round_up(16 * labels, 64) +
                nn::round_up(4 * ListenerTraits<Tables>::memory_size(tables, 1), 64);
  const bool classes = train::task_of(model.info["features"]) == train::Task::classes;
  source.text += cat(
      "\n/// Of the samples that a `Listener` takes, in Hz.\ninline constexpr int rate = ", rate,
      ";\n", tables_source(tables, constants),
      "using Listener = neuma::embed::Listener<Network, tables, ", labels, classes ? "" : ", false",
      ">;\n");
}

/// For an imported network: what `run` takes, and where each output lies in what it returns.
std::string ports_source(const nn::Ports& ports) {
  const auto list = [](std::string_view name, const std::vector<nn::Port>& all, bool are_joined) {
    std::string text = cat("inline constexpr std::array<neuma::nn::PortPlace, ", all.size(), "> ",
                           name, " = {{\n");
    std::size_t start = 0;
    for (const nn::Port& port : all) {
      text += cat("    {", quoted(std::string_view(port.name)), ", ", start, ", ",
                  port.shape.elements(), ", ", port.tied ? cat(*port.tied) : "-1", "},  // ",
                  port.shape.text(), '\n');
      start += are_joined ? port.shape.elements() : 0;
    }
    return text + "}};\n";
  };
  return list("input_ports", ports.inputs, false) + list("output_ports", ports.outputs, true) +
         '\n';
}

bool runs_in_steps(const nn::Model& network, const FirmwareOptions& options) {
  const nn::Shape input = network.input_shape();
  if (options.stream && options.steps > 0) fail("`stream` and `steps` exclude each other");
  if (options.stream && input.rank() == 1)
    fail("`stream` needs a model of sequences, and this one takes ", input.text());
  bool any_length = false;
  for (nn::Graph::Value v = 0; v < network.graph().input_count(); ++v)
    any_length = any_length || network.graph().shape(v)[0] == nn::any_length;
  if (options.steps > 0 && !any_length)
    fail("`steps` needs a model of sequences of any length, and this one takes ", input.text());
  if (!any_length || options.steps > 0) return options.stream;
  if (const std::optional<std::size_t> n = network.graph().first_look_ahead())
    fail(network.graph().place_of(*n),
         " looks at later steps; give the longest sequence with `steps`");
  return true;
}

}  // namespace

Firmware firmware_for(const nn::ModelFile& model, const FirmwareOptions& options) {
  const std::optional<Listening> how = listening_for(model.info.find("features"));
  if (how && how->kind == audio::FrontEnd::Kind::samples)
    fail("descriptors cannot be computed in firmware; train a model on beat matrices (genre-mlp)");
  nn::Model network = network_of(model, options.part);
  const bool hears_sounds = sound::is_model_of_sounds(model);
  if (hears_sounds) network = sound::without_front_end(network);
  if (options.int8) network = network.with_int8();
  const bool listens = hears_sounds || (how && how->kind == audio::FrontEnd::Kind::beat_matrix);
  if (options.rate != 0 && !listens) fail("`rate` needs a model of the recipe sound or genre-mlp");
  if (hears_sounds && options.stream)
    fail("`stream` does not apply to a model of sounds, whose Listener slides a window");

  Constants constants;
  if (model.info.find("ports") != nullptr) constants.text = ports_source({network, model.info});
  const bool stream = runs_in_steps(network, options);
  if (options.block != 1 && !stream) fail("`block` needs a model that runs as a stream");
  nn::NetworkSource source = nn::network_source(
      network, {stream, std::max(options.steps, options.block), hears_sounds}, constants);
  int rate = options.rate;
  if (hears_sounds) {
    const sound::FrontEnd front_end(model.info["features"]);
    if (rate == 0) rate = static_cast<int>(front_end.mel.settings.rate);
    const sound::Windows windows(front_end, rate);
    add_listener(source, model, network, front_end.shape(), windows.tables(), rate, constants);
  } else if (listens) {
    if (rate == 0) rate = beat::rate;
    const audio::BeatAnalyzer analyzer(rate, how->gate);
    add_listener(source, model, network, {beat::size}, analyzer.tables(), rate, constants);
  }
  const auto& [code, ram] = source;
  std::string includes;
  for (const std::string& path : options.includes) includes += cat("#include \"", path, "\"\n");
  std::vector<std::string> labels = score_names(model);
  for (std::string& label : labels) label = quoted(label);

  const std::string space = namespace_for(options.name);
  const std::string type = listens ? "Listener" : "Network";
  return {
      cat("// Written by neuma ", release, ", whose sources it needs: see docs/embedding.md.\n",
          "#pragma once\n\n#include <neuma/tasks/embed/runtime.h>\n", includes, "\nnamespace ",
          space, " {\n\n/// On a Cortex-M: the weights and tables, and one ", type, ".\n",
          "inline constexpr std::size_t flash_bytes = ", constants.bytes, ", ram_bytes = ", ram,
          ";\ninline constexpr std::array<const char*, ", labels.size(), "> labels = {",
          join(labels, ", "), "};\n\n", constants.text, '\n', code, "\n/// What to make one of.\n",
          "using Model = ", type, ";\n\n}  // namespace ", space, '\n'),
      cat(space, "::", type), constants.bytes, ram, rate};
}

}  // namespace neuma::embed
