#include <neuma/api/scores.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/bars/continuation.h>

namespace neuma::api {
namespace {

pianist::Sampling sampling_of(const Settings& flags) {
  return {flags.real("temperature"), flags.real("top-p"), flags.count("seed"),
          flags.real("anchor")};
}

void save_continuation(const MusicOutput& output, const pianist::Continuation& result,
                       std::string_view model, std::string_view manner, Json facts) {
  facts.set("at", result.at);
  facts.set("notes", result.new_notes);
  facts.set("model", model);
  output.save(
      result.score,
      [&](const midi::Note& note) -> std::string_view { return result.is_new(note) ? "new" : ""; },
      cat("From ", fixed(result.at, 2), " s on, the model ", model, " plays ",
          counted(result.new_notes, "note"), manner, '.'),
      std::move(facts));
}

void continue_in_bars(const Call& call, const MusicOutput& output, const bars::Writer& writer,
                      const bars::Prompt& prompt) {
  const Settings& flags = call.flags;
  const bars::PlayOptions options{flags.real("seconds"), flags.count("bars"), flags.flag("ending"),
                                  sampling_of(flags), &call.result};
  const midi::TempoMap map(prompt.score);
  const double seconds = options.bars > 0 ? prompt.seconds_of(options.bars) : options.seconds;
  output.check_length(map.seconds(prompt.cut) + midi::Seconds(seconds));
  const midi::TimeSignature signature = prompt.score.time_signatures.back();
  const std::string metre = cat(signature.numerator, '/', signature.denominator);
  const double tempo = map.bpm_at(prompt.cut);
  save_continuation(
      output, at_place(call.arguments[0], [&] { return bars::play_on(writer, prompt, options); }),
      "bars", cat(" in ", metre, " and ", prompt.key.name(), ", at ", fixed(tempo, 0), " bpm"),
      Json::object({{"metre", metre}, {"tempo", tempo}, {"key", prompt.key.name()}}));
}

void continue_freely(const Call& call, const MusicOutput& output, const pianist::Pianist& player,
                     const midi::Score& piece, std::optional<double> at) {
  if (player.encoding == pianist::Encoding::roll)
    call.refuse({"top-p", "anchor"}, "does not apply to a model of the piano roll");
  call.refuse({"bars", "ending"}, "does not apply to a model of the recipe pianist");
  const pianist::PlayOptions options{at, call.flags.real("seconds"), sampling_of(call.flags),
                                     &call.result};
  const double end = midi::TempoMap(piece).seconds(piece.notes_end()).count;
  output.check_length(midi::Seconds(at.value_or(end) + options.seconds));
  save_continuation(
      output, at_place(call.arguments[0], [&] { return pianist::play_on(player, piece, options); }),
      "pianist", " in free time", Json::object());
}

void run_continue(const Call& call) {
  const Settings& flags = call.flags;
  if (flags.is_given("bars") && flags.is_given("seconds"))
    misuse("give `bars` or `seconds`, not both");
  const MusicOutput output(call);
  const std::string name = flags.text("model");
  std::optional<nn::ModelFile> model;
  if (flags.is_given("model") || call.model != nullptr) model = call.load_model(name);
  const std::optional<midi::Score> piece = read_score(call);
  if (!piece) return;

  const auto at = flags.is_given("at") ? std::optional(flags.real("at")) : std::nullopt;
  if (!model || bars::Writer::accepts(*model)) {
    const std::string& file = call.arguments[0];
    if (const auto prompt = at_place(file, [&] { return bars::prompt_in_bars(*piece, at); })) {
      if (!model) model = call.load_model("bars");
      return continue_in_bars(call, output, at_place(name, [&] { return bars::Writer(*model); }),
                              *prompt);
    }
    if (model || flags.is_given("bars") || flags.flag("ending")) {
      fail(file, ": it keeps no steady beat, which ",
           model                  ? "a model of the recipe bars"
           : flags.flag("ending") ? "`ending`"
                                  : "`bars`",
           " needs; type it, or play it to a click");
    }
    model = call.load_model("pianist");
  }
  continue_freely(call, output, at_place(name, [&] { return pianist::Pianist(*model); }), *piece,
                  at);
}

}  // namespace

Command continue_command() {
  constexpr pianist::Sampling usual;
  return {
      "continue",
      "FILE",
      "Keeps a MIDI file up to some second, and plays on at the piano.",
      "continue prelude.mid --at 30 --seconds 30 -o on.wav",
      {music_output_flag, Setting::real("at", 0, "where to take over; by default, at the end"),
       Setting::real("seconds", 30, "how long to play", 0.01, pianist::longest_piece.count),
       Setting::count("bars", 0, "play so many whole bars instead", 1, 100'000),
       Setting::flag("ending", "close with a cadence"),
       Setting::real("temperature", usual.temperature, "lower is safer, higher is wilder", 0.01,
                     10),
       Setting::real("top-p", usual.top_p, "draw among the likeliest events with this share", 0, 1),
       Setting::real("anchor", usual.anchor,
                     "how firmly to keep to the prompt; 0 lets the music wander", 0, 4),
       seed_setting("the same seed gives the same music"),
       Setting::text("model", "MODEL",
                     "of the recipe bars or pianist; by default, bars if the beat is steady"),
       music_report_flag, strict_flag},
      run_continue};
}

}  // namespace neuma::api
