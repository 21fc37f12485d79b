// JSON, tables, .npy files and the conditions of --where.
#include <neuma/base/bytes.h>
#include <neuma/base/json.h>
#include <neuma/base/npy.h>
#include <neuma/base/table.h>
#include <neuma/tasks/corpus/search.h>
#include <neuma/tests/fuzz/targets.h>

namespace neuma::fuzz {
namespace {

using namespace std::string_view_literals;

void use_json(std::string_view text) {
  const Json value = Json::parse(text);
  const std::string line = value.dump();
  require(line == valid_utf8(line) && line.find('\n') == std::string::npos,
          "JSON prints as one line of UTF-8");
  const Json again = surely([&] { return Json::parse(line); });
  require(again.dump() == line, "JSON survives printing");
  if (value.type() == Json::Type::number) {
    require(again.number() == value.number(), "a number survives printing");
    succeeds([&] { value.count(); });
  }
}

Inputs json_samples() {
  return {R"({"a": [1, -2.5e-3, true, false, null], "b": {"c": "\u00e9\ud83c\udfb5\n\"", "": []}})",
          "[[[{}]]]", "1e22", "\"caf\xC3\xA9\""};
}

std::vector<std::string> row_of(const Table& table, std::size_t row) {
  std::vector<std::string> cells;
  for (std::size_t c = 0; c < table.columns().size(); ++c) cells.emplace_back(table.cell(row, c));
  return cells;
}

void write_back(const Table& table, char separator) {
  std::string text;
  const auto sink = [&](std::string_view line) { text += line; };
  TableWriter out(sink, separator);
  for (std::size_t c = 0; c < table.columns().size(); ++c) out.add(cat("column", c));
  out.end_row();
  for (std::size_t row = 0; row < table.rows(); ++row) out.row(row_of(table, row));
  const Table again = Table::parse(text, "copy");
  require(again.rows() == table.rows(), "rows survive writing");
  for (std::size_t row = 0; row < table.rows(); ++row)
    require(row_of(again, row) == row_of(table, row), "cells survive writing");
}

void use_table(std::string_view text) {
  const Table table = Table::parse(std::string(text), "table");
  const std::size_t columns = table.columns().size();
  if (columns == 0 || table.rows() * columns > 1000) return;
  succeeds([&] { require(table.column(table.columns()[0]) == 0, "a name finds its column"); });
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t c = 0; c < columns; ++c) {
      if (const std::optional<double> number = table.try_number(row, c))
        require(surely([&] { return table.number(row, c); }) == *number, "numbers agree");
    }
  }
  if (table.rows() > 0) succeeds([&] { table.integer(table.rows() - 1, columns - 1); });
  surely([&] { write_back(table, hash(text) % 2 == 0 ? ',' : '\t'); });
}

Inputs table_samples() {
  return {"file,label,tempo\r\n\"a, \"\"b\"\".mid\",house,120.5\r\nc.mid,'=x,\r\n",
          "\xEF\xBB\xBFMy songs\n\nname;size\nCaf\xC3\xA9;1,5\n\"two\nlines\";1.234\n",
          "# a\tb\n1\t-2e3\n12\" mix\t4\n", "name\nx\n", ",a,,\n0,1,,\n"};
}

void use_npy(std::string_view bytes) {
  const ScratchFile file(bytes);
  const NpyArray array = read_npy(file.path);
  std::size_t count = 1;
  for (const std::size_t size : array.shape) count *= size;
  require(array.values.size() + array.texts.size() == count, "an array fills its shape");
  for (const std::string& text : array.texts) require(text == valid_utf8(text), "text is UTF-8");
  if (!array.texts.empty()) return;
  const NpyArray again = surely([&] {
    write_npy(file.path, array.shape, array.values);
    return read_npy(file.path);
  });
  require(again.shape == array.shape && bytes_of(again.values) == bytes_of(array.values),
          "an array survives writing");
}

Inputs npy_samples() {
  const ScratchFile file;
  write_npy(file.path, std::vector<std::size_t>{2, 3}, std::vector{1.F, 2.F, 3.F, 4.F, 5.F, 6.F});
  Inputs samples = {file.bytes()};
  for (const char* type : {"|b1", ">i2", "<u8", "<f2", ">f8", "|S3", "<U2"}) {
    const std::string header =
        cat("{'descr': '", type, "', 'fortran_order': True, 'shape': (3, 1, 2), }\n");
    std::string& sample = samples.emplace_back("\x93NUMPY\2\0"sv);
    append_unsigned(sample, header.size(), 4, Endian::little);
    sample += header;
    for (int i = 0; i < 12; ++i) append_unsigned(sample, 'a' + i, 4, Endian::little);
  }
  return samples;
}

/// The first line is the condition, and the rest the order.
void use_where(std::string_view text) {
  static const Table table = Table::parse(
      "file,tempo,key,drums,programs,repairs,year,play count\n"
      "a.mid,120,A:min,yes,0 24,,1999,3\n"
      "b (live).mid,140.5,F#:maj,no,,no-note-off wrapper,unknown,\n"
      "C.mid,,,,5,wrapper,2004,3\n",
      "catalogue");
  const std::size_t end = std::min(text.find('\n'), text.size());
  const corpus::Query query = {std::string(text.substr(0, end)), std::string(text.substr(end))};
  std::vector<int> times_found(table.rows());
  for (const std::size_t row : corpus::search(table, query)) ++times_found.at(row);
  std::vector<std::size_t> others;
  // Two more levels may be too deep.
  if (!succeeds([&] { others = corpus::search(table, {cat("not (", query.where, ")")}); })) return;
  for (const std::size_t row : others) ++times_found.at(row);
  require(times_found == std::vector(table.rows(), 1), "a row fits a condition or its opposite");
}

Inputs where_samples() {
  return {"tempo>130 and key=Gb:maj\n-tempo,file",
          "not (drums=yes or programs=24) and year>=2000\nyear:desc",
          "file~'(live)' or repairs!=wrapper or play count=none\nkey:asc"};
}

}  // namespace

const Target json_target = {"json", use_json, json_samples,
                            R"(true|false|null|\u|\ud800|\udc00|e308|e-324|":|{"|[[[[[[[[)", true};
const Target table_target = {"table", use_table, table_samples,
                             ",|;|\t|\r\n|\"\"|\",\"|# |'=|'-|1,234|1.5|\xEF\xBB\xBF", true};
const Target npy_target = {"npy", use_npy, npy_samples,
                           "True|False|<f4|>U1|<c8|[(|0, |1099511627776, |65535|()"};
const Target where_target = {"where", use_where, where_samples,
                             " and | or |not |(|)|!=|<=|>=|==|~|none|:desc|file|tempo|key|drums|"
                             "programs|repairs|year|play count|Bb minor|1e308",
                             true};

}  // namespace neuma::fuzz
