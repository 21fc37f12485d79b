// Every MIDI recipe and kind of feature in the catalogue, and every column of `analyze`, on
// synthetic pieces under each transformation. Nothing may change unless `exceptions` says why it
// must, so whatever is added later is held to all of them.
#include <neuma/midi/file.h>
#include <neuma/tasks/catalogue.h>
#include <neuma/tasks/chorale/synthetic.h>
#include <neuma/tasks/composer/synthetic.h>
#include <neuma/tasks/corpus/catalogue.h>
#include <neuma/tasks/map/piece_features.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tasks/melody/tune.h>
#include <neuma/tasks/pianist/synthetic.h>
#include <neuma/tasks/shipped.h>
#include <neuma/tests/support/midi_transformations.h>
#include <neuma/tests/support/support.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

using namespace neuma;
using test::MidiTransformation;
using enum MidiTransformation::Kind;

namespace {

struct Exception {
  std::vector<std::string> answers;  // How their names begin.
  std::vector<MidiTransformation::Kind> kinds;
  const char* reason;
};

const Exception exceptions[] = {
    {{"column format", "column tracks"}, {format}, "They describe the file."},
    {{"column ppq"}, {ppq}, "It describes the file."},
    {{"column tempo_events"}, {tempo}, "A file with no tempo needs one to be slowed."},
    {{"column melody_channel"}, {channels, ports, drums}, "It says where; `melody` has the notes."},
    {{"column melody_track"}, {track_order, format}, "It says where; `melody` has the notes."},
    {{"recipe melody", "features channels"},
     {transposition, leading_silence},
     "They begin with Shlien's six, which have the mean pitch, and bars counted from tick 0."},
    {{"recipe composer-", "features composer"},
     {transposition, tempo, leading_silence},
     "The paper's 26 features are the tempo, the pitch classes and rates from the file's start."},
    {{"recipe pianist", "features events", "features roll"},
     {transposition, tempo, leading_silence},
     "They are the notes themselves, in seconds."},
    {{"recipe bars", "features bars"},
     {transposition, tempo, leading_silence},
     "They are the notes in their bars, with their pace, in the nearest octave of C."},
    {{"recipe chorale", "recipe deepbach"},
     {transposition, leading_silence},
     "They are the notes themselves, on a grid of beats."},
    {{"recipe pianist", "features events"},
     {track_order, format},
     "The encoding is defined to keep, of two notes in unison, that of the later track."},
    {{"recipe chorale", "recipe deepbach"},
     {track_order, format, channels},
     "Inner voices may cross, so only their order in the file tells alto from tenor."},
    {{"recipe composer-lstm"}, {ppq}, "Its spans of time end at the nearest tick."},
    {{"map"}, {tempo}, "Notes a second are part of a texture."},
    {{"exact fingerprint"}, {transposition}, "A transposed copy is by definition a near one."},
};

bool may_change(const std::string& answer, MidiTransformation::Kind kind) {
  return std::ranges::any_of(exceptions, [&](const Exception& exception) {
    return std::ranges::count(exception.kinds, kind) > 0 &&
           std::ranges::any_of(exception.answers, [&](auto& a) { return answer.starts_with(a); });
  });
}

/// Rows of numbers, in an order of their own: parts come in the order of their tracks.
using Rows = std::multiset<std::vector<float>>;
using Answers = std::map<std::string, Rows>;

Rows rows_of(std::string_view text) { return {{text.begin(), text.end()}}; }

bool reads_midi(std::span<const std::string_view> endings) {
  return std::ranges::count(endings, ".mid") > 0 && std::ranges::count(endings, ".wav") == 0;
}

/// A piece that it refuses gets no entry, and must get none after a transformation either.
void add_catalogue(const std::string& path, Answers& answers) {
  const auto add = [&](const std::string& name, FunctionRef<void(Rows&)> read) {
    Rows rows;
    try {
      read(rows);
    } catch (const Error&) {
      rows.clear();
    }
    if (!rows.empty()) answers[name] = rows;
  };
  for (const Recipe* recipe : all_recipes()) {
    if (!reads_midi(recipe->endings())) continue;
    add(cat("recipe ", recipe->name()), [&](Rows& rows) {
      const Json features = recipe->features(settings_for(*recipe));
      for (const train::Clip& clip : recipe->read(path, features, false)) rows.insert(clip.x);
    });
  }
  for (const FeatureKind* kind : all_feature_kinds()) {
    if (!reads_midi(kind->endings())) continue;
    add(cat("features ", kind->name()), [&](Rows& rows) {
      const Settings settings(kind->settings());
      const std::vector<std::string> columns = kind->columns(settings);
      const bool has_parts = std::ranges::count(columns, "track") > 0;
      std::vector<float> values;
      kind->extract(path, settings, [&](std::span<const float> more) {
        values.insert(values.end(), more.begin(), more.end());
      });
      if (!has_parts) return void(rows.insert(values));
      for (std::size_t first = 0; first < values.size(); first += columns.size()) {
        std::vector<float> row;
        for (std::size_t i = 0; i < columns.size(); ++i) {
          if (columns[i] != "track" && columns[i] != "channel" && columns[i] != "port")
            row.push_back(values[first + i]);
        }
        rows.insert(row);
      }
    });
  }
}

/// What must move with a transformation is moved back, so that it is checked too.
void add_analysis(const midi::Score& score, const MidiTransformation& made, Answers& answers) {
  static const melody::Finder finder = melody::load_finder();
  corpus::Analysis piece = corpus::analyse(score, finder);
  const int up = (made.semitones + 12) % 12;
  std::rotate(piece.pitch_classes.begin(), piece.pitch_classes.begin() + up,
              piece.pitch_classes.end());
  if (piece.key) piece.key->key.tonic = (piece.key->key.tonic + 12 - up) % 12;
  piece.beats -= made.silent_beats;
  piece.tempo *= made.slower;
  piece.seconds = piece.seconds / made.slower - made.silent_beats * 60 / piece.tempo;
  const Table table = corpus::catalogue_of({&piece, 1});
  for (std::size_t i = 0; i < table.columns().size(); ++i)
    answers[cat("column ", table.columns()[i])] = rows_of(table.cell(0, i));
  // These are rounded in the table, where the slightest difference could change a digit.
  answers["column seconds"] = {{static_cast<float>(piece.seconds)}};
  answers["column tempo"] = {{static_cast<float>(piece.tempo)}};

  if (piece.parts.chosen) {
    const melody::Tune line = melody::follow(score, piece.parts, *piece.parts.chosen);
    std::vector<float> tune;
    for (const midi::Note& note :
         midi::pitched_notes(midi::parse(midi::encode(melody::extract(score, line)))))
      tune.push_back(static_cast<float>(note.pitch - made.semitones));
    answers["melody"] = {tune};
  }
  const midi::Fingerprint fingerprint = midi::fingerprint_of(score);
  answers["exact fingerprint"] = rows_of(cat(fingerprint.notes));
  for (const std::uint32_t pattern : fingerprint.patterns)
    answers["near fingerprint"].merge(rows_of(cat(pattern)));
}

Answers answers_for(const std::string& bytes, const MidiTransformation& made) {
  static const nn::ModelFile composer = load_shipped("composer");
  const test::TemporaryFolder folder;
  const std::string path = folder.write("piece.mid", bytes);
  Answers answers;
  add_catalogue(path, answers);
  add_analysis(midi::parse(bytes), made, answers);
  answers["map"] = {map::features_of(path, map::Kind::midi)};
  const Recipe& recipe = recipe_of(composer);
  const Prediction prediction = recipe.predict(composer, path, {settings_for(recipe)}).at(0);
  answers["shipped composer"] = {prediction.scores,
                                 {static_cast<float>(prediction.is_unfamiliar())}};
  return answers;
}

bool are_equal(const Rows& a, const Rows& b) {
  const auto is_close = [](float x, float y) {
    return std::abs(x - y) <= 1e-5 * (1 + std::abs(x));
  };
  return std::ranges::equal(a, b,
                            [&](auto& x, auto& y) { return std::ranges::equal(x, y, is_close); });
}

}  // namespace

TEST_CASE("the answers for a MIDI file depend on its music alone") {
  const midi::Score pieces[] = {melody::synthetic_song(1).score, melody::synthetic_song(2).score,
                                chorale::synthetic_chorale(1),
                                pianist::synthetic_performance(1, 12),
                                composer::synthetic_piece(composer::Style::waltz, 1)};
  std::set<std::string> answered;
  for (std::size_t n = 0; n < std::size(pieces); ++n) {
    const Answers expected = answers_for(midi::encode(pieces[n]), {});
    for (const auto& [name, rows] : expected) answered.insert(name);
    for (const MidiTransformation& transformation : test::midi_transformations(n + 1)) {
      Answers found = answers_for(transformation.encode(pieces[n]), transformation);
      std::vector<std::string> changed;
      for (const auto& [name, rows] : expected) {
        if (!may_change(name, transformation.kind) && !are_equal(rows, found[name]))
          changed.push_back(name);
      }
      INFO("piece ", n, ", ", transformation.name);
      CHECK(join(changed, ", ") == "");
      CHECK(found.size() == expected.size());
    }
  }
  // Refusing every piece is no way to pass.
  for (const Recipe* recipe : all_recipes())
    CHECK(answered.contains(cat("recipe ", recipe->name())) == reads_midi(recipe->endings()));
  for (const FeatureKind* kind : all_feature_kinds())
    CHECK(answered.contains(cat("features ", kind->name())) == reads_midi(kind->endings()));
}

TEST_CASE("the writer has nothing to add to the transformations' own ways of declaring drums") {
  const midi::Score song = melody::synthetic_song(1).score;
  std::vector<std::size_t> messages;
  for (const MidiTransformation& transformation : test::midi_transformations(1)) {
    if (transformation.kind == drums)
      messages.push_back(transformation.apply(song).exclusives.size());
  }
  CHECK(messages == std::vector<std::size_t>{3, 3, 1, 1});
}

TEST_CASE("the division alone moves neither the quantization class nor the triplets") {
  const auto quantization = [](int ticks, int places, int per_beat) {
    midi::Score score{.ppq = ticks};
    for (std::int64_t n = 0; n < 960; ++n)
      score.notes.push_back({midi::Ticks(n * ticks + n % places * ticks / per_beat)});
    return midi::quantization_of(score);
  };
  for (const int ticks : {96, 100, 256, 480, 1024, 15'360})
    CHECK(quantization(ticks, 3, 3).triplets);
  // Anywhere but just before the beat.
  for (const int ticks : {96, 480, 15'360})
    CHECK(quantization(ticks, 88, 96).kind == midi::Quantization::Kind::none);
}
