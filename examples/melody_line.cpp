// How well the melody is followed, note by note, and how the lifter was fitted.
//
//     examples/melody_line [DATA [WEIGHTS.cpp]]
//
// DATA holds the sets songs, pop909, chorales, tunes and others. With WEIGHTS it fits the lifter
// and writes tasks/melody/lifter_weights.cpp anew; without, it scores on what that left out.
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/base/ratio.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/file_table.h>
#include <neuma/tasks/melody/lifter.h>
#include <neuma/tasks/melody/recipes.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tasks/melody/training.h>
#include <neuma/tasks/melody/tune.h>
#include <neuma/train/fit.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <set>

using namespace neuma;
using melody::Notes;
using midi::Note;
using midi::Ticks;

namespace {

/// A piece and its known melody.
struct Piece {
  midi::Score score;
  Notes tune;
};
using Pieces = std::vector<Piece>;

std::set<std::pair<Ticks, int>> onsets_of(const Notes& notes) {
  std::set<std::pair<Ticks, int>> onsets;
  for (const Note& note : notes) onsets.emplace(note.start, note.pitch);
  return onsets;
}

int mean_pitch(const Notes& notes) {
  std::size_t sum = 0;
  for (const Note& note : notes) sum += note.pitch;
  return static_cast<int>(sum / notes.size());
}

Piece with_tune(midi::Score score, Notes part) {
  melody::sort_notes(part);
  Notes tune = melody::top_line(part, score.ppq);
  return {std::move(score), std::move(tune)};
}

/// Of the files of a folder, those numbered `first`, `first + step`... The first part is the tune.
Pieces read_folder(const std::string& folder, std::size_t first = 0, std::size_t step = 1) {
  const auto files = train::list_data(folder, midi::file_endings, train::Monitor::silent());
  Pieces pieces;
  for (std::size_t i = first; i < files.size(); i += step) {
    const midi::Score score = midi::read(files[i].path);
    pieces.push_back(with_tune(score, melody::pitched_parts(score).at(0).notes));
  }
  return pieces;
}

/// The songs of fold 0, or of the others, that have one labelled part.
Pieces read_songs(const std::string& folder, bool test) {
  const FileTable channels(folder + "/melody.tsv", "channels");
  const std::vector<std::string> folds = FileTable(folder + "/melody.tsv", "fold").folds();
  Pieces pieces;
  for (std::size_t n = 0; n < folds.size(); ++n) {
    if ((folds[n] == "0") != test) continue;
    const midi::Score score = midi::read(channels.path(n, folder));
    std::vector<midi::Part> parts = melody::pitched_parts(score);
    std::erase_if(parts, [&](auto& part) { return cat(part.channel + 1) != channels.value(n); });
    if (parts.size() == 1) pieces.push_back(with_tune(score, parts[0].notes));
  }
  return pieces;
}

/// As one piano part.
Pieces merged(Pieces pieces, bool keep_velocities = true) {
  for (Piece& piece : pieces) {
    piece.score.notes = midi::pitched_notes(piece.score);
    piece.score.controls.clear();
    for (Note& note : piece.score.notes)
      note = {note.start, note.end, note.pitch, keep_velocities ? note.velocity : Note().velocity};
  }
  return pieces;
}

/// POP909's second part has the introductions and interludes: a tune too, though not its MELODY.
Pieces without_bridge(Pieces pieces) {
  for (Piece& piece : pieces) {
    std::erase_if(piece.score.notes, [&](const Note& note) {
      return piece.score.tracks[note.track].name == "BRIDGE";
    });
  }
  return pieces;
}

/// Makes up piano pieces to learn from, around real tunes.
class Arranger {
 public:
  /// Some bars of the tune, with new rests, perhaps doubled, and mostly with a figure of chords.
  Piece accompany(const Piece& source) {
    const std::int64_t ppq = source.score.ppq, bar = ppq * (pick(4) == 0 ? 3 : 4);
    Piece piece{{.ppq = source.score.ppq}, excerpt(source.tune, bar)};
    Notes& notes = piece.score.notes = piece.tune;
    const int style = pick(13);
    if (style < 4) add_doubling(piece, bar);
    if (style >= 2) add_figure(piece, bar, style >= 10);
    const bool played = pick(4) == 0, even = !played && pick(4) > 0;
    const int softer = pick(25) + (played ? 8 : 0);
    for (std::size_t i = 0; i < notes.size(); ++i)
      notes[i].velocity = even ? 80 : 80 + pick(16) - (i < piece.tune.size() ? 0 : softer);
    if (played) loosen(piece);
    return piece;
  }

  /// A song's tune over up to three of its parts that play chords or a bass.
  Piece reduce(const Piece& song) {
    Piece piece{{.ppq = song.score.ppq, .notes = song.tune}, song.tune};
    std::vector<midi::Part> parts = melody::pitched_parts(song.score);
    random_.shuffle(parts);
    int wanted = pick(4);
    const int ceiling = mean_pitch(song.tune) - (pick(6) == 0 ? -5 : 6 + pick(6));
    for (midi::Part& part : parts) {
      melody::sort_notes(part.notes);
      const int height = mean_pitch(part.notes);
      const bool own = part.has(song.tune[0]);
      const bool chords =
          2 * melody::top_line(part.notes, song.score.ppq).size() < part.notes.size();
      if (!own && ((!chords && height > 50) || wanted-- <= 0)) continue;
      const int drop = own ? 0 : std::max(height - ceiling + 11, 0) / 12 * 12;
      for (Note note : part.notes) {
        note.pitch = std::max(note.pitch - drop, 0);
        piece.score.notes.push_back(note);
      }
    }
    return piece;
  }

  int pick(std::size_t count) { return static_cast<int>(random_.below(count)); }

 private:
  Notes excerpt(const Notes& tune, std::int64_t bar) {
    const std::size_t count = std::min<std::size_t>(12 + pick(70), tune.size());
    const auto first = tune.begin() + pick(tune.size() - count + 1);
    Notes notes(first, first + static_cast<std::ptrdiff_t>(count));
    constexpr double touches[] = {1, 1, 1, 0.95, 0.9, 0.8, 0.5, 1.1, 1.25};
    const double touch = touches[pick(std::size(touches))];
    const int rests = pick(3), slower = pick(4) == 0 ? 2 + 2 * pick(2) : 1;
    for (Note& note : notes)
      note = {Ticks(slower * note.start.count), Ticks(slower * note.end.count), note.pitch};
    Ticks delay(bar * (pick(2) * pick(4) - notes[0].start.count / bar));
    for (std::size_t i = 0; i < count; ++i) {
      Note& note = notes[i];
      const std::int64_t room = i + 1 < count ? (notes[i + 1].start - note.start).count : bar;
      const auto length = static_cast<double>(std::min(room, note.duration().count));
      const bool ends_bar = (note.start.count + room) / bar > note.start.count / bar;
      note.start = note.start + delay;
      note.end = note.start + Ticks(std::llround(touch * length));
      if (ends_bar && pick(6) < rests) delay = delay + Ticks(bar / 2 << pick(3));
    }
    return notes;
  }

  /// As a pianist plays: never quite together, and leaving it to the pedal to hold the notes.
  void loosen(Piece& piece) {
    Notes& notes = piece.score.notes;
    for (Note& note : notes) {
      const double length = static_cast<double>(note.duration().count) * random_.uniform(0.2, 1.1);
      note.start = note.start + Ticks(pick(piece.score.ppq / 10 + 1));
      note.end = note.start + Ticks(std::llround(length));
    }
    std::copy_n(notes.begin(), piece.tune.size(), piece.tune.begin());
  }

  /// Thirds, sixths, octaves or full chords beneath the tune, throughout or in some bars.
  void add_doubling(Piece& piece, std::int64_t bar) {
    const std::vector<int> kinds[] = {{3}, {3}, {8}, {12}, {12}, {3, 8}, {8, 12}, {12, 24}};
    const std::vector<int>& intervals = kinds[pick(std::size(kinds))];
    const std::uint64_t bars = pick(2) == 0 ? UINT64_MAX : random_.bits();
    for (const Note& note : piece.tune) {
      if ((bars >> note.start.count / bar % 64 & 1) == 0) continue;
      for (const int interval : intervals) {
        const int pitch = note.pitch - interval - (interval < 12 ? note.pitch % 2 : 0);
        add(piece, note.start.count, note.duration().count, pitch);
      }
    }
  }

  void add_figure(Piece& piece, std::int64_t bar, bool above) {
    // The bits of a step are these tones of the chord. The first three figures may lie above a
    // tune.
    constexpr int tones[] = {-12, 0, 4, 7, 12, 16};
    const std::vector<int> figures[] = {
        {14},      {0, 14},       {14},          {2, 8, 4, 8},         {2, 8, 4, 8}, {2, 4, 8, 16},
        {2, 4, 8}, {2, 8, 16, 8}, {1, 14},       {1, 12, 12},          {2},          {2, 8},
        {10},      {2, 16},       {0, 4, 8, 16}, {2, 8, 16, 32, 16, 8}};
    const std::vector<int>& figure = figures[pick(above ? 3 : std::size(figures))];
    const int halvings = figure.size() > 2 ? 2 + pick(3) : std::ssize(figure) - 1 + pick(4);
    const std::int64_t step = std::max<std::int64_t>(bar >> halvings, 1);
    const auto [low, high] = std::ranges::minmax(piece.tune, {}, &Note::pitch);
    const int reach = tones[std::bit_width(static_cast<unsigned>(std::ranges::max(figure))) - 1];
    const int base =
        above ? high.pitch + 2 + pick(2) * pick(16) + pick(10) : low.pitch - reach - pick(18);
    const bool has_bass = pick(above ? 6 : 3) == 0, stays = pick(4) == 0;
    const std::int64_t length = step * (pick(2) == 0 ? 10 : 5 + pick(7)) / 10;
    const std::int64_t end = piece.tune.back().end.count + bar * pick(3);
    constexpr int roots[] = {0, 0, -5, -7, -3, 2};
    // Chords in close position keep to one octave, so their top notes move by step as a tune does.
    const bool close = pick(2) == 0 && (above || figure.size() == 1);
    const std::int64_t span = std::max(step, bar >> pick(2) * pick(3));
    const int choices = 3 + pick(4);
    for (std::int64_t start = 0; start < end; start += span) {
      const int root = stays ? 0 : roots[pick(choices)], minor = root == -3 || root == 2;
      if (has_bass) add(piece, start, span, std::min<int>(base, low.pitch - 5) + root - 12);
      for (std::int64_t now = start; now + step <= start + span; now += step) {
        for (int tone = 0; tone < std::ssize(tones); ++tone) {
          if ((figure[now / step % figure.size()] >> tone & 1) == 0) continue;
          const int height = root + tones[tone] - (tones[tone] % 12 == 4 ? minor : 0);
          add(piece, now, length, base + (close ? (height + 26) % 12 - 2 : height));
        }
      }
    }
  }

  static void add(Piece& piece, std::int64_t start, std::int64_t length, int pitch) {
    if (pitch < 0 || pitch >= midi::pitch_count) return;
    piece.score.notes.push_back(
        {Ticks(start), Ticks(start + length), static_cast<std::uint8_t>(pitch)});
  }

  Random random_{1};
};

/// Classical pieces with a track for each hand, where the top of the right one is mostly the tune.
Pieces read_two_hands(const std::string& folder) {
  Pieces pieces;
  for (const auto& file : train::list_data(folder, midi::file_endings, train::Monitor::silent())) {
    try {
      const midi::Score score = midi::read(file.path);
      const std::vector<midi::Part> hands = melody::pitched_parts(score);
      if (hands.size() != 2 || mean_pitch(hands[0].notes) < mean_pitch(hands[1].notes)) continue;
      Piece piece = with_tune(score, hands[0].notes);
      if (2 * piece.tune.size() > hands[0].notes.size()) pieces.push_back(std::move(piece));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the download has damaged files.
    }
  }
  return pieces;
}

Pieces training_pieces(const std::string& data) {
  Arranger arranger;
  Pieces pieces = read_folder(data + "/chorales/train");
  const Pieces songs = read_songs(data + "/songs", false),
               tunes = read_folder(data + "/tunes", 0, 2);
  const Pieces pop = without_bridge(read_folder(data + "/pop909", 0, 3));
  const Pieces hands = read_two_hands(data + "/others"), chorales = pieces;
  for (int round = 0; round < 4; ++round) {
    for (const Pieces* set : {&tunes, &tunes, &chorales})
      for (const Piece& piece : *set) pieces.push_back(arranger.accompany(piece));
  }
  for (const Piece& song : songs)
    pieces.insert(pieces.end(), {arranger.accompany(song), arranger.reduce(song)});
  for (const Pieces* set : {&pop, &pop, &hands, &hands})
    pieces.insert(pieces.end(), set->begin(), set->end());
  for (Piece& piece : pieces) {
    if (arranger.pick(3) > 0) continue;
    for (Note& note : piece.score.notes) note.velocity = 80;
  }
  return merged(std::move(pieces));
}

/// Each pass learns from the beliefs of those before, on a stretch of each piece.
melody::Lifter fit_lifter(Pieces pieces) {
  constexpr std::size_t stretch = 300;
  melody::Lifter lifter;
  Random random(2);
  while (lifter.passes.size() < melody::Lifter::pass_count) {
    std::vector<float> values;
    std::vector<int> labels;
    for (Piece& piece : pieces) {
      melody::sort_notes(piece.score.notes);
      const Notes notes = melody::without_unisons(piece.score.notes);
      if (melody::is_one_line(notes, piece.score.ppq)) continue;
      const melody::Texture texture(notes, piece.score.ppq);
      const nn::Tensor x = texture.features(lifter.beliefs(texture));
      const auto tune = onsets_of(piece.tune);
      const std::size_t count = std::min(stretch, notes.size());
      const std::size_t first = random.below(notes.size() - count + 1);
      for (std::size_t i = first; i < first + count; ++i) {
        values.insert(values.end(), x.row(i).begin(), x.row(i).end());
        labels.push_back(tune.contains({notes[i].start, notes[i].pitch}));
      }
    }
    const nn::Tensor x({labels.size(), melody::Texture::feature_count}, values);
    const train::Dataset notes = train::Dataset::of_classes(x, labels);
    nn::Model& pass = lifter.passes.emplace_back(melody::Lifter::network());
    for (const double rate : {0.005, 0.001, 0.0002}) {
      train::fit(pass, notes,
                 {.loss = nn::CrossEntropy(),
                  .optimizer = nn::Adam(rate),
                  .epochs = 5,
                  .batch = 256,
                  .standardize = false});
    }
  }
  return lifter;
}

constexpr std::string_view signature = "// Written by examples/melody_line.";

/// Throws before the fit if the weights could not be saved, or would replace another kind of file.
void check_weights_path(const std::string& path) {
  if (file_ending(path) != ".cpp") fail(path, ": the name must end in .cpp");
  check_writable(path);
  const std::string old = exists(path) ? read_file(path, 1 << 24) : "";
  if (!old.empty() && !old.starts_with(signature))
    fail(path, ": this program did not write this file, so it stays; choose another name");
}

std::string source_of(const melody::Lifter& lifter) {
  std::string text(signature);
  text +=
      " Each pass has its hidden layer's weights and biases, and\n"
      "// then its output layer's.\n#include <neuma/tasks/melody/lifter.h>\n\n"
      "namespace neuma::melody {\n\n// clang-format off\n"
      "const std::int16_t lifter_weights[Lifter::pass_count][Lifter::weight_count] = {\n";
  for (const nn::Model& pass : lifter.passes) {
    std::string line = "{";
    for (const float weight : melody::Lifter::weights_of(pass)) {
      line += cat(std::lround(1000 * weight), ',');
      if (line.size() <= 92) continue;
      text += line + '\n';
      line.clear();
    }
    text += line + "},\n";
  }
  return text + "};\n// clang-format on\n\n}  // namespace neuma::melody\n";
}

/// A note is right if the known melody has its start and pitch. Figures are means over the pieces.
/// The baseline is the top line of the best part.
void report(std::string_view name, const Pieces& pieces, const melody::Finder& finder) {
  double precision = 0, recall = 0, f1 = 0, baseline = 0;
  for (const Piece& piece : pieces) {
    const melody::Ranking ranking = finder.rank(piece.score);
    if (!ranking.chosen) continue;
    const auto known = onsets_of(piece.tune);
    const auto count_right = [&](const Notes& notes) {
      return std::ranges::count_if(notes, [&](auto& n) {
        return known.contains({n.start, n.pitch});
      });
    };
    const Notes found = melody::follow(piece.score, ranking, *ranking.chosen).notes;
    precision += ratio(count_right(found), found.size());
    recall += ratio(count_right(found), known.size());
    f1 += ratio(2 * count_right(found), found.size() + known.size());
    Notes part = midi::pitched_notes(piece.score);
    std::erase_if(part, [&, best = ranking.melody()](const Note& note) {
      return note.track != best->track || note.address() != best->address();
    });
    const Notes top = melody::top_line(part, piece.score.ppq);
    baseline += ratio(2 * count_right(top), top.size() + known.size());
  }
  const auto mean = [&](double sum) { return fixed(ratio(sum, pieces.size()), 3); };
  std::cout << name << ": " << pieces.size() << " pieces, precision " << mean(precision)
            << ", recall " << mean(recall) << ", F1 " << mean(f1) << ", baseline F1 "
            << mean(baseline) << '\n';
}

Pieces shared_out(Pieces pieces) {
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const Note& first = pieces[i].tune[0];
    const auto in_tune = [&](const Note& note) {
      return note.track == first.track && note.address() == first.address();
    };
    pieces[i].score = melody::share_out(pieces[i].score, in_tune, i);
  }
  return pieces;
}

/// The shipped finder has seen the songs of fold 0, and this one has not.
melody::Finder finder_without_test_songs(const std::string& folder) {
  const FileTable table(folder + "/melody.tsv", "fold");
  std::vector<std::string> names;
  for (std::size_t n = 0; n < table.names().size(); ++n) {
    if (table.value(n) != "0") names.push_back(table.names()[n]);
  }
  Run run{settings_for(melody::best_recipe())};
  run.settings.set("labels", folder + "/melody.tsv");
  const auto songs =
      melody::load_songs({.path = folder, .names = &names}, run, melody::Method::trees);
  return melody::fit_trees(songs, run.settings.count("trees"), run.seed());
}

void report_on(const std::string& data) {
  const melody::Finder shipped = melody::load_finder();
  const Pieces pop = read_folder(data + "/pop909", 2, 3), songs = read_songs(data + "/songs", true);
  report("pop909", pop, shipped);
  report("pop909 merged", merged(pop), shipped);
  report("pop909 merged, no bridge", merged(without_bridge(pop)), shipped);
  report("pop909 merged, no bridge, one velocity", merged(without_bridge(pop), false), shipped);
  report("chorales merged", merged(read_folder(data + "/chorales/test")), shipped);
  report("tunes", read_folder(data + "/tunes", 1, 2), shipped);
  const melody::Finder finder = finder_without_test_songs(data + "/songs");
  report("songs", songs, finder);
  report("songs shared out", shared_out(songs), finder);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) {
    check_weights_path(argv[2]);
    write_file(argv[2], source_of(fit_lifter(training_pieces(argv[1]))));
  } else if (argc > 1) {
    report_on(argv[1]);
  } else {
    Pieces songs;
    for (int seed = 0; seed < 20; ++seed) {
      const midi::Score score = melody::synthetic_song(seed).score;
      songs.push_back(with_tune(score, melody::pitched_parts(score)[0].notes));
    }
    report("synthetic songs merged", merged(songs), melody::load_finder());
    report("synthetic songs shared out", shared_out(songs), melody::load_finder());
  }
  return 0;
} catch (const Error& error) {
  std::cerr << "melody_line: " << printable(error.what()) << '\n';
  return 1;
}
