#include <neuma/base/error.h>
#include <neuma/base/version.h>
#include <neuma/nn/exchange/source.h>
#include <neuma/tasks/embed/firmware.h>
#include <neuma/tasks/embed/parts.h>
#include <neuma/tasks/embed/runtime.h>
#include <neuma/tasks/listening.h>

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

/// The initialiser of an `FftTables`. Both of the front end's transforms have 1,024 points, so they
/// share it, and need no chirp.
std::string fft_source(const audio::FftTables& fft, Constants& constants) {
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

std::string tables_source(const beat::Tables& tables, Constants& constants) {
  const audio::ResamplerTables& resampler = tables.resampler;
  const std::string filters = constants.add(
      "resampler_filters",
      std::span(resampler.filters, std::size_t{resampler.phases + 1} * resampler.taps));
  const audio::GateOptions& gate = tables.gate;
  const std::string fft = fft_source(tables.spectrum.fft, constants);
  const std::string spectrum = spectrum_source("spectrum", tables.spectrum, fft, constants);
  const std::string rhythm = spectrum_source("rhythm", tables.rhythm, fft, constants);
  return cat("inline constexpr neuma::audio::beat::Tables tables = {\n    {", resampler.up, ", ",
             resampler.down, ", ", resampler.phases, ", ", resampler.taps, ", ", filters, "},\n",
             spectrum, ",\n", rhythm, ",\n    {", gate.least_lead, ", ", gate.least_pause, ", ",
             gate.least_tail, ", ", gate.least_offset, "F, ", gate.needs_music ? "true" : "false",
             "}};\n");
}

/// Returns the code of the `Listener`, and adds to `ram` what it needs beside its network.
std::string listener_source(const nn::Model& network, std::size_t labels, int rate,
                            const audio::GateOptions& gate, Constants& constants,
                            std::size_t& ram) {
  if (network.input_shape() != nn::Shape{beat::size} || network.graph().input_count() > 1)
    fail("expected a network on ", beat::size, " values, found ", network.input_shape().text());
  check_outputs(network.output_shape().back(), labels);
  const audio::BeatAnalyzer analyzer(rate, gate);
  ram += listener_counters + nn::round_up(16 * labels, 64) +
         nn::round_up(4 * beat::memory_size(analyzer.tables(), 1), 64);
  return cat("\n/// Of the samples that a `Listener` takes, in Hz.\ninline constexpr int rate = ",
             rate, ";\n", tables_source(analyzer.tables(), constants),
             "using Listener = neuma::embed::Listener<Network, tables, ", labels, ">;\n");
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
  if (options.int8) network = network.with_int8();
  const bool listens = how && how->kind == audio::FrontEnd::Kind::beat_matrix;
  if (options.rate != 0 && !listens) fail("`rate` needs a model on beat matrices");

  Constants constants;
  const bool stream = runs_in_steps(network, options);
  if (options.block != 1 && !stream) fail("`block` needs a model that runs as a stream");
  auto [code, ram] =
      nn::network_source(network, stream, std::max(options.steps, options.block), constants);
  std::string includes;
  for (const std::string& path : options.includes) includes += cat("#include \"", path, "\"\n");
  std::vector<std::string> labels = score_names(model);
  if (listens) {
    code += listener_source(network, labels.size(), options.rate != 0 ? options.rate : beat::rate,
                            how->gate, constants, ram);
  }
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
      cat(space, "::", type), constants.bytes, ram};
}

}  // namespace neuma::embed
