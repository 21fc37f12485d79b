#include <neuma/api/music_files.h>
#include <neuma/api/playlists.h>
#include <neuma/api/scores.h>
#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/corpus/catalogue.h>
#include <neuma/tasks/corpus/comparison.h>
#include <neuma/tasks/corpus/labels.h>
#include <neuma/tasks/corpus/pages.h>
#include <neuma/tasks/corpus/search.h>

#include <algorithm>
#include <set>

namespace neuma::api {
namespace {

/// The rows and columns to show.
struct View {
  std::vector<std::size_t> rows, columns;
};

corpus::Query query_of(const Settings& flags) {
  return {flags.text("where"), flags.text("sort"),
          flags.is_given("top") ? flags.count("top") : SIZE_MAX};
}

View view_of(const Table& table, const Settings& flags) {
  View view{corpus::search(table, query_of(flags))};
  if (!flags.is_given("columns")) {
    for (std::size_t i = 0; i < table.columns().size(); ++i) view.columns.push_back(i);
    return view;
  }
  view.columns = {table.column("file")};
  for (const std::string& name : flags.list("columns")) {
    const std::size_t column = table.column(name);
    if (std::count(view.columns.begin(), view.columns.end(), column) == 0)
      view.columns.push_back(column);
  }
  return view;
}

/// The columns that the call looks at. It tries the query on the header alone, so that a slip in it
/// does not wait for the analysis.
std::vector<std::string> columns_needed(const Table& table, const std::optional<Table>& labels,
                                        const Call& call) {
  const Settings& flags = call.flags;
  Table header = corpus::header_of(table);
  if (labels) header = corpus::join_labels(header, *labels).table;
  return as_misuse([&] {
    const View view = view_of(header, flags);
    if (flags.is_given("by")) header.column(flags.text("by"));
    if (flags.is_given("report")) return header.columns();
    const bool is_playlist = is_playlist_path(flags.text("output"));
    std::vector<std::string> names;
    if (is_playlist) names = {"seconds", "artist", "title"};
    std::vector<std::size_t> columns = corpus::columns_in(header, query_of(flags));
    if (!is_playlist || call.result.as_json)
      columns.insert(columns.end(), view.columns.begin(), view.columns.end());
    for (const std::size_t column : columns) names.push_back(header.columns()[column]);
    return names;
  });
}

/// `paths` has the file of each row, or is empty for a saved table.
void write_playlist(const Call& call, const Table& table, const View& view,
                    std::span<const std::string> paths) {
  const auto cell = [&](std::size_t row, const char* name) {
    const std::optional<std::size_t> column = table.find(name);
    return column ? table.cell(row, *column) : "";
  };
  Playlist playlist;
  std::size_t missing = 0;
  for (const std::size_t row : view.rows) {
    const std::string file =
        paths.empty() ? as_on_disk(std::string(cell(row, "file"))) : paths[row];
    const Playlist::Caption caption{parse_number(cell(row, "seconds")).value_or(-1),
                                    cell(row, "artist"), cell(row, "title")};
    missing += exists(file) ? 0 : 1;
    if (!playlist.add(file, caption))
      call.result.failed(file, file + ": a playlist cannot hold a name with a line break");
  }
  if (missing > 0) {
    call.result.note(cat("not found: ", counted(missing, "file"), " of the playlist; a table's ",
                         "paths start from the folder in which it was made"));
  }
  const std::string output = call.flags.text("output");
  write_file(output, sealed(playlist.text(), call.command));
  if (!call.result.as_json)
    call.result.add_text(
        cat("saved ", printable(output), ": ", counted(view.rows.size(), "file"), '\n'));
}

void write_table(const Table& table, const View& view, TableWriter out) {
  const std::vector<corpus::ColumnKind> kinds = corpus::kinds_of(table);
  for (const std::size_t column : view.columns) out.add(table.columns()[column]);
  out.end_row();
  for (const std::size_t row : view.rows) {
    for (const std::size_t column : view.columns)
      corpus::copy_cell(table, row, column, kinds[column], out);
    out.end_row();
  }
  out.finish();
}

void add_records(const Table& table, const View& view, Result& result) {
  const std::vector<corpus::ColumnKind> kinds = corpus::kinds_of(table);
  std::vector<std::string> keys;
  for (const std::string& name : table.columns())
    keys.push_back(join(split(lower(name), ' '), "_"));
  for (const std::size_t row : view.rows) {
    Json object = Json::object();
    for (const std::size_t column : view.columns) {
      object.set(keys[column], corpus::value_of(table, row, column, kinds[column]));
    }
    result.add(object);
  }
}

/// Whether a table has only rows and columns that a search of the saved one could have given.
bool is_search_of(const Table& found, const Table& saved, bool has_more_columns) {
  std::set<std::string_view> files;
  for (std::size_t row = 0; row < saved.rows(); ++row)
    files.insert(saved.cell(row, saved.column("file")));
  for (std::size_t row = 0; row < found.rows(); ++row) {
    if (!files.contains(found.cell(row, found.column("file")))) return false;
  }
  return has_more_columns || std::ranges::all_of(found.columns(), [&](auto& name) {
           return saved.find(name).has_value();
         });
}

corpus::NoteCounts count_notes(const Call& call, std::span<const std::string> paths) {
  corpus::NoteCounts counts;
  counts.add_files(call.files(paths, midi::file_endings), call.result, call.flags.flag("strict"));
  if (counts.notes == 0) fail(join(paths, ", "), ": there are no pitched notes to compare");
  return counts;
}

void write_tests(const std::string& path, const corpus::Comparison& comparison) {
  TableWriter out(path);
  out.row("table", "kind", "notes_a", "notes_b", "z", "p");
  for (const corpus::ShareTests& table : comparison.tables) {
    for (const corpus::ShareTests::Kind& kind : table.kinds)
      out.row(table.name, kind.name, kind.a, kind.b, kind.z, kind.p);
  }
  out.finish();
}

/// `analyze A --against B`
void run_against(const Call& call) {
  call.refuse({"labels", "where", "sort", "top", "columns", "duplicates", "by", "model"},
              "does not apply with `against`");
  const std::string output = call.output("output", {".tsv", ".csv"});
  const std::string report = call.report();
  const std::string other = call.flags.text("against");
  corpus::NoteCounts first = count_notes(call, call.arguments);
  const corpus::Comparison comparison(std::move(first), count_notes(call, {&other, 1}));
  if (!output.empty()) write_tests(output, comparison);
  if (!report.empty()) comparison.page(join(call.arguments, ", "), other).save(report);
  call.result.give(comparison.json(), comparison.text());
}

void run_analyze(const Call& call) {
  if (call.flags.is_given("against")) return run_against(call);
  const Settings& flags = call.flags;
  const std::string output = call.output("output", {".tsv", ".csv", ".m3u", ".m3u8"}, [&] {
    const Table earlier = Table::read(flags.text("output"));
    if (!is_table_path(call.arguments[0]))
      return earlier.columns().size() == flags.list("columns").size() + 1;
    return is_search_of(earlier, Table::read(call.arguments[0]), flags.is_given("labels"));
  });
  const std::string report = call.report();
  const bool saved = std::any_of(call.arguments.begin(), call.arguments.end(), is_table_path);
  if (saved && call.arguments.size() > 1)
    misuse("a saved table must be the only PATH; to join one, use `labels`");
  if (saved && flags.flag("duplicates")) misuse("`duplicates` needs the files, not a saved table");
  if (flags.is_given("by") && report.empty())
    misuse("`by` needs `report`, whose figures it splits");
  std::optional<Table> labels;
  if (flags.is_given("labels")) labels = Table::read(flags.text("labels"));

  std::optional<MusicFiles> files;
  if (!saved) files.emplace(call);
  Table table = files ? files->table() : Table::read(call.arguments[0]);
  table.column("file");
  const std::vector<std::string> columns = columns_needed(table, labels, call);
  if (files) {
    if (!files->analyse(columns)) return;  // An earlier output stays as it is.
    table = files->table();
  }
  if (labels) {
    corpus::Labelled joined = corpus::join_labels(table, *labels);
    if (joined.unlabelled > 0)
      call.result.note(cat(labels->name(), " has no row for ", counted(joined.unlabelled, "file")));
    table = std::move(joined.table);
  }

  const View view = view_of(table, flags);
  if (call.result.as_json) add_records(table, view, call.result);
  if (is_playlist_path(output)) {
    write_playlist(call, table, view, files ? files->paths() : std::vector<std::string>());
  } else if (!output.empty()) {
    write_table(table, view, TableWriter(output));
  } else if (!call.result.as_json && report.empty()) {
    write_table(table, view, TableWriter(call.result, '\t'));
  }
  if (report.empty()) return;
  train::Page page(join(call.arguments, ", "));
  corpus::add_collection(page, table, view.rows, flags.text("by"));
  if (files) files->add_melodies(page, table, view.rows);
  page.save(report);
}

}  // namespace

Command analyze_command() {
  return {
      "analyze",
      "PATH...",
      "Tabulates MIDI files and recordings: tempo, key and more. Searches the table.",
      "analyze music --where \"tempo>124\" --sort key -o set.m3u",
      {output_flag("OUT", "a .tsv or .csv table, or an .m3u playlist; by default, standard output"),
       Setting::text("labels", "TABLE", "add this table's columns, matched by its column file"),
       Setting::text("where", "TESTS",
                     "keep rows that fit: = != < <= > >= ~ (contains), with and, or, not"),
       Setting::text("sort", "A,B",
                     "order by these columns, smallest first; -A puts the largest first"),
       Setting::count("top", 0, "keep only the first rows"),
       Setting::text("columns", "A,B", "show, and of recordings measure, only these columns"),
       Setting::flag("duplicates", "keep only files whose music another file shares, in groups"),
       report_flag,
       Setting::text("by", "COLUMN",
                     "split the report by this column; by default, by label or folder"),
       Setting::text("against", "PATH",
                     "in place of the table, compare pitches and durations with these files'"),
       Setting::text("model", "MODEL", "a melody or genre model in place of the shipped one",
                     "melody"),
       strict_flag},
      run_analyze};
}

}  // namespace neuma::api
