#include <neuma/audio/reader.h>
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/content.h>
#include <neuma/tasks/map/collection.h>
#include <neuma/tasks/table/data.h>
#include <neuma/train/prepare.h>

#include <algorithm>
#include <cmath>

namespace neuma::map {
namespace {

/// The first folder of `name` or, if it has none, the last of `path`.
std::string label_of(std::string_view path, std::string_view name) {
  if (name.find('/') != std::string_view::npos && name != path)
    return std::string(name.substr(0, name.find('/')));
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : std::string(file_name(path.substr(0, slash)));
}

}  // namespace

std::span<const std::string_view> endings() { return music_endings(); }

Kind kind_of(std::string_view path) {
  return has_ending(path, audio::endings) ? Kind::audio : Kind::midi;
}

Kind commoner_kind(std::span<const train::LabelledFile> files) {
  std::size_t audio_files = 0;
  for (const train::LabelledFile& file : files)
    audio_files += kind_of(file.path) == Kind::audio ? 1 : 0;
  return 2 * audio_files > files.size() ? Kind::audio : Kind::midi;
}

nn::Tensor Collection::weigh(nn::Tensor some_rows) const {
  scaler.apply(some_rows, some_rows.data());
  std::vector<float> weights;
  for (const std::size_t end : layout.group_ends) {
    weights.resize(
        end, 1 / std::sqrt(static_cast<float>((end - weights.size()) * layout.group_ends.size())));
  }
  for (std::size_t i = 0; i < some_rows.rows(); ++i) {
    for (std::size_t d = 0; d < weights.size(); ++d)
      some_rows(i, d) = weights[d] * std::clamp(some_rows(i, d), -4.0F, 4.0F);
  }
  return some_rows;
}

void check_piece_count(std::size_t pieces) {
  constexpr std::size_t most = 500'000;
  if (pieces == 0 || pieces > most)
    fail("expected from 1 to ", most, " pieces to map, found ", pieces);
}

Collection read_collection(std::vector<train::LabelledFile> files, Kind kind,
                           train::Monitor& monitor) {
  const std::size_t others = std::erase_if(
      files, [&](const train::LabelledFile& file) { return kind_of(file.path) != kind; });
  const std::string left_out = counted(others, kind == Kind::midi ? "audio file" : "MIDI file");
  if (files.empty())
    fail("expected ", kind == Kind::midi ? "MIDI" : "audio", " to map, found ", left_out);
  check_piece_count(files.size());
  if (others > 0) monitor.note(cat("left out ", left_out, ": a map is of one kind of file"));

  const auto read = [&](const std::string& path) {
    std::vector<float> row = features_of(path, kind);
    return row.empty() ? std::vector<train::Clip>() : std::vector<train::Clip>{{std::move(row)}};
  };
  train::Dataset data = train::read_files({{}, std::move(files)}, read, monitor);
  Collection collection{.layout = layout_of(kind), .kind = kind};
  if (data.size() == 0) return collection;
  for (const train::Source& source : data.sources) {
    collection.files.push_back(source.path);
    collection.labels.push_back(label_of(source.path, source.name));
  }
  data.shape = {collection.layout.group_ends.back()};
  collection.rows = data.inputs();
  collection.scaler = train::fit_scaler(data);
  return collection;
}

Collection read_sheet(const std::string& path, train::Monitor& monitor) {
  const table::Sheet sheet(path);
  check_piece_count(sheet.rows());
  const auto label = sheet.find("label");
  const auto [data, scaler] =
      table::encode_all(sheet, label ? table::Rows{*label} : table::Rows(), monitor);
  Collection collection{.rows = data.inputs(), .scaler = scaler};
  for (std::size_t row = 0; row < sheet.rows(); ++row) {
    collection.files.push_back(sheet.name(row));
    collection.labels.push_back(label ? sheet.text(row, *label)
                                      : label_of(sheet.name(row), sheet.name(row)));
  }
  collection.layout.names = data.columns;
  collection.layout.group_ends = {data.shape.back()};
  return collection;
}

}  // namespace neuma::map
