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
  std::string (*cell)(const Analysis&);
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
// clang-format off
constexpr Column columns[] = {
    {"file", text, [](A a) { return a.file; }},
    {"format", number, [](A a) { return cat(a.format); }},
    {"tracks", number, [](A a) { return cat(a.tracks); }},
    {"channels", number, [](A a) { return cat(a.channels); }},
    {"programs", numbers, programs_of},
    {"drums", flag, [](A a) { return yes_or_no(a.drums); }},
    {"ppq", number, [](A a) { return cat(a.ppq); }},
    {"beats", number, [](A a) { return fixed(a.beats, 2); }},
    {"seconds", number, [](A a) { return fixed(a.seconds, 3); }},
    {"notes", number, [](A a) { return cat(a.notes); }},
    {"tempo", number, [](A a) { return fixed(a.tempo, 2); }},
    {"tempo_changes", number, [](A a) { return cat(a.tempo_changes); }},
    {"tempo_events", number, [](A a) { return cat(a.tempo_events); }},
    {"time_signature", text,
     [](A a) { return cat(a.time_signature.numerator, '/', a.time_signature.denominator); }},
    {"quantization", text, [](A a) { return cat(static_cast<char>(a.quantization.kind)); }},
    {"triplets", flag, [](A a) { return yes_or_no(a.quantization.triplets); }},
    {"key", key, [](A a) { return a.key ? a.key->key.name() : ""; }},
    {"key_confidence", number, [](A a) { return a.key ? fixed(a.key->confidence, 3) : ""; }},
    {"key_changes", number, [](A a) { return a.key ? cat(a.key->changes) : ""; }},
    {"non_diatonic", number, [](A a) { return a.programs.empty() ? "" : fixed(a.non_diatonic, 4); }},
    {"velocity", number, [](A a) { return a.programs.empty() ? "" : fixed(a.velocity, 1); }},
    {"melody_channel", number,
     [](A a) { return a.parts.chosen ? cat(a.parts.melody()->channel + 1) : ""; }},
    {"melody_track", number,
     [](A a) { return a.parts.chosen ? cat(a.parts.melody()->track + 1) : ""; }},
    {"melody_score", number,
     [](A a) { return a.parts.chosen ? fixed(a.parts.melody()->score, 3) : ""; }},
    {"repairs", words, repairs_of},
};
// clang-format on

void add_header(TableWriter& out) {
  for (const Column& column : columns) out.add(column.name);
  for (int i = 0; i < 12; ++i) out.add(cat("pc", i));
}

void add_cells(const Analysis& analysis, TableWriter& out) {
  for (const Column& column : columns) out.add(column.cell(analysis));
  for (const double share : analysis.pitch_classes) out.add(fixed(share, 4));
}

void add_copies(std::span<const Analysis> analyses, TableWriter& out) {
  std::vector<const midi::Fingerprint*> pieces;
  for (const Analysis& analysis : analyses) pieces.push_back(&analysis.fingerprint);
  const midi::Copies copies = midi::find_copies(pieces);
  std::vector<bool> has_copy(analyses.size());
  for (std::size_t i = 0; i < analyses.size(); ++i) {
    if (copies.near[i] != i) has_copy[copies.near[i]] = true;
  }
  const std::vector<std::int64_t> firsts(copies.near.begin(), copies.near.end());
  std::size_t group = 0;
  for (const std::size_t i : midi::rising_order(firsts)) {
    const std::size_t first = copies.near[i], twin = copies.exact[i];
    if (!has_copy[first]) continue;
    add_cells(analyses[i], out);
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

Table catalogue_of(std::span<const Analysis> analyses, bool copies) {
  TableBuilder builder;
  add_header(builder.out);
  if (copies) {
    builder.out.row("group", "copy", "copy_of");
    add_copies(analyses, builder.out);
  } else {
    builder.out.end_row();
    for (const Analysis& analysis : analyses) {
      add_cells(analysis, builder.out);
      builder.out.end_row();
    }
  }
  return builder.finish("the analysis");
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
  for (const Column& ours : columns) {
    if (table.find(ours.name) == column) return ours.kind;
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
