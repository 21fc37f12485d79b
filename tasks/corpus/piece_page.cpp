#include <neuma/base/text.h>
#include <neuma/midi/programs.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/corpus/pages.h>
#include <neuma/tasks/melody/tune.h>
#include <neuma/train/report/charts.h>

#include <algorithm>
#include <cmath>

namespace neuma::corpus {
namespace {

using namespace train;

std::string summary(const Analysis& piece) {
  std::string text =
      cat("Mostly in ", piece.time_signature.numerator, '/', piece.time_signature.denominator,
          " at ", fixed(piece.tempo, 0), " beats a minute.");
  if (piece.key) {
    text += cat(" Key: ", piece.key->key.name(), ", with confidence ",
                fixed(piece.key->confidence, 2), '.');
  }
  return text;
}

std::string_view name_of(midi::Quantization::Kind kind) {
  using enum midi::Quantization::Kind;
  return kind == clean      ? "clean"
         : kind == dithered ? "dithered"
         : kind == none     ? "none"
                            : "unknown";
}

Figure piano_roll(const midi::Score& score, double from, double to, const melody::Tune& tune,
                  const melody::Candidate* melody, bool drums) {
  const midi::TempoMap map(score);
  std::vector<Blocks> groups = {{drums ? "drums" : melody ? "other notes" : "notes", {}, !!melody}};
  if (melody) {
    groups.push_back({cat("melody, ", tune.parts.size() > 1 ? "mainly " : "", "on channel ",
                          melody->channel + 1)});
  }
  const auto add = [&](const midi::Note& note, Blocks& group) {
    const Block block{std::max(map.seconds(note.start).count, from),
                      std::min(map.seconds(note.end).count, to), note.pitch};
    if (note.is_drum() == drums && block.start <= block.end) group.blocks.push_back(block);
  };
  for (const midi::Note& note : score.notes) {
    const auto same = std::ranges::lower_bound(tune.notes, note.start, {}, &midi::Note::start);
    const bool in_tune =
        same != tune.notes.end() && same->start == note.start && same->pitch == note.pitch;
    if (!in_tune) add(note, groups[0]);
  }
  for (const midi::Note& note : tune.notes) add(note, groups[1]);
  return roll_chart(groups);
}

void add_rolls(Page& page, const midi::Score& score, const Analysis& piece) {
  constexpr double close_up = 30;
  const midi::TempoMap map(score);
  const melody::Candidate* melody = piece.parts.melody();
  const melody::Tune tune =
      melody ? melody::follow(score, piece.parts, *piece.parts.chosen) : melody::Tune();
  const double end = map.seconds(score.notes_end()).count;
  page.add(piano_roll(score, 0, end, tune, melody, piece.programs.empty()),
           cat(melody ? "" : "No melody was found. ",
               !piece.programs.empty() && piece.drums ? "Drums are left out." : ""));
  if (end < 3 * close_up || melody == nullptr) return;
  const double start = std::max(map.seconds(tune.notes[0].start).count - 1, 0.0);
  Figure entry = piano_roll(score, start, start + close_up, tune, melody, false);
  entry.title = "Where the melody enters";
  page.add(entry);
}

void add_timing(Page& page, const midi::Score& score, const midi::Quantization& quantization) {
  Series onsets;
  for (const midi::Note& note : score.notes) {
    onsets.x.push_back(std::floor(score.beats(note.start)));
    onsets.y.push_back(static_cast<double>(note.start.count % score.ppq) / score.ppq);
  }
  const std::vector<Tick> fractions = {{0, "0"},     {1 / 4.0, "1/4"}, {1 / 3.0, "1/3"},
                                       {0.5, "1/2"}, {2 / 3.0, "2/3"}, {3 / 4.0, "3/4"},
                                       {1, "1"}};
  const Axis within{"place within the beat", -0.02, 1, false, fractions};
  page.add(scatter_chart({"Beat graph", {"beat"}, within, false, 220}, {onsets}),
           "Where each note starts. A quantized piece draws straight lines.");
  page.add(
      histogram({"Onsets", within, {"% of notes"}}, {{"", onsets.y}}, Heights::percent_of_group),
      cat("Quantization: ", name_of(quantization.kind),
          quantization.triplets ? ", with triplets." : "."));
}

/// In fifths a scale is seven neighbours, so the axis starts where that keeps them in the middle.
Figure pitch_classes_in_fifths(const Analysis& piece) {
  const midi::Key key = piece.key->key;
  const int first = key.tonic + (key.minor ? 6 : 3);  // Three fifths below the major tonic.
  std::vector<std::string> names;
  Group shares;
  for (int i = 0; i < 12; ++i) {
    const int pitch_class = (first + 7 * i) % 12;
    names.emplace_back(pitch_class_names[pitch_class]);
    shares.values.push_back(100 * piece.pitch_classes[pitch_class]);
  }
  Figure figure =
      bar_chart({"Pitch classes", {"pitch class, in fifths"}, {"% of notes"}}, names, {shares});
  figure.note = cat("The scale of ", key.name(), " runs from ", names[2], " to ", names[8], '.');
  return figure;
}

Figure parts_table(const midi::Score& score, const melody::Ranking& ranking) {
  constexpr std::size_t most = 16;
  TextRows rows;
  for (const melody::Candidate& part : ranking.candidates) {
    if (rows.size() == most) break;
    const std::string name =
        part.track < std::ssize(score.tracks) ? score.tracks[part.track].name : "";
    rows.push_back({cat(part.channel + 1), name.empty() ? cat(part.track + 1) : name,
                    std::string(midi::program_name(part.program)), cat(part.notes),
                    fixed(part.score, 2)});
  }
  Figure figure = table_figure("Pitched parts, likeliest melody first",
                               {"channel", "track", "instrument", "notes", "score"}, rows);
  if (ranking.candidates.size() > most)
    figure.note = cat("Of ", ranking.candidates.size(), " parts.");
  return figure;
}

}  // namespace

Figure roll_chart(const std::vector<Blocks>& groups) {
  int lowest = midi::pitch_count, highest = 0;
  for (const Blocks& group : groups) {
    for (const Block& note : group.blocks) {
      lowest = std::min(lowest, note.row);
      highest = std::max(highest, note.row);
    }
  }
  Axis pitches{"pitch (C4 is middle C)"};
  for (int pitch = 0; pitch < midi::pitch_count; pitch += highest - lowest < 24 ? 1 : 12) {
    pitches.ticks.push_back({1.0 * pitch, pitch_name(pitch)});
  }
  return block_chart({"Piano roll", {"seconds"}, pitches, true}, groups);
}

void add_piece(Page& page, const midi::Score& score, const melody::Finder& finder) {
  const Analysis piece = analyse(score, finder);
  page.paragraph(summary(piece));
  if (score.notes.empty()) return;
  add_rolls(page, score, piece);
  add_timing(page, score, piece.quantization);
  if (piece.key) page.add(pitch_classes_in_fifths(piece));
  if (!piece.programs.empty()) page.add(parts_table(score, piece.parts));
}

}  // namespace neuma::corpus
