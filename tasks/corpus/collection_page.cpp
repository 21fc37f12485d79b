#include <neuma/base/error.h>
#include <neuma/base/ranking.h>
#include <neuma/midi/order.h>
#include <neuma/tasks/corpus/catalogue.h>
#include <neuma/tasks/corpus/pages.h>
#include <neuma/train/report/charts.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace neuma::corpus {
namespace {

using namespace train;
using Rows = std::vector<std::size_t>;

/// The rows of the catalogue that share a name.
struct Label {
  std::string name;
  Rows rows;
};

/// Largest first, then by name.
std::vector<Label> gather(std::span<const std::size_t> rows,
                          FunctionRef<std::string_view(std::size_t)> name_of) {
  std::map<std::string_view, Rows> by_name;
  for (const std::size_t row : rows) by_name[name_of(row)].push_back(row);
  std::vector<Label> labels;
  for (auto& [name, own] : by_name) {
    std::sort(own.begin(), own.end());
    labels.push_back({std::string(name), std::move(own)});
  }
  midi::sort_by(labels, [](const Label& label) { return -std::ssize(label.rows); });
  return labels;
}

/// The length of the folder, with its '/', that holds all the files.
std::size_t shared_folder_size(const Table& table, std::span<const std::size_t> rows) {
  const std::size_t file = table.column("file");
  std::string_view shared = table.cell(rows[0], file);
  shared = shared.substr(0, shared.rfind('/') + 1);
  for (const std::size_t row : rows) {
    while (!table.cell(row, file).starts_with(shared)) {
      shared.remove_suffix(1);
      shared = shared.substr(0, shared.rfind('/') + 1);
    }
  }
  return shared.size();
}

std::optional<std::size_t> first_joined_column(const Table& table) {
  for (std::size_t i = table.column(table.find("pc11") ? "pc11" : "repairs") + 1;
       i < table.columns().size(); ++i) {
    const std::string& name = table.columns()[i];
    const bool is_about_copies = name == "copy" || name == "copy_of";
    if (!is_about_copies && kind_of(table, i) != ColumnKind::number) return i;
  }
  return std::nullopt;
}

class Collection {
 public:
  Collection(const Table& table, std::span<const std::size_t> rows, std::string_view by);

  void add_counts(Page& page) const;
  void add_histograms(Page& page) const;
  void add_velocities(Page& page) const;
  void add_pitches(Page& page) const;
  void add_extremes(Page& page) const;
  /// In place of all those, for rows of audio files.
  void add_recordings(Page& page) const;

 private:
  std::string_view file(std::size_t row) const {
    return table_.cell(row, file_).substr(folder_size_);
  }
  /// NaN for an empty cell.
  std::vector<double> numbers(std::span<const std::size_t> rows, std::string_view name) const;
  std::vector<Group> by_label(std::string_view name) const;
  Figure commonest(std::string title, const std::string& name, std::size_t most) const;
  Figure extremes(std::string title, const std::string& name, double sign) const;
  Figure distribution(std::string title, const char* name, Axis axis) const;
  std::array<Rows, 24> by_key(std::span<const std::size_t> rows) const;
  void add_keys(Page& page) const;
  Figure camelot_chart() const;
  Figure track_list() const;

  const Table& table_;
  std::span<const std::size_t> rows_;
  std::size_t file_, folder_size_;
  std::string noun_ = "folder";
  std::vector<Label> labels_, shown_;  // All of them, and the few that figures tell apart.
};

Collection::Collection(const Table& table, std::span<const std::size_t> rows, std::string_view by)
    : table_(table),
      rows_(rows),
      file_(table.column("file")),
      folder_size_(shared_folder_size(table, rows)) {
  const std::optional<std::size_t> column =
      by.empty() ? first_joined_column(table) : table.column(by);
  if (column) noun_ = table.columns()[*column];
  labels_ = gather(rows, [&](std::size_t row) {
    if (column) return table.cell(row, *column);
    const std::size_t slash = file(row).find('/');
    return file(row).substr(0, slash == std::string_view::npos ? 0 : slash);
  });
  constexpr std::size_t most_shown = 5;
  Label rest{"the rest"};
  for (Label& label : labels_) {
    const bool is_named = !label.name.empty();
    if (!is_named) label.name = labels_.size() == 1 ? "all files" : "no " + noun_;
    if (labels_.size() <= most_shown + 1 || (is_named && shown_.size() < most_shown)) {
      shown_.push_back(label);
    } else {
      rest.rows.insert(rest.rows.end(), label.rows.begin(), label.rows.end());
    }
  }
  if (!rest.rows.empty()) shown_.push_back(std::move(rest));
}

std::vector<double> Collection::numbers(std::span<const std::size_t> rows,
                                        std::string_view name) const {
  const std::size_t column = table_.column(name);
  std::vector<double> values;
  for (const std::size_t row : rows) {
    values.push_back(table_.cell(row, column).empty() ? NAN : table_.number(row, column));
  }
  return values;
}

std::vector<Group> Collection::by_label(std::string_view name) const {
  std::vector<Group> groups;
  for (const Label& label : shown_) groups.push_back({label.name, numbers(label.rows, name)});
  return groups;
}

Figure counts_chart(std::string title, const std::string& noun, const std::vector<Label>& labels,
                    std::size_t most) {
  std::vector<std::string> names;
  Group counts;
  for (std::size_t i = 0; i < labels.size() && i < most; ++i) {
    names.push_back(labels[i].name);
    counts.values.push_back(labels[i].rows.size());
  }
  Figure figure = horizontal_bar_chart({std::move(title), {"files"}, {noun}}, names, {counts});
  if (labels.size() > most) figure.note = cat("The ", most, " commonest of ", labels.size(), '.');
  return figure;
}

Figure Collection::commonest(std::string title, const std::string& name, std::size_t most) const {
  const std::size_t column = table_.column(name);
  const auto cell = [&](std::size_t row) {
    return table_.cell(row, column).empty() ? "(none)" : table_.cell(row, column);
  };
  return counts_chart(std::move(title), name, gather(rows_, cell), most);
}

void Collection::add_counts(Page& page) const {
  page.add(counts_chart("Files by " + noun_, noun_, labels_, labels_.size() > 12 ? 20 : 12));
  page.add(commonest("Files by time signature", "time_signature", labels_.size() > 12 ? 12 : 6));
}

Figure Collection::distribution(std::string title, const char* name, Axis axis) const {
  const bool is_split = shown_.size() > 1;
  const Frame frame{std::move(title), std::move(axis), {is_split ? "% of its files" : "files"}};
  return histogram(frame, by_label(name), is_split ? Heights::percent_of_group : Heights::counts);
}

void Collection::add_histograms(Page& page) const {
  const auto add = [&](std::string title, const char* name, Axis axis) {
    page.add(distribution(std::move(title), name, std::move(axis)));
  };
  page.heading("Size and timing");
  add("Notes", "notes", {"notes in a file"});
  add("Length", "beats", {"beats"});
  add("Tracks", "tracks", {"tracks in a file"});
  add("Tempo", "tempo", {"beats a minute"});
  add("Tempo changes", "tempo_changes", {.title = "changes in a file (logarithmic)", .log = true});
  page.add(commonest("Quantization", "quantization", 4),
           "c: clean; d: dithered; n: none; u: unknown.");
}

void Collection::add_velocities(Page& page) const {
  const std::size_t programs = table_.column("programs");
  std::vector<Series> points;
  for (const Label& label : shown_) {
    Series& series = points.emplace_back(Series{label.name, {}, numbers(label.rows, "velocity")});
    for (const std::size_t row : label.rows) {
      const std::string_view list = table_.cell(row, programs);
      const double count = list.empty() ? 0 : std::count(list.begin(), list.end(), ' ') + 1;
      // Each label stands a little aside, or the last would hide the others.
      series.x.push_back(count + 0.7 * (points.size() - (shown_.size() + 1) / 2.0) / shown_.size());
      series.hover.emplace_back(file(row));
    }
  }
  page.heading("Velocity");
  page.add(
      violin_chart({"Mean velocity", {"mean velocity of a file"}, {noun_}}, by_label("velocity")));
  page.add(scatter_chart(
      {"Instruments against velocity", {"instruments (programs in use)"}, {"mean velocity"}},
      points));
}

/// NaN, if there are no values other than NaN.
double mean_percent(const std::vector<double>& shares) {
  double sum = 0, count = 0;
  for (const double share : shares) {
    if (std::isnan(share)) continue;
    sum += share;
    ++count;
  }
  return 100 * sum / count;
}

std::array<Rows, 24> Collection::by_key(std::span<const std::size_t> rows) const {
  const std::size_t column = table_.column("key");
  std::array<Rows, 24> in_key;
  for (const std::size_t row : rows) {
    if (const auto key = midi::parse_key(table_.cell(row, column)))
      in_key[key->index()].push_back(row);
  }
  return in_key;
}

void Collection::add_keys(Page& page) const {
  constexpr std::size_t keys = 24;
  std::vector<Group> files, outside;
  for (const Label& label : shown_) {
    files.push_back({label.name});
    outside.push_back({label.name});
    for (const Rows& rows : by_key(label.rows)) {
      files.back().values.push_back(100.0 * rows.size() / label.rows.size());
      outside.back().values.push_back(mean_percent(numbers(rows, "non_diatonic")));
    }
  }
  std::vector<std::string> names;
  for (std::size_t i = 0; i < keys; ++i)
    names.push_back(cat(pitch_class_names[i % 12], i < 12 ? "" : "m"));
  const Axis axis{"key, as found from the notes (m: minor)"};
  page.add(bar_chart({"Keys", axis, {"% of its files"}, true}, names, files));
  page.add(bar_chart({"Notes outside the scale", axis, {"mean % of a file's notes"}, true}, names,
                     outside),
           "A missing bar means that there is no file in that key.");
}

void Collection::add_pitches(Page& page) const {
  const std::vector<std::string> names(std::begin(pitch_class_names), std::end(pitch_class_names));
  const std::size_t programs = table_.column("programs");
  std::vector<Group> shares;
  for (const Label& label : shown_) {
    Rows pitched = label.rows;
    std::erase_if(pitched, [&](std::size_t row) { return table_.cell(row, programs).empty(); });
    shares.push_back({label.name});
    for (int i = 0; i < 12; ++i)
      shares.back().values.push_back(mean_percent(numbers(pitched, cat("pc", i))));
  }
  page.heading("Pitch and key");
  page.add(
      bar_chart({"Pitch classes", {"pitch class"}, {"mean % of a file's notes"}}, names, shares));
  page.add(radar_chart("Pitch classes, as a radar", names, shares),
           "From the centre: mean % of a file's notes.");
  add_keys(page);
}

Figure Collection::extremes(std::string title, const std::string& name, double sign) const {
  constexpr std::size_t listed = 7;
  std::vector<double> values = numbers(rows_, name);
  for (double& value : values) value *= sign;
  TextRows lines;
  for (const std::size_t i : largest_first(values, listed))
    lines.push_back({std::string(file(rows_[i])), short_number(sign * values[i])});
  return table_figure(std::move(title), {"file", name}, lines);
}

void Collection::add_extremes(Page& page) const {
  page.heading("Extremes");
  page.add(extremes("Most notes", "notes", 1));
  page.add(extremes("Fewest notes", "notes", -1));
  page.add(extremes("Longest", "beats", 1));
  page.add(extremes("Shortest", "beats", -1));
  page.add(extremes("Fastest", "tempo", 1));
  page.add(extremes("Slowest", "tempo", -1));
  page.add(extremes("Most tracks", "tracks", 1));
  page.add(extremes("Most tempo changes", "tempo_changes", 1));
}

Figure Collection::camelot_chart() const {
  const std::array<Rows, 24> in_key = by_key(rows_);
  std::vector<std::string> names(12);
  std::vector<Group> modes = {{"minor (A)", std::vector<double>(12)},
                              {"major (B)", std::vector<double>(12)}};
  std::size_t with_key = 0;
  for (int index = 0; index < 24; ++index) {
    const midi::Key key{index % 12, index >= 12};
    const int place = camelot_place(key);
    const std::string name = key.name(), tonic = name.substr(0, name.find(':'));
    std::string& pair = names[place / 2];
    pair = key.minor ? cat(place / 2 + 1, ": ", tonic, "m, ", pair) : tonic;
    modes[place % 2].values[place / 2] = static_cast<double>(in_key[index].size());
    with_key += in_key[index].size();
  }
  Figure figure =
      bar_chart({"Keys", {"place on the Camelot wheel"}, {"files"}, true}, names, modes);
  figure.note = "Neighbours are a fifth apart, and mix well.";
  if (with_key < rows_.size()) figure.note += cat(" Without a key: ", rows_.size() - with_key, '.');
  return figure;
}

Figure Collection::track_list() const {
  constexpr std::size_t listed = 200;
  const std::vector<std::string> header = {"file",  "artist", "title",   "genre",   "seconds",
                                           "tempo", "key",    "camelot", "loudness"};
  TextRows lines;
  for (const std::size_t row : rows_.first(std::min(listed, rows_.size()))) {
    lines.push_back({std::string(file(row))});
    for (const std::string& name : std::span(header).subspan(1))
      lines.back().emplace_back(table_.cell(row, table_.column(name)));
  }
  Figure figure = table_figure("The recordings", header, lines, true);
  if (rows_.size() > listed) figure.note = cat("The first ", listed, " of ", rows_.size(), '.');
  return figure;
}

void Collection::add_recordings(Page& page) const {
  if (labels_.size() > 1) page.add(counts_chart("Files by " + noun_, noun_, labels_, 16));
  page.add(commonest("Genres, by the model", "genre", 16), "An unfamiliar file has none.");
  page.add(commonest("Artists, by the tags", "artist", 10));
  page.add(commonest("Genres, by the tags", "genre_tag", 10));
  page.heading("Tempo, loudness and key");
  page.add(distribution("Tempo", "tempo", {"beats a minute"}));
  page.add(distribution("Loudness", "loudness", {"LUFS"}));
  page.add(distribution("Length", "seconds", {"seconds"}));
  std::vector<Series> points;
  for (const Label& label : shown_) {
    points.push_back({label.name, numbers(label.rows, "tempo"), numbers(label.rows, "loudness")});
    for (const std::size_t row : label.rows) points.back().hover.emplace_back(file(row));
  }
  page.add(scatter_chart({"Loudness against tempo", {"beats a minute"}, {"LUFS"}}, points));
  page.add(camelot_chart());
  page.heading("Extremes");
  page.add(extremes("Fastest", "tempo", 1));
  page.add(extremes("Slowest", "tempo", -1));
  page.add(extremes("Loudest", "loudness", 1));
  page.add(extremes("Quietest", "loudness", -1));
  page.heading("Files");
  page.add(track_list());
}

}  // namespace

void add_collection(Page& page, const Table& catalogue, std::span<const std::size_t> rows,
                    std::string_view by) {
  page.paragraph(counted(rows.size(), "file") + '.');
  const std::optional<std::size_t> ppq = catalogue.find("ppq");
  const bool has_audio = catalogue.find("camelot").has_value();
  Rows pieces, recordings;
  for (const std::size_t row : rows)
    (has_audio && (!ppq || catalogue.cell(row, *ppq).empty()) ? recordings : pieces).push_back(row);
  const bool is_mixed = !pieces.empty() && !recordings.empty();
  if (is_mixed) page.heading(counted(recordings.size(), "recording"));
  if (!recordings.empty()) Collection(catalogue, recordings, by).add_recordings(page);
  if (pieces.empty()) return;
  if (is_mixed) page.heading(counted(pieces.size(), "MIDI file"));
  const Collection collection(catalogue, pieces, by);
  collection.add_counts(page);
  collection.add_histograms(page);
  collection.add_velocities(page);
  collection.add_pitches(page);
  collection.add_extremes(page);
}

}  // namespace neuma::corpus
