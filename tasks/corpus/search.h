// Searches a catalogue.
//
//     condition = all { "or" all }
//     all       = one { "and" one }
//     one       = "not" one  |  "(" condition ")"  |  column comparison value
//
// A comparison is =, !=, <, <=, >, >= or ~ (contains). A value may be quoted. Text compares in any
// case and keys by pitch class; a list equals each of its items; `none` equals an empty cell.
#pragma once

#include <neuma/base/table.h>

namespace neuma::corpus {

struct Query {
  std::string where;  // "tempo>140 and key=A:min"
  std::string sort;   // Columns, each rising or with '-' or ":desc" falling: "genre,-notes".
  std::size_t top = SIZE_MAX;
};

/// The rows that fit, in order. Empty cells sort last, and ties keep the table's order. An error in
/// the query throws even if the table has no rows.
std::vector<std::size_t> search(const Table& table, const Query& query);
/// The columns that such a search looks at.
std::vector<std::size_t> columns_in(const Table& table, const Query& query);

}  // namespace neuma::corpus
