#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/file_kind.h>
#include <neuma/base/files.h>
#include <neuma/base/half.h>
#include <neuma/base/system.h>
#include <neuma/nn/safetensors.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace neuma::nn {
namespace {

constexpr std::size_t largest_header = 16 << 20;
constexpr std::size_t most_arrays = 1 << 16;

void check_header_size(std::uint64_t bytes) {
  if (bytes > largest_header) fail("the description is over the limit of 16 MiB");
}

void check_array_count(std::size_t count) {
  if (count > most_arrays) fail("more than the limit of ", most_arrays, " tensors");
}

/// The first nine bytes of a file are enough.
std::uint64_t header_length(std::string_view bytes) {
  if (bytes.empty()) fail("the file is empty");
  const std::uint64_t length =
      bytes.size() > 8 ? read_unsigned(bytes.data(), 8, Endian::little) : 0;
  if (length > 0 && length <= UINT32_MAX && bytes[8] == '{') {
    check_header_size(length);
    return length;
  }
  fail("not a safetensors file");
}

/// Not if a value is too large, or a whole row too small, as for an output in a tiny unit.
bool fits_in_halves(const Tensor& matrix) {
  constexpr float least_normal_half = 0x1p-14F;
  for (std::size_t i = 0; i < matrix.rows(); ++i) {
    float largest = 0;
    for (const float value : matrix.row(i)) largest = std::max(largest, std::abs(value));
    if (largest > largest_half || (largest > 0 && largest < least_normal_half)) return false;
  }
  return true;
}

/// The bytes of one value: a type's name ends in its bits ("BF16"), except "BOOL" and "F8_E4M3".
std::size_t value_size(std::string_view type) {
  return type.ends_with("64") ? 8 : type.ends_with("32") ? 4 : type.ends_with("16") ? 2 : 1;
}

template <class Stored, class Convert>
void decode(std::string_view bytes, Tensor& values, const Convert& convert) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, bytes.data() + i * sizeof stored, sizeof stored);
    values[i] = convert(stored);
  }
}

Array parse_array(const Json::Member& entry, std::string_view data) {
  std::vector<std::size_t> sizes;
  for (const Json& size : entry.value["shape"].items()) sizes.push_back(size.count());
  Array array{entry.key, entry.value["dtype"].string(), Shape(sizes), {}};
  const std::span<const Json> offsets = entry.value["data_offsets"].items();
  const std::size_t size = array.shape.elements() * value_size(array.type);
  if (offsets.size() != 2 || offsets[0].count() + size != offsets[1].count()) {
    fail("its place in the file does not fit the shape ", array.shape.text());
  }
  if (offsets[1].count() > data.size()) {
    fail("the file is cut off, ", counted(offsets[1].count() - data.size(), "byte"), " too early");
  }
  array.bytes = data.substr(offsets[0].count(), size);
  return array;
}

std::string checksum(const Safetensors& file) {
  std::uint64_t sum = 0;
  for (const Json::Member& entry : file.metadata.members()) {
    if (entry.key != "checksum") sum += hash(entry.value.string(), hash(entry.key));
  }
  for (const Array& array : file.arrays.all())
    sum += hash(array.bytes, hash(array.name + array.type));
  return hexadecimal(sum);
}

}  // namespace

void Arrays::add(std::string_view name, const Shape& shape, std::span<const float> values) {
  if (shape.elements() != values.size()) fail("tensor ", name, " is not ", shape.text());
  add({std::string(name), "F32", shape, std::string(bytes_of(values))});
}

void Arrays::add(std::string_view name, const Shape& shape, std::span<const std::int32_t> values) {
  if (shape.elements() != values.size()) fail("tensor ", name, " is not ", shape.text());
  add({std::string(name), "I32", shape, std::string(bytes_of(values))});
}

void Arrays::add_under(std::string_view prefix, Arrays others) {
  for (Array& array : others.arrays_) {
    array.name = cat(prefix, '.', array.name);
    add(std::move(array));
  }
}

Arrays Arrays::take_under(std::string_view prefix) {
  const std::string start = cat(prefix, '.');
  Arrays taken;
  Arrays rest;
  for (Array& array : arrays_) {
    const bool is_under = array.name.starts_with(start);
    if (is_under) array.name.erase(0, start.size());
    (is_under ? taken : rest).add(std::move(array));
  }
  *this = std::move(rest);
  return taken;
}

const Array* Arrays::find(std::string_view name) const {
  for (const Array& array : arrays_) {
    if (array.name == name) return &array;
  }
  return nullptr;
}

const Array& Arrays::get(std::string_view name, const Shape& expected) const {
  const Array* array = find(name);
  if (array == nullptr) fail("tensor ", name, " is missing");
  const auto fits = [](std::size_t want, std::size_t is) {
    return want == is || want == any_length;
  };
  if (!std::equal(expected.begin(), expected.end(), array->shape.begin(), array->shape.end(),
                  fits)) {
    fail("tensor ", name, ": expected the shape ", expected.text(), ", found ",
         array->shape.text());
  }
  return *array;
}

Tensor Arrays::floats(std::string_view name, const Shape& expected) const {
  const Array& array = get(name, expected);
  Tensor values(array.shape);
  if (array.type == "F32") {
    decode<float>(array.bytes, values, [](float x) { return x; });
  } else if (array.type == "F64") {
    decode<double>(array.bytes, values, [](double x) { return static_cast<float>(x); });
  } else if (array.type == "F16") {
    decode<std::uint16_t>(array.bytes, values, from_half);
  } else if (array.type == "BF16") {
    decode<std::uint16_t>(array.bytes, values,
                          [](unsigned x) { return std::bit_cast<float>(x << 16); });
  } else {
    fail("tensor ", name, ": expected floats, found ", array.type);
  }
  for (const float value : values) {
    if (!std::isfinite(value)) fail("tensor ", name, " holds NaN or infinite values");
  }
  return values;
}

std::vector<std::int32_t> Arrays::integers(std::string_view name, const Shape& expected) const {
  const Array& array = get(name, expected);
  if (array.type != "I32") fail("tensor ", name, ": expected I32, found ", array.type);
  std::vector<std::int32_t> values(array.shape.elements());
  if (!values.empty()) std::memcpy(values.data(), array.bytes.data(), array.bytes.size());
  return values;
}

void Arrays::halve_precision() {
  for (Array& array : arrays_) {
    if (array.type != "F32" || array.shape.rank() < 2) continue;
    const Tensor values = floats(array.name, array.shape);
    if (!fits_in_halves(values)) continue;
    std::vector<std::uint16_t> halves(values.size());
    std::transform(values.begin(), values.end(), halves.begin(), to_half);
    array.type = "F16";
    array.bytes = bytes_of(halves);
  }
}

Safetensors Safetensors::parse(std::string_view bytes) {
  const std::uint64_t length = header_length(bytes);
  if (length > bytes.size() - 8) fail("the file is cut off within its header");
  const Json header = Json::parse(bytes.substr(8, length));
  const std::string_view data = bytes.substr(8 + length);

  Safetensors file;
  std::size_t used = 0;
  for (const Json::Member& entry : header.members()) {
    if (entry.key == "__metadata__") {
      file.metadata = entry.value;
      continue;
    }
    file.arrays.add(at_place("tensor " + entry.key, [&] { return parse_array(entry, data); }));
    check_array_count(file.arrays.all().size());
    used += file.arrays.all().back().bytes.size();
    if (used > data.size()) fail("tensor ", entry.key, " overlaps another");
  }
  return file;
}

Safetensors Safetensors::load(const std::string& path, std::uint64_t most_bytes) {
  check_kind(path, FileKind::model);
  if (status_of(path).kind == FileStatus::Kind::file) {  // A pipe can be read only once.
    const std::string start = read_start(path, 9);
    at_place(path, [&] { header_length(start); });
  }
  const std::string bytes = read_file(path, most_bytes);
  return at_place(path, [&] { return parse(bytes); });
}

void Safetensors::seal() { metadata.set("checksum", checksum(*this)); }

void Safetensors::check_seal() const {
  if (metadata["checksum"].string() != checksum(*this))
    fail("the file is damaged: its checksum does not match");
}

std::string Safetensors::bytes() const {
  check_array_count(arrays.all().size());
  Json header = Json::object();
  if (!metadata.is_null()) header.set("__metadata__", metadata);
  // The widest values come first, so that every array is aligned.
  std::vector<const Array*> order;
  std::size_t offset = 0;
  for (const std::size_t size : {8, 4, 2, 1}) {
    for (const Array& array : arrays.all()) {
      if (value_size(array.type) != size) continue;
      const std::size_t place[] = {offset, offset + array.bytes.size()};
      header.set(array.name, Json::object({{"dtype", array.type},
                                           {"shape", Json::array(array.shape)},
                                           {"data_offsets", Json::array(place)}}));
      order.push_back(&array);
      offset = place[1];
    }
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  check_header_size(text.size());

  std::string result;
  result.reserve(8 + text.size() + offset);
  append_unsigned(result, text.size(), 8, Endian::little);
  result += text;
  for (const Array* array : order) result += array->bytes;
  return result;
}

}  // namespace neuma::nn
