// A file is: "\x93NUMPY", two bytes of version, the header's length (two bytes in version 1, else
// four), the header, and the items. The header is a Python dictionary:
//   {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/file_kind.h>
#include <neuma/base/half.h>
#include <neuma/base/host.h>
#include <neuma/base/npy.h>

#include <algorithm>
#include <cstring>

namespace neuma {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t most_items = std::min<std::uint64_t>(1ULL << 40, SIZE_MAX / 16);
constexpr std::size_t block_bytes = std::size_t{1} << 18;

struct Header {
  char kind;  // As in 'descr': b, i, u, f, S or U.
  Endian order;
  std::size_t item_bytes;
  bool column_major;
  std::vector<std::size_t> shape;
};

std::size_t product(std::span<const std::size_t> sizes) {
  std::size_t count = 1;
  for (const std::size_t size : sizes) {
    if (size > 0 && count > most_items / size) fail("the shape is impossibly large");
    count *= size;
  }
  return count;
}

/// The text from a key's value to the end of the header.
std::string_view after_key(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail("the header has no '", key, "'");
  return trim(header.substr(colon + 1));
}

void parse_type(std::string_view text, Header& header) {
  if (text.size() < 4 || text[0] == '[') fail("holds records; save one plain array of numbers");
  const std::string_view type = text.substr(1, text.find(text[0], 3) - 1);
  header.order = type[0] == '>' ? Endian::big : Endian::little;
  header.kind = type[1];
  if (header.kind == 'O') fail("holds Python objects; save with .astype(float) or .astype(str)");
  const std::int64_t size = parse_integer(type.substr(2)).value_or(0);
  const bool is_text = (header.kind == 'S' || header.kind == 'U') && size >= 1 && size < 65536;
  const bool is_whole = header.kind == 'b' || header.kind == 'i' || header.kind == 'u';
  const bool is_number = (is_whole && size == 1) || ((is_whole || header.kind == 'f') &&
                                                     (size == 2 || size == 4 || size == 8));
  if (!is_text && !is_number) {
    fail("expected booleans, integers, reals or strings, found the type '",
         printable(type.substr(0, 20)), "'");
  }
  header.item_bytes = size * (header.kind == 'U' ? 4 : 1);
}

std::vector<std::size_t> parse_shape(std::string_view text) {
  if (!text.starts_with('(')) fail("the header's shape is not a tuple");
  std::vector<std::size_t> shape;
  for (const std::string& word : split(text.substr(1, text.find(')') - 1), ',')) {
    if (trim(word).empty()) continue;
    const std::int64_t size = parse_integer(trim(word)).value_or(-1);
    if (size < 0 || shape.size() == 64) fail("the header's shape is not a short list of sizes");
    shape.push_back(size);
  }
  return shape;
}

std::string read_bytes(InputFile& file, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(file.read(bytes));
  return bytes;
}

Header read_header(InputFile& file) {
  const std::string start = read_bytes(file, 8);
  if (start.size() < 8 || !start.starts_with(magic)) fail("not a .npy file");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) fail("expected .npy version 1 to 3, found ", version);
  const std::string field = read_bytes(file, version == 1 ? 2 : 4);
  const std::size_t length = read_unsigned(field.data(), field.size(), Endian::little);
  const std::string text = read_bytes(file, std::min(length, block_bytes));
  if (text.size() != length) fail("the header is cut off or too long");
  Header header{};
  parse_type(after_key(text, "descr"), header);
  header.column_major = after_key(text, "fortran_order").starts_with("True");
  header.shape = parse_shape(after_key(text, "shape"));
  return header;
}

Header header_of(const MemoryFile& array) {
  Header header{.shape = array.shape};
  parse_type(cat('\'', array.type, '\''), header);
  return header;
}

/// These two return whether any number was rounded.
template <class Stored, class Value>
bool append_as(std::string_view bytes, std::vector<Value>& values) {
  const std::size_t start = values.size(), count = bytes.size() / sizeof(Stored);
  values.resize(start + count);
  bool rounded = false;
  for (std::size_t i = 0; i < count; ++i) {
    Stored item;
    std::memcpy(&item, bytes.data() + i * sizeof item, sizeof item);
    values[start + i] = static_cast<Value>(item);
    if constexpr (sizeof item > sizeof(Value)) rounded |= values[start + i] != item;
  }
  return rounded;
}

template <class Value>
bool append_numbers(std::string& bytes, const Header& header, std::vector<Value>& values) {
  const std::size_t size = header.item_bytes;
  for (std::size_t at = 0; header.order == Endian::big && at < bytes.size(); at += size) {
    std::reverse(&bytes[at], &bytes[at + size]);
  }
  if (header.kind == 'f' && size == 4) return append_as<float>(bytes, values);
  if (header.kind == 'f' && size == 8) return append_as<double>(bytes, values);
  const std::size_t spare = 64 - 8 * size;
  bool rounded = false;
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    const std::uint64_t bits = read_unsigned(&bytes[at], size, Endian::little);
    const std::int64_t with_sign = static_cast<std::int64_t>(bits << spare) >> spare;
    const double value = header.kind == 'f'   ? from_half(bits)
                         : header.kind == 'i' ? static_cast<double>(with_sign)
                                              : static_cast<double>(bits);
    rounded |= values.emplace_back(static_cast<Value>(value)) != value;
  }
  return rounded;
}

/// Strings are padded with zeros. 'U' holds code points, and 'S' bytes.
void append_texts(const std::string& bytes, const Header& header, std::vector<std::string>& texts) {
  const int unit = header.kind == 'U' ? 4 : 1;
  for (std::size_t start = 0; start < bytes.size(); start += header.item_bytes) {
    std::string text;
    for (std::size_t at = start; at < start + header.item_bytes; at += unit) {
      const std::uint64_t code = read_unsigned(&bytes[at], unit, header.order);
      if (code == 0) break;
      if (unit == 1) text += bytes[at];
      if (unit == 4) append_utf8(text, code <= 0x10FFFF ? code : 0xFFFD);
    }
    texts.push_back(valid_utf8(text));
  }
}

/// In column-major order the first index runs fastest; in row-major order, the last.
template <class Item>
void make_row_major(std::vector<Item>& items, const std::vector<std::size_t>& shape) {
  std::vector<Item> result(items.size());
  for (std::size_t from = 0; from < items.size(); ++from) {
    std::size_t rest = from, to = 0;
    for (const std::size_t size : shape) {
      to = to * size + rest % size;
      rest /= size;
    }
    result[to] = std::move(items[from]);
  }
  items = std::move(result);
}

NpyArray read_array(InputFile& file, NpyNumbers numbers) {
  const MemoryFile* const lent = memory_file(file.path());
  const bool has_header = lent == nullptr || lent->type.empty();
  const Header header = has_header ? read_header(file) : header_of(*lent);
  const bool is_text = header.kind == 'S' || header.kind == 'U';
  const std::size_t count = product(header.shape), size = header.item_bytes;
  NpyArray array{.shape = header.shape};
  const std::size_t room = is_text ? 0 : std::min<std::uint64_t>(count, file.size() / size);
  numbers == NpyNumbers::floats ? array.values.reserve(room) : array.doubles.reserve(room);
  for (std::size_t done = 0; done < count;) {
    const std::size_t items = std::min(count - done, block_bytes / size);
    std::string bytes = has_header ? read_bytes(file, items * size)
                                   : std::string(lent->items.substr(done * size, items * size));
    done += bytes.size() / size;
    if (bytes.size() < items * size) fail("cut off: expected ", count, " values, found ", done);
    if (is_text) {
      append_texts(bytes, header, array.texts);
    } else {
      array.is_rounded |= numbers == NpyNumbers::floats
                              ? append_numbers(bytes, header, array.values)
                              : append_numbers(bytes, header, array.doubles);
    }
  }
  if (header.column_major) {
    make_row_major(array.values, array.shape);
    make_row_major(array.doubles, array.shape);
    make_row_major(array.texts, array.shape);
  }
  return array;
}

/// Its length does not depend on the first size, so that it can be written again at the end.
std::string float_header(std::span<const std::size_t> shape) {
  std::string text = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
  for (const std::size_t size : shape) text += cat(size, ", ");
  text += "), }";
  const std::size_t before = magic.size() + 4;
  const std::size_t spare = shape.empty() ? 0 : 20 - cat(shape[0]).size();
  text.resize((before + text.size() + spare + 64) / 64 * 64 - before - 1, ' ');
  std::string header = cat(magic, '\1', '\0');
  append_unsigned(header, text.size() + 1, 2, Endian::little);
  return cat(header, text, '\n');
}

}  // namespace

NpyArray read_npy(const std::string& path, NpyNumbers numbers) {
  check_kind(path, FileKind::array);
  InputFile file(path);
  return at_place(path, [&] { return read_array(file, numbers); });
}

NpyWriter::NpyWriter(const std::string& path, std::vector<std::size_t> row_shape)
    : file_(path), shape_(std::move(row_shape)) {
  shape_.insert(shape_.begin(), 0);
  file_.write(float_header(shape_));
}

void NpyWriter::add(std::span<const float> rows) {
  const std::size_t width = product(std::span(shape_).subspan(1));
  if (width == 0 || rows.size() % width != 0) {
    fail(".npy: expected whole rows of ", width, " values, found ", rows.size(), " values");
  }
  file_.write(bytes_of(rows));
  shape_[0] += rows.size() / width;
}

void NpyWriter::finish() {
  file_.seek(0);
  file_.write(float_header(shape_));
  file_.commit();
}

void write_npy(const std::string& path, std::span<const std::size_t> shape,
               std::span<const float> values) {
  if (product(shape) != values.size()) {
    fail(path, ": the shape has ", product(shape), " values, but there are ", values.size());
  }
  OutputFile file(path);
  file.write(float_header(shape));
  file.write(bytes_of(values));
  file.commit();
}

}  // namespace neuma
