#include <neuma/api/command.h>
#include <neuma/base/files.h>
#include <neuma/base/table.h>
#include <neuma/tasks/map/map.h>

#include <algorithm>
#include <optional>

namespace neuma::api {
namespace {

map::Kind kind_to_map(const Call& call, std::span<const train::LabelledFile> files) {
  const std::string kind = call.flags.text("kind");
  if (kind != "auto") return kind == "midi" ? map::Kind::midi : map::Kind::audio;
  return call.flags.is_given("like") ? map::kind_of(call.flags.text("like"))
                                     : map::commoner_kind(files);
}

nn::Tensor row_of(const std::string& file, map::Kind kind) {
  const std::vector<float> features = map::features_of(file, kind);
  if (features.empty()) fail(file, ": it is silent");
  return {{1, features.size()}, features};
}

/// The piece that --like names, or that is that file. Of a file that is not here, the last parts of
/// the name are enough.
std::optional<std::size_t> find_piece(const map::Collection& collection, const Call& call) {
  const std::string name = call.flags.text("like");
  const std::vector<std::string>& files = collection.files;
  const std::size_t named = std::ranges::find(files, name) - files.begin();
  if (named < files.size()) return named;
  const bool is_here = collection.kind && exists(name);
  const std::string ending = is_here ? std::string(file_name(name)) : '/' + name;
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!files[i].ends_with(ending) || (is_here && !same_file(files[i], name))) continue;
    if (found && !is_here) fail(name, ": this could be ", files[*found], " or ", files[i]);
    found = i;
  }
  if (!found && !collection.kind) fail(call.arguments[0], ": no row has the file \"", name, '"');
  return found;
}

/// Also gives the features of the file that --like names, so that a mistake in it costs no time.
map::Collection read_inputs(const Call& call, nn::Tensor& like_row) {
  const std::string like = call.flags.text("like");
  std::vector<std::string> paths = call.arguments;
  if (is_table_path(paths[0]) || file_ending(paths[0]) == ".npy") {
    if (paths.size() > 1) misuse("a table must be the only PATH");
    map::Collection table = map::read_sheet(paths[0], call.result);
    const std::vector<std::string> places = {"x", "y", "cluster"};
    if (like.empty()) return table;
    if (table.layout.names != places) {
      find_piece(table, call);
      return table;
    }
    // Distances in the plane would give other neighbours.
    constexpr std::string_view advice = "a map that is saved as NAME.map has the features too";
    if (!std::ranges::all_of(table.files, exists))
      fail(paths[0], ": this table has only places, and its files are not here; ", advice);
    call.result.note(cat(paths[0], " has only places, so its files are read again; ", advice));
    paths = std::move(table.files);
  }
  std::vector<train::LabelledFile> files = call.files(paths, map::endings());
  if (files.empty()) return {};
  const map::Kind kind = kind_to_map(call, files);
  if (!like.empty()) like_row = row_of(like, kind);
  return map::read_collection(std::move(files), kind, call.result);
}

/// None if no input could be read, of which the result has been told.
std::optional<map::Map> map_for(const Call& call, nn::Tensor& like_row) {
  for (const std::string& path : call.arguments) {
    if (!map::Map::is_saved_at(path) && (file_ending(path) != ".map" || is_folder(path))) continue;
    if (call.arguments.size() > 1) misuse("a saved map must be the only PATH");
    call.refuse({"method", "clusters", "neighbours", "kind", "seed"}, "cannot change a saved map");
    return map::Map::load(path);
  }
  map::Collection collection = read_inputs(call, like_row);
  if (collection.files.empty()) return {};
  const std::string method = call.flags.text("method");
  return map::Map(
      std::move(collection),
      {method == "umap"  ? map::Method::umap
       : method == "pca" ? map::Method::pca
                         : map::Method::som,
       call.flags.count("clusters"), call.flags.count("neighbours"), call.flags.count("seed")});
}

std::vector<nn::Neighbour> pieces_like(const Call& call, const map::Map& chart, nn::Tensor row) {
  const std::string like = call.flags.text("like");
  const std::size_t count = call.flags.count("nearest");
  const map::Collection& collection = chart.collection();
  const std::optional<std::size_t> own = find_piece(collection, call);
  if (!own && row.size() == 0) row = row_of(like, *collection.kind);
  std::vector<nn::Neighbour> alike =
      own ? chart.nearest(*own, count + 1) : chart.nearest(row, count + 1);
  std::erase_if(alike, [&](const nn::Neighbour& piece) {
    const std::string& file = collection.files[piece.index];
    // A map's paths may start from another folder than this one.
    const bool has_moved =
        !own && piece.distance == 0 && file_name(file) == file_name(like) && !exists(file);
    return piece.index == own || has_moved || file == like || same_file(file, like);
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
  const std::string output = call.output("output", {".map", ".tsv", ".csv"});
  const std::string report = call.report();
  nn::Tensor like_row;
  const std::optional<map::Map> found = map_for(call, like_row);
  if (!found) return;
  const map::Map& chart = *found;

  const bool like = !call.flags.text("like").empty();
  std::vector<nn::Neighbour> pieces;
  if (like) pieces = pieces_like(call, chart, std::move(like_row));
  if (!report.empty()) chart.page(file_name(call.flags.text("like")), pieces).save(report);
  for (std::uint32_t i = 0; !like && i < chart.places().rows(); ++i) pieces.push_back({i, 0});
  if (file_ending(output) == ".map") {
    chart.save(output);
  } else if (!output.empty()) {
    write_rows(TableWriter(output), chart, pieces, like);
  }

  if (call.result.as_json) return add_records(call.result, chart, pieces, like);
  if (!like && !(output.empty() && report.empty())) return call.result.add_text(chart.text());
  write_rows(TableWriter(call.result, '\t'), chart, pieces, like);
}

}  // namespace

Command map_command() {
  return {
      "map",
      "PATH...",
      "Lays out MIDI files, audio files or a table's rows in a plane, and finds clusters.",
      "map music --report map.html",
      {output_flag(
           "FILE",
           "save the map as .map, to give as the PATH later; or its places as .tsv or .csv"),
       Setting::text("report", "OUT.html", "write the map as a page"),
       Setting::choice("method", "umap|pca|som",
                       "the layout: by neighbours, principal components or a self-organising map"),
       Setting::count("clusters", 0, "how many; 0 gives up to 8, by the size of the collection", 0,
                      1000),
       Setting::text("like", "FILE", "list the pieces nearest to this one, which may be new"),
       Setting::count("nearest", 10, "how many pieces --like lists", 1, 10'000),
       Setting::count("neighbours", 15, "for UMAP: fewer show more detail, more show the whole", 2,
                      200),
       Setting::choice("kind", "auto|midi|audio", "which files to map, if there are both"),
       seed_setting("the same seed gives the same map")},
      run_map};
}

}  // namespace neuma::api
