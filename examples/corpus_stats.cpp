// What is in a collection of MIDI files? Its extremes, keys and kinds of quantization.
//
//     examples/corpus_stats [FOLDER]
#include <neuma/base/error.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/corpus/catalogue.h>
#include <neuma/tasks/corpus/search.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/train/report/progress.h>

#include <cstdio>

using namespace neuma;

namespace {

std::vector<corpus::Analysis> analyse_folder(const std::string& folder, train::Monitor& monitor) {
  const auto files = train::list_files({&folder, 1}, midi::file_endings, monitor);
  return corpus::analyse_files(files, melody::load_finder(), monitor);
}

std::vector<corpus::Analysis> analyse_synthetic_songs() {
  const melody::Finder finder = melody::load_finder();
  std::vector<corpus::Analysis> analyses;
  for (int seed = 0; seed < 100; ++seed) {
    analyses.push_back(corpus::analyse(melody::synthetic_song(seed).score, finder));
    analyses.back().file = cat("synthetic song ", seed);
  }
  return analyses;
}

void print_extremes(const Table& table, const char* title, const std::string& column,
                    bool largest) {
  std::printf("\n%s\n", title);
  for (const std::size_t row :
       corpus::search(table, {.sort = (largest ? "-" : "") + column, .top = 3})) {
    std::printf("%10s  %s\n", printable(table.cell(row, table.column(column))).c_str(),
                printable(table.cell(row, table.column("file"))).c_str());
  }
}

void print_count(const Table& table, const std::string& where) {
  const std::size_t count = corpus::search(table, {.where = where}).size();
  std::printf("%10zu  %-22s%s\n", count, where.c_str(),
              std::string(50 * count / table.rows(), '#').c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  train::ProgressBar monitor;
  const Table table =
      corpus::catalogue_of(argc > 1 ? analyse_folder(argv[1], monitor) : analyse_synthetic_songs());
  if (table.rows() == 0) return monitor.finish();
  std::printf("%zu %s\n", table.rows(), argc > 1 ? "files" : "synthetic songs");

  print_extremes(table, "Most notes", "notes", true);
  print_extremes(table, "Fewest notes", "notes", false);
  print_extremes(table, "Most beats", "beats", true);
  print_extremes(table, "Slowest", "tempo", false);
  print_extremes(table, "Fastest", "tempo", true);
  print_extremes(table, "Most tempo changes", "tempo_changes", true);

  std::puts("\nQuantization: clean, dithered, none, unknown");
  for (const char kind : {'c', 'd', 'n', 'u'}) print_count(table, cat("quantization=", kind));
  std::puts("\nKeys, round the circle of fifths");
  for (const bool minor : {false, true}) {
    for (int fifths = 0; fifths < 12; ++fifths) {
      const midi::KeySignature signature{.sharps = fifths, .minor = minor};
      print_count(table, "key=" + midi::Key{signature.tonic(), minor}.name());
    }
  }
  print_count(table, "key_changes>0");
  return monitor.finish();
} catch (const Error& error) {
  std::fprintf(stderr, "corpus_stats: %s\n", printable(error.what()).c_str());
  return 1;
}
