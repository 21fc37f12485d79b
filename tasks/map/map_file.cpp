// A map's file: a mark, a size in eight bytes, a safetensors file of that size with all but the
// points, and then the points as rows of floats. Those may be large, so they are read a block at a
// time, and each block has a checksum of its own.
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/system.h>
#include <neuma/nn/safetensors.h>
#include <neuma/tasks/map/map.h>

#include <algorithm>
#include <functional>

namespace neuma::map {
namespace {

/// The version also stands for the meaning of the features.
constexpr std::string_view file_mark = "\x89neuma map\n", file_version = "1";
constexpr std::size_t start_bytes = file_mark.size() + 8;

std::int32_t checksum_of(const nn::Tensor& block) {
  return static_cast<std::int32_t>(hash(bytes_of(block)));
}

/// Each ends in a zero. JSON would not keep a file's name that is not UTF-8.
nn::Array array_of(std::string name, std::span<const std::string> texts) {
  std::string bytes;
  for (const std::string& text : texts) bytes.append(text.c_str()).push_back('\0');
  return {std::move(name), "U8", {bytes.size()}, bytes};
}

std::vector<std::string> texts_in(const nn::Arrays& arrays, std::string_view name,
                                  std::size_t count) {
  std::vector<std::string> texts = split(arrays.get(name, {nn::any_length}).bytes, '\0');
  texts.pop_back();
  if (count != nn::any_length && texts.size() != count)
    fail("expected ", count, ' ', name, ", found ", texts.size());
  return texts;
}

std::vector<std::int32_t> indices_in(const nn::Arrays& arrays, std::string_view name,
                                     std::size_t count, std::size_t limit) {
  std::vector<std::int32_t> indices = arrays.integers(name, {count});
  for (const std::int32_t index : indices) {
    if (static_cast<std::size_t>(index) >= limit)
      fail(name, ": expected under ", limit, ", found ", index);
  }
  return indices;
}

std::vector<float> floats_in(const nn::Arrays& arrays, std::string_view name) {
  const nn::Tensor values = arrays.floats(name, {nn::any_length});
  return {values.begin(), values.end()};
}

std::string next_bytes(InputFile& file, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(file.read(bytes));
  return bytes;
}

}  // namespace

bool Map::is_saved_at(const std::string& path) {
  if (status_of(path).kind != FileStatus::Kind::file) return false;
  InputFile file(path);
  return next_bytes(file, file_mark.size()) == file_mark;
}

void Map::save(const std::string& path) const {
  std::vector<std::int32_t> checksums;
  for (std::size_t n = 0; n < blocks(); ++n) checksums.push_back(checksum_of(block(n)));
  const std::vector<std::size_t>& ends = collection_.layout.group_ends;
  const std::optional<Kind> kind = collection_.kind;

  nn::Safetensors head{Json::object({{"version", file_version},
                                     {"of", !kind                 ? "table"
                                            : *kind == Kind::midi ? "midi"
                                                                  : "audio"}})};
  const auto add = [&](std::string_view name, const auto& values) {
    head.arrays.add(name, {values.size()}, values);
  };
  head.arrays.add(array_of("files", collection_.files));
  head.arrays.add(array_of("labels", collection_.labels));
  head.arrays.add(array_of("axes", axis_titles_));
  head.arrays.add(array_of("traits", traits_));
  head.arrays.add("places", places_);
  add("clusters", cluster_of_);
  add("typical", typical_);
  add("group_ends", std::vector<std::int32_t>(ends.begin(), ends.end()));
  add("mean", collection_.scaler.mean);
  add("deviation", collection_.scaler.deviation);
  add("checksums", checksums);
  head.seal();

  const std::string bytes = head.bytes();
  std::string start(file_mark);
  append_unsigned(start, bytes.size(), 8, Endian::little);
  OutputFile file(path);
  file.write(start);
  file.write(bytes);
  for (std::size_t n = 0; n < blocks(); ++n) file.write(bytes_of(block(n)));
  file.commit();
}

Map Map::load(const std::string& path) {
  InputFile file(path);
  const std::string start = next_bytes(file, start_bytes);
  if (!start.starts_with(file_mark)) fail(path, ": not a map that neuma saved");
  return at_place(path, [&] {
    const std::uint64_t size = start.size() < start_bytes
                                   ? UINT64_MAX
                                   : read_unsigned(&start[file_mark.size()], 8, Endian::little);
    if (size > file.size() - start.size()) fail("the map is cut off");
    const auto head = nn::Safetensors::parse(next_bytes(file, size));
    if (head.metadata["version"].string() != file_version)
      fail("another release of neuma saved this map; make it again");
    head.check_seal();

    Map map;
    Collection& collection = map.collection_;
    const nn::Arrays& arrays = head.arrays;
    if (const std::string of(head.metadata["of"].string()); of != "table")
      collection.kind = of == "midi" ? Kind::midi : Kind::audio;
    collection.files = texts_in(arrays, "files", nn::any_length);
    const std::size_t pieces = collection.files.size();
    check_piece_count(pieces);
    collection.labels = texts_in(arrays, "labels", pieces);
    const auto ends = indices_in(arrays, "group_ends", nn::any_length, file.size());
    if (ends.empty() || ends[0] == 0 ||
        std::ranges::adjacent_find(ends, std::greater_equal()) != ends.end())
      fail("the groups of features are not in order");
    collection.layout.group_ends.assign(ends.begin(), ends.end());
    collection.scaler = {floats_in(arrays, "mean"), floats_in(arrays, "deviation")};
    collection.scaler.check(ends.back());

    map.places_ = arrays.floats("places", {pieces, 2});
    map.axis_titles_ = texts_in(arrays, "axes", 2);
    map.typical_ = indices_in(arrays, "typical", nn::any_length, pieces);
    map.cluster_of_ = indices_in(arrays, "clusters", pieces, map.typical_.size());
    map.traits_ = texts_in(arrays, "traits", map.typical_.size());
    map.saved_ = {path, start_bytes + size, arrays.integers("checksums", {map.blocks()})};
    if (file.size() - map.saved_.start < std::uint64_t{pieces} * ends.back() * sizeof(float))
      fail("the map is cut off");
    return map;
  });
}

void Map::read_block(std::size_t n, nn::Tensor& block) const {
  InputFile file(saved_.path);
  file.seek(saved_.start + std::uint64_t{n} * block_pieces * block.columns() * sizeof(float));
  file.read({reinterpret_cast<char*>(block.data()), bytes_of(block).size()});
  if (checksum_of(block) != saved_.checksums[n])
    fail(saved_.path, ": the file is damaged: its checksum does not match");
}

}  // namespace neuma::map
