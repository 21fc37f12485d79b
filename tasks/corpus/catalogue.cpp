#include <neuma/base/error.h>
#include <neuma/midi/order.h>
#include <neuma/tasks/corpus/catalogue.h>

#include <algorithm>

namespace neuma::corpus {
namespace {

using enum ColumnKind;

struct Column {
  const char* name;
  ColumnKind kind;
  std::string (*of_midi)(const Analysis&);  // Null if a MIDI file has no such cell.
  std::string (*of_audio)(const Analysis&) = nullptr;
  bool Measures::*needs = nullptr;  // For `of_audio`.
};

std::string yes_or_no(bool value) { return value ? "yes" : "no"; }

std::string programs_of(const Analysis& analysis) {
  std::vector<std::string> numbers;
  for (const int program : analysis.programs) numbers.push_back(cat(program));
  return join(numbers, " ");
}

std::string repairs_of(const Analysis& analysis) {
  std::vector<std::string> names;
  for (const midi::Repair& repair : analysis.repairs) names.emplace_back(name_of(repair.fault));
  return join(names, " ");
}

using A = const Analysis&;

std::string key_of(A a) { return a.key ? a.key->key.name() : ""; }
std::string confidence_of(A a) { return a.key ? fixed(a.key->confidence, 3) : ""; }
std::string camelot_of(A a) { return a.key ? camelot_name(a.key->key) : ""; }

const Recording& heard(A a) {
  static const Recording nothing;
  return a.recording ? *a.recording : nothing;
}

std::string loudness_of(A a) {
  const std::optional<double> lufs = heard(a).loudness;
  return lufs ? fixed(*lufs, 2) : "";
}

// clang-format off
constexpr Column columns[] = {
    {"file", text, [](A a) { return a.file; }, [](A a) { return a.file; }},
    {"format", number, [](A a) { return cat(a.format); }},
    {"tracks", number, [](A a) { return cat(a.tracks); }},
    {"channels", number, [](A a) { return cat(a.channels); }},
    {"programs", numbers, programs_of},
    {"drums", flag, [](A a) { return yes_or_no(a.drums); }},
    {"ppq", number, [](A a) { return cat(a.ppq); }},
    {"beats", number, [](A a) { return fixed(a.beats, 2); }},
    {"seconds", number, [](A a) { return fixed(a.seconds, 3); },
     [](A a) { return fixed(a.seconds, 2); }, &Measures::length},
    {"notes", number, [](A a) { return cat(a.notes); }},
    {"tempo", number, [](A a) { return fixed(a.tempo, 2); },
     [](A a) { return a.tempo > 0 ? fixed(a.tempo, 2) : ""; }, &Measures::tempo},
    {"tempo_changes", number, [](A a) { return cat(a.tempo_changes); }},
    {"tempo_events", number, [](A a) { return cat(a.tempo_events); }},
    {"time_signature", text,
     [](A a) { return cat(a.time_signature.numerator, '/', a.time_signature.denominator); }},
    {"quantization", text, [](A a) { return cat(static_cast<char>(a.quantization.kind)); }},
    {"triplets", flag, [](A a) { return yes_or_no(a.quantization.triplets); }},
    {"key", key, key_of, key_of, &Measures::key},
    {"key_confidence", number, confidence_of, confidence_of, &Measures::key},
    {"camelot", key, camelot_of, camelot_of, &Measures::key},
    {"key_changes", number, [](A a) { return a.key ? cat(a.key->changes) : ""; }},
    {"non_diatonic", number, [](A a) { return a.programs.empty() ? "" : fixed(a.non_diatonic, 4); }},
    {"velocity", number, [](A a) { return a.programs.empty() ? "" : fixed(a.velocity, 1); }},
    {"melody_channel", number,
     [](A a) { return a.parts.chosen ? cat(a.parts.melody()->channel + 1) : ""; }},
    {"melody_track", number,
     [](A a) { return a.parts.chosen ? cat(a.parts.melody()->track + 1) : ""; }},
    {"melody_score", number,
     [](A a) { return a.parts.chosen ? fixed(a.parts.melody()->score, 3) : ""; }},
    {"loudness", number, nullptr, loudness_of, &Measures::loudness},
    {"genre", text, nullptr, [](A a) { return heard(a).genre; }, &Measures::genre},
    {"genre_score", number, nullptr,
     [](A a) { return heard(a).genre.empty() ? "" : fixed(heard(a).genre_score, 3); },
     &Measures::genre},
    {"unfamiliar", flag, nullptr, [](A a) { return yes_or_no(heard(a).genre.empty()); },
     &Measures::genre},
    {"artist", text, nullptr, [](A a) { return heard(a).tags.artist; }, &Measures::tags},
    {"title", text, nullptr, [](A a) { return heard(a).tags.title; }, &Measures::tags},
    {"genre_tag", text, nullptr, [](A a) { return heard(a).tags.genre; }, &Measures::tags},
    {"repairs", words, repairs_of,
     [](A a) { return std::string(heard(a).is_damaged ? "damage" : ""); }, &Measures::length},
};
// clang-format on

bool is_only_of_recordings(const Column& column) {
  return column.of_midi == nullptr || column.of_midi == camelot_of;
}

bool belongs(const Column& column, Media media) {
  return (media.audio && column.of_audio != nullptr) ||
         (media.midi && !is_only_of_recordings(column));
}

void add_header(Media media, TableWriter& out) {
  for (const Column& column : columns) {
    if (belongs(column, media)) out.add(column.name);
  }
  for (int i = 0; i < 12 && media.midi; ++i) out.add(cat("pc", i));
}

void add_cells(const Analysis& analysis, Media media, TableWriter& out) {
  for (const Column& column : columns) {
    const auto cell = analysis.recording ? column.of_audio : column.of_midi;
    if (belongs(column, media)) out.add(cell != nullptr ? cell(analysis) : "");
  }
  for (int i = 0; i < 12 && media.midi; ++i)
    out.add(analysis.recording ? "" : fixed(analysis.pitch_classes[i], 4));
}

void add_copies(std::span<const Analysis> analyses, Media media, const midi::Copies& copies,
                TableWriter& out) {
  std::size_t group = 0;
  for (const std::size_t i : files_with_copies(copies)) {
    const std::size_t first = copies.near[i], twin = copies.exact[i];
    add_cells(analyses[i], media, out);
    if (first == i) {
      out.row(++group, "first", "");
    } else {
      out.row(group, twin != i ? "exact" : "near", analyses[twin != i ? twin : first].file);
    }
  }
}

}  // namespace

std::vector<ColumnKind> kinds_of(const Table& table) {
  std::vector<ColumnKind> kinds;
  for (std::size_t i = 0; i < table.columns().size(); ++i) kinds.push_back(kind_of(table, i));
  return kinds;
}

void copy_cell(const Table& table, std::size_t row, std::size_t column, ColumnKind kind,
               TableWriter& out) {
  const std::string_view cell = table.cell(row, column);
  if (kind != number || cell.empty() || parse_number(cell) == table.number(row, column)) {
    out.add(cell);
  } else {
    out.add(table.number(row, column));
  }
}

std::vector<std::size_t> files_with_copies(const midi::Copies& copies) {
  std::vector<bool> has_copy(copies.near.size());
  for (std::size_t i = 0; i < has_copy.size(); ++i) {
    if (copies.near[i] != i) has_copy[copies.near[i]] = true;
  }
  const std::vector<std::int64_t> firsts(copies.near.begin(), copies.near.end());
  std::vector<std::size_t> files;
  for (const std::size_t i : midi::rising_order(firsts)) {
    if (has_copy[copies.near[i]]) files.push_back(i);
  }
  return files;
}

Table catalogue_of(std::span<const Analysis> analyses, Media media, const midi::Copies* copies) {
  TableBuilder builder;
  add_header(media, builder.out);
  if (copies != nullptr) {
    builder.out.row("group", "copy", "copy_of");
    add_copies(analyses, media, *copies, builder.out);
  } else {
    builder.out.end_row();
    for (const Analysis& analysis : analyses) {
      add_cells(analysis, media, builder.out);
      builder.out.end_row();
    }
  }
  return builder.finish("the analysis");
}

Measures measures_for(std::span<const std::string> column_names) {
  Measures measures;
  for (const Column& column : columns) {
    if (column.needs != nullptr && std::ranges::count(column_names, column.name) > 0)
      measures.*column.needs = true;
  }
  return measures;
}

int camelot_place(midi::Key key) {
  const int relative_major = key.tonic + (key.minor ? 3 : 0);
  return (7 * relative_major + 7) % 12 * 2 + (key.minor ? 0 : 1);
}

std::string camelot_name(midi::Key key) {
  return cat(camelot_place(key) / 2 + 1, key.minor ? 'A' : 'B');
}

std::optional<midi::Key> parse_key_or_camelot(std::string_view cell) {
  if (const std::optional<midi::Key> named = midi::parse_key(cell)) return named;
  if (cell.starts_with('0')) cell.remove_prefix(1);
  for (int index = 0; index < 24; ++index) {
    const midi::Key candidate{index % 12, index >= 12};
    if (lower(camelot_name(candidate)) == lower(cell)) return candidate;
  }
  return std::nullopt;
}

Table header_of(const Table& table) {
  TableBuilder builder;
  builder.out.add(table.columns()).end_row();
  return builder.finish(table.name());
}

bool holds_numbers(const Table& table, std::size_t column) {
  bool any = false;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (table.cell(row, column).empty()) continue;
    if (!table.try_number(row, column)) return false;
    any = true;
  }
  return any;
}

ColumnKind kind_of(const Table& table, std::size_t column) {
  // Beside MIDI files alone, a column such as `loudness` is the user's own.
  const bool may_have_audio = !table.find("ppq") || table.find("camelot");
  for (const Column& ours : columns) {
    if (table.find(ours.name) == column && (may_have_audio || !is_only_of_recordings(ours)))
      return ours.kind;
  }
  if (table.find("label_key") == column) return key;
  return holds_numbers(table, column) ? number : text;
}

Json value_of(const Table& table, std::size_t row, std::size_t column, ColumnKind kind) {
  const std::string_view cell = table.cell(row, column);
  if (kind == numbers || kind == words) {
    Json items = Json::array();
    for (const std::string& word : split(cell, ' ')) {
      const std::optional<double> value = kind == numbers ? parse_number(word) : std::nullopt;
      if (!word.empty()) items.push(value ? Json(*value) : Json(word));
    }
    return items;
  }
  if (cell.empty()) return {};
  if (kind == number) return table.number(row, column);
  if (kind != flag) return cell;
  const std::optional<bool> value = parse_flag(cell);
  if (!value) fail(table.place(row, column), ": expected yes or no, found '", printable(cell), "'");
  return *value;
}

std::optional<bool> parse_flag(std::string_view cell) {
  const std::string word = lower(cell);
  if (word == "yes" || word == "true" || word == "1") return true;
  if (word == "no" || word == "false" || word == "0") return false;
  return std::nullopt;
}

}  // namespace neuma::corpus
