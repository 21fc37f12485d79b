// Commands that make music in memory: a score from plain notes, and the synthetic tracks.
#include <neuma/api/commands.h>
#include <neuma/base/host.h>
#include <neuma/tasks/genre/synthetic.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace neuma::api {
namespace {

midi::TimeSignature metre_of(const Settings& flags) {
  const std::vector<std::string> halves = split(flags.text("metre"), '/');
  const auto number = [&](std::size_t n) {
    const std::int64_t value = halves.size() == 2 ? parse_integer(halves[n]).value_or(0) : 0;
    return value >= 1 && value <= 64 ? static_cast<int>(value) : 0;
  };
  if (number(0) == 0 || !std::has_single_bit(static_cast<unsigned>(number(1))))
    misuse("`metre` takes 3/4, 6/8 or the like, not \"", printable(flags.text("metre")), '"');
  return {.numerator = number(0), .denominator = number(1)};
}

void make_score(const Call& call) {
  struct Row {
    float start, length, pitch;
  };
  constexpr float most_quarters = 100'000;
  const std::string& name = call.arguments[0];
  const MemoryFile* array = memory_file(name);
  const std::size_t count = array != nullptr ? array->items.size() / sizeof(Row) : 0;
  if (array == nullptr || array->type != "<f4" || array->items.size() % sizeof(Row) != 0 ||
      array->shape != std::vector<std::size_t>{count, 3})
    misuse(name,
           ": expected floats in memory, with a row of start, length and pitch for each note");

  midi::Score score{.tracks = {{}}, .time_signatures = {metre_of(call.flags)}};
  score.tempos = {{.microseconds = static_cast<int>(std::lround(60e6 / call.flags.real("tempo")))}};
  const auto ticks = [&](double quarters) {
    return midi::Ticks(std::llround(quarters * score.ppq));
  };
  for (std::size_t n = 0; n < count; ++n) {
    Row row{};
    std::memcpy(&row, array->items.data() + n * sizeof row, sizeof row);
    if (!(row.start >= 0 && row.length > 0 && row.start + row.length <= most_quarters))
      misuse(name, ": note ", n + 1, " must have a length, and lie between 0 and ", most_quarters,
             " quarter notes");
    if (!(row.pitch >= 0 && row.pitch < midi::pitch_count) || row.pitch != std::floor(row.pitch))
      misuse(name, ": note ", n + 1, " must have a whole pitch from 0 to 127, not ", row.pitch);
    score.notes.push_back({ticks(row.start), ticks(double{row.start} + row.length),
                           static_cast<std::uint8_t>(row.pitch)});
  }
  call.result.music = std::move(score);
}

std::vector<Variant> styles() {
  // In the order of `genre::Style`.
  return {{"house", "a kick on every beat, at about 124 a minute"},
          {"jungle", "a broken beat, at about 170"},
          {"ballad", "slow chords, with hardly any drums"}};
}

void synthesize_track(const Call& call) {
  const std::vector<Variant> all = styles();
  const auto style = std::ranges::find(all, call.arguments[0], &Variant::name) - all.begin();
  call.result.values = genre::synthesize(static_cast<genre::Style>(style),
                                         call.flags.real("seconds"), call.flags.count("seed"));
  call.result.row_shape = {1};
  call.result.add(Json::object({{"style", call.arguments[0]}, {"rate", genre::synthetic_rate}}));
}

}  // namespace

Command score_command() {
  return {"score",
          "NOTES",
          "Makes a score of an array in memory: start and length in quarter notes, and pitch.",
          "score notes.npy --tempo 90 --metre 3/4",
          {Setting::real("tempo", 120, "quarter notes a minute", 10, 1000),
           Setting::text("metre", "N/D", "the time signature", "4/4")},
          make_score};
}

Command synthesize_command() {
  return {"synthesize",
          "STYLE",
          "Gives the samples of a synthetic track, as [frames, 1].",
          "synthesize house --seed 3",
          {Setting::real("seconds", 10, "its length", 0.1, 3600),
           Setting::count("seed", 0, "picks the tempo, the patterns, the sounds and the key", 0)},
          synthesize_track,
          styles};
}

}  // namespace neuma::api
