#include <neuma/api/command.h>
#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/tasks/map/map.h>

#include <algorithm>

namespace neuma::api {
namespace {

map::Kind kind_to_map(const Call& call, std::span<const train::LabelledFile> files) {
  const std::string kind = call.flags.text("kind");
  if (kind != "auto") return kind == "midi" ? map::Kind::midi : map::Kind::audio;
  return call.flags.is_given("like") ? map::kind_of(call.flags.text("like"))
                                     : map::commoner_kind(files);
}

/// Also gives the features of the piece that --like names.
map::Collection read_inputs(const Call& call, nn::Tensor& like_row) {
  const std::string like = call.flags.text("like");
  if (is_table_path(call.arguments[0]) || file_ending(call.arguments[0]) == ".npy") {
    if (call.arguments.size() > 1) misuse("a table must be the only PATH");
    map::Collection table = map::read_sheet(call.arguments[0], call.result);
    const std::size_t row =
        std::find(table.files.begin(), table.files.end(), like) - table.files.begin();
    if (!like.empty() && row == table.files.size())
      fail(call.arguments[0], ": no row has the file \"", like, '"');
    if (!like.empty()) like_row = table.rows.select({&row, 1});
    return table;
  }
  std::vector<train::LabelledFile> files = call.files(call.arguments, map::endings());
  if (files.empty()) return {};
  const map::Kind kind = kind_to_map(call, files);
  if (!like.empty()) {
    const std::vector<float> features = map::features_of(like, kind);
    if (features.empty()) fail(like, ": it is silent");
    like_row = nn::Tensor({1, features.size()}, features);
  }
  return map::read_collection(std::move(files), kind, call.result);
}

std::vector<nn::Neighbour> pieces_like(const Call& call, const map::Map& chart,
                                       const nn::Tensor& row) {
  const std::string like = call.flags.text("like");
  const std::size_t count = call.flags.count("nearest");
  std::vector<nn::Neighbour> alike = chart.nearest(row, count + 1);
  std::erase_if(alike, [&](const nn::Neighbour& piece) {
    const std::string& file = chart.collection().files[piece.index];
    return file == like || same_file(file, like);
  });
  alike.resize(std::min(alike.size(), count));
  return alike;
}

void write_rows(TableWriter table, const map::Map& chart, std::span<const nn::Neighbour> pieces,
                bool distances) {
  table.add("file").add("x").add("y").add("cluster");
  (distances ? table.add("distance") : table).end_row();
  for (const auto [i, distance] : pieces) {
    table.add(chart.collection().files[i]).add(chart.places().row(i)).add(chart.cluster_of(i));
    (distances ? table.add(distance) : table).end_row();
  }
  table.finish();
}

void add_records(Result& result, const map::Map& chart, std::span<const nn::Neighbour> pieces,
                 bool distances) {
  for (const auto [i, distance] : pieces) {
    Json line = Json::object({{"file", chart.collection().files[i]},
                              {"x", chart.places()(i, 0)},
                              {"y", chart.places()(i, 1)},
                              {"cluster", chart.cluster_of(i)}});
    if (distances) line.set("distance", distance);
    result.add(line);
  }
}

void run_map(const Call& call) {
  const std::string table = call.output("output", {".tsv", ".csv"});
  const std::string report = call.report();
  nn::Tensor like_row;
  map::Collection collection = read_inputs(call, like_row);
  if (collection.files.empty()) return;  // Each failure has been reported.
  const std::string method = call.flags.text("method");
  const map::Map chart(
      std::move(collection),
      {method == "umap"  ? map::Method::umap
       : method == "pca" ? map::Method::pca
                         : map::Method::som,
       call.flags.count("clusters"), call.flags.count("neighbours"), call.flags.count("seed")});

  const bool like = like_row.size() > 0;
  std::vector<nn::Neighbour> pieces;
  if (like) pieces = pieces_like(call, chart, like_row);
  if (!report.empty()) chart.page(file_name(call.flags.text("like")), pieces).save(report);
  for (std::uint32_t i = 0; !like && i < chart.places().rows(); ++i) pieces.push_back({i, 0});
  if (!table.empty()) write_rows(TableWriter(table), chart, pieces, like);

  if (call.result.as_json) return add_records(call.result, chart, pieces, like);
  if (!like && !(table.empty() && report.empty())) return call.result.add_text(chart.text());
  write_rows(TableWriter(call.result, '\t'), chart, pieces, like);
}

}  // namespace

Command map_command() {
  return {
      "map",
      "PATH...",
      "Lays out MIDI files, audio files or a table's rows in a plane, and finds clusters.",
      "map music --report map.html",
      {output_flag("TABLE", "write the places and clusters to a .tsv or .csv file"),
       Setting::text("report", "OUT.html", "write the map as a page"),
       Setting::choice("method", "umap|pca|som",
                       "the layout: by neighbours, principal components or a self-organising map"),
       Setting::count("clusters", 0, "how many; 0 gives up to 8, by the size of the collection", 0,
                      1000),
       Setting::text("like", "FILE", "list the pieces nearest to this one"),
       Setting::count("nearest", 10, "how many pieces --like lists", 1, 10'000),
       Setting::count("neighbours", 15, "for UMAP: fewer show more detail, more show the whole", 2,
                      200),
       Setting::choice("kind", "auto|midi|audio", "which files to map, if there are both"),
       seed_setting("the same seed gives the same map")},
      run_map};
}

}  // namespace neuma::api
