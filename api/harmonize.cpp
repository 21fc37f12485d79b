#include <neuma/api/scores.h>
#include <neuma/tasks/chorale/harmonize.h>

namespace neuma::api {
namespace {

constexpr chorale::Sampling usual;

chorale::Options options_of(const Call& call) {
  const Settings& flags = call.flags;
  chorale::Options options{{.seed = flags.count("seed"),
                            .temperature = flags.real("temperature"),
                            .strictness = flags.real("strictness"),
                            .sweeps = flags.count("sweeps"),
                            .iterations = flags.count("iterations"),
                            .parallel = flags.count("parallel")}};
  options.gibbs = flags.flag("gibbs") || flags.is_given("iterations") || flags.is_given("parallel");
  if (flags.is_given("channel")) options.channel = static_cast<int>(flags.count("channel")) - 1;
  options.quantize = flags.flag("quantize");
  if (flags.is_given("key")) {
    options.key = midi::parse_key(flags.text("key"));
    if (!options.key)
      misuse("`key`: expected a key such as G, Bb:maj or F#m, found \"", flags.text("key"), '"');
  }
  for (const std::string& item : flags.list("keep")) {
    options.keep.push_back(
        as_misuse([&] { return at_place("`keep`", [&] { return chorale::parse_kept(item); }); }));
  }
  return options;
}

void run_harmonize(const Call& call) {
  const Settings& flags = call.flags;
  const bool has_tune = !call.arguments.empty();
  if (has_tune && flags.is_given("bars")) misuse("`bars` is for a new chorale, without a TUNE");
  if (!has_tune) call.refuse({"keep", "channel", "quantize"}, "needs a TUNE");
  chorale::Options options = options_of(call);
  const MusicOutput output(call);
  options.quantize = options.quantize || output.is_sheet();
  const nn::ModelFile model = call.load_model(flags.text("model"));
  chorale::Network network = at_place(flags.text("model"), [&] { return chorale::Network(model); });
  if (flags.is_given("sweeps") && (options.gibbs || !network.fills_gaps()))
    misuse("`sweeps` does not apply to DeepBach's sampler, which takes `iterations`");

  chorale::Harmony harmony;
  if (has_tune) {
    const std::optional<midi::Score> score = read_score(call);
    if (!score) return;
    harmony =
        at_place(call.arguments[0], [&] { return chorale::harmonize(network, *score, options); });
  } else {
    harmony = chorale::compose(network, static_cast<int>(flags.count("bars")), options);
  }
  if (!harmony.source.empty()) call.result.note(cat(call.arguments[0], ": ", harmony.source));

  const std::span<const midi::Note> kept(harmony.score.notes.data(), harmony.kept);
  const std::size_t written = harmony.score.notes.size() - kept.size();
  output.save(
      harmony.score,
      [&](const midi::Note& note) {
        return &note < kept.data() + kept.size() ? "" : chorale::voice_names[note.channel];
      },
      cat("Kept ", counted(kept.size(), "note"), " and wrote ", written, ", in ",
          harmony.key.name(), '.'),
      Json::object({{"kept", kept.size()}, {"written", written}, {"key", harmony.key.name()}}));
}

}  // namespace

Command harmonize_command() {
  return {
      "harmonize",
      "[TUNE]",
      "Writes four parts under a tune or a song's melody, or a new chorale.",
      "harmonize tune.mid -o chorale.mid",
      {music_output_flag,
       Setting::text("keep", "A,B",
                     "what stays of four parts, such as soprano,bass or 1-4 or alto:9-12"),
       Setting::count("channel", 0, "take the tune from this channel", 1, 16),
       Setting::text("key", "KEY", "such as G or F#m; by default it is found from the notes"),
       Setting::flag("quantize", "put a played tune exactly on its beats"),
       Setting::count("bars", 16, "the length of a new chorale", 1, chorale::most_steps / 16.0),
       Setting::real("temperature", usual.temperature, "higher is bolder", 0.01, 10),
       seed_setting("another seed gives other parts"),
       Setting::text("model", "MODEL", "a chorale or deepbach model", "chorale"),
       Setting::real("strictness", usual.strictness,
                     "the penalty on parallels, crossings and gaps; 0 drops the plan of chords too",
                     0, 100),
       Setting::count("sweeps", usual.sweeps, "how often all is written again", 0, 10'000),
       Setting::flag("gibbs", "use DeepBach's sampler, as a deepbach model always does"),
       Setting::count("iterations", usual.iterations, "that sampler's single updates"),
       Setting::count("parallel", usual.parallel, "its updates at once in a voice", 1, 4096),
       music_report_flag, strict_flag},
      run_harmonize};
}

}  // namespace neuma::api
