#include <neuma/api/scores.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/pianist/continuation.h>

namespace neuma::api {
namespace {

void run_continue(const Call& call) {
  const Settings& flags = call.flags;
  const MusicOutput output(call);
  const nn::ModelFile model = call.load_model(flags.text("model"));
  const auto player = at_place(flags.text("model"), [&] { return pianist::Pianist(model); });
  if (player.encoding == pianist::Encoding::roll)
    call.refuse({"top-p", "anchor"}, "does not apply to a model of the piano roll");
  const std::optional<midi::Score> piece = read_score(call);
  if (!piece) return;

  const pianist::PlayOptions options{
      .at = flags.is_given("at") ? std::optional(flags.real("at")) : std::nullopt,
      .seconds = flags.real("seconds"),
      .sampling = {flags.real("temperature"), flags.real("top-p"), flags.count("seed"),
                   flags.real("anchor")},
      .monitor = &call.result};
  const double end = midi::TempoMap(*piece).seconds(piece->notes_end()).count;
  output.check_length(midi::Seconds(options.at.value_or(end) + options.seconds));
  const pianist::Continuation result =
      at_place(call.arguments[0], [&] { return pianist::play_on(player, *piece, options); });
  output.save(
      result.score,
      [&](const midi::Note& note) -> std::string_view { return result.is_new(note) ? "new" : ""; },
      cat("From ", fixed(result.at, 2), " s on, the model plays ",
          counted(result.new_notes, "note"), '.'),
      Json::object({{"at", result.at}, {"notes", result.new_notes}}));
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
       Setting::real("temperature", usual.temperature, "lower is safer, higher is wilder", 0.01,
                     10),
       Setting::real("top-p", usual.top_p, "draw among the likeliest events with this share", 0, 1),
       Setting::real("anchor", usual.anchor,
                     "how firmly to keep the prompt's pace and key; 0 lets them wander", 0, 4),
       seed_setting("the same seed gives the same music"),
       Setting::text("model", "MODEL", "a model of the recipe pianist", "pianist"),
       music_report_flag, strict_flag},
      run_continue};
}

}  // namespace neuma::api
