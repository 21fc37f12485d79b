// A map for people: as text, and as a page.
#include <neuma/base/files.h>
#include <neuma/base/ranking.h>
#include <neuma/base/text.h>
#include <neuma/nn/classic/training_data.h>
#include <neuma/tasks/map/map.h>
#include <neuma/train/report/charts.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace neuma::map {
namespace {

/// The labels, the commonest first, and each piece's place among them. Beyond `most` labels, the
/// last is "others".
struct Labels {
  Labels(const std::vector<std::string>& labels, std::size_t most) {
    std::map<std::string_view, float> counts;
    for (const std::string& label : labels) ++counts[label];
    const auto rarer = [](const auto& a, const auto& b) { return a.second < b.second; };
    const std::size_t named = counts.size() > most ? most - 1 : counts.size();
    while (names.size() < named) {
      const auto top = std::max_element(counts.begin(), counts.end(), rarer);
      names.emplace_back(top->first);
      counts.erase(top);
    }
    for (const std::string& label : labels)
      of_piece.push_back(std::find(names.begin(), names.end(), label) - names.begin());
    if (!counts.empty()) names.push_back(counted(counts.size(), "other"));
  }

  std::vector<std::string> names;
  std::vector<std::size_t> of_piece;
};

/// "Bach 71%, Mozart 20%"
std::string commonest(const std::vector<std::string>& labels) {
  const Labels ranked(labels, 4);
  std::vector<std::string> words;
  for (std::size_t k = 0; k < std::min<std::size_t>(ranked.names.size(), 3); ++k) {
    const double percent =
        100.0 * std::count(ranked.of_piece.begin(), ranked.of_piece.end(), k) / labels.size();
    if (k == 0 || percent >= 5) words.push_back(cat(ranked.names[k], ' ', fixed(percent, 0), '%'));
  }
  return join(words, ", ");
}

/// The file's name and that of its folder: enough to know it by, and short enough for thousands.
std::string short_name(const std::string& path) {
  const std::size_t last = path.rfind('/');
  return last == std::string::npos || last == 0 ? path : path.substr(path.rfind('/', last - 1) + 1);
}

}  // namespace

/// "high polyphony, low tempo": where the members' mean lies over half a deviation from everyone's.
void Map::find_traits() {
  const std::vector<std::string>& names = collection_.layout.names;
  const nn::Tensor& x = collection_.rows;
  std::vector<double> sums(typical_.size() * names.size()), members(typical_.size());
  for (std::size_t i = 0; i < x.rows(); ++i) {
    ++members[cluster_of_[i]];
    for (std::size_t d = 0; d < names.size(); ++d)
      sums[cluster_of_[i] * names.size() + d] += x(i, d);
  }
  std::vector<nn::Spread> all(names.size());
  for (std::size_t d = 0; d < names.size(); ++d)
    all[d] = nn::spread_of(std::span<const float>(x).subspan(d), x.columns());
  for (std::size_t c = 0; c < members.size(); ++c) {
    std::vector<float> offsets(names.size()), sizes(names.size());
    for (std::size_t d = 0; d < names.size(); ++d) {
      if (all[d].variance == 0 || members[c] == 0) continue;
      offsets[d] =
          (sums[c * names.size() + d] / members[c] - all[d].mean) / std::sqrt(all[d].variance);
      sizes[d] = std::abs(offsets[d]);
    }
    std::vector<std::string> words;
    for (const std::size_t d : largest_first(sizes, 3)) {
      if (sizes[d] > 0.5F) words.push_back(cat(offsets[d] > 0 ? "high " : "low ", names[d]));
    }
    traits_.push_back(join(words, ", "));
  }
}

train::TextRows Map::describe_clusters() const {
  const bool has_traits = !join(traits_, "").empty();
  const bool labelled = Labels(collection_.labels, 2).names.size() > 1;
  std::vector<std::vector<std::size_t>> members(typical_.size());
  for (std::size_t i = 0; i < cluster_of_.size(); ++i) members[cluster_of_[i]].push_back(i);
  train::TextRows rows = {{"cluster", "pieces", "most typical"}};
  if (labelled) rows[0].emplace_back("labels");
  if (has_traits) rows[0].emplace_back("traits");
  for (std::size_t c = 0; c < members.size(); ++c) {
    rows.push_back(
        {cat(c + 1), cat(members[c].size()), short_name(collection_.files[typical_[c]])});
    std::vector<std::string> labels;
    for (const std::size_t i : members[c]) labels.push_back(collection_.labels[i]);
    if (labelled) rows.back().push_back(commonest(labels));
    if (has_traits) rows.back().push_back(traits_[c]);
  }
  return rows;
}

std::string Map::text() const {
  const train::TextRows rows = describe_clusters();
  std::string text =
      cat(counted(cluster_of_.size(), "piece"), " in ", counted(typical_.size(), "cluster"), '\n');
  for (std::size_t c = 1; c < rows.size(); ++c) {
    text += cat("cluster ", c, '\n');
    for (std::size_t k = 1; k < rows[c].size(); ++k) {
      if (!rows[c][k].empty())
        text += cat("  ", pad_right(rows[0][k], 14), printable(rows[c][k]), '\n');
    }
  }
  return text;
}

train::Page Map::page(std::string_view like, std::span<const nn::Neighbour> alike) const {
  const auto chart = [&](std::string title, const std::vector<std::string>& names,
                         FunctionRef<std::size_t(std::size_t)> series_of) {
    std::vector<train::Series> series(names.size());
    for (std::size_t k = 0; k < names.size(); ++k) series[k].name = names[k];
    for (std::size_t i = 0; i < places_.rows(); ++i) {
      train::Series& own = series[series_of(i)];
      own.x.push_back(places_(i, 0));
      own.y.push_back(places_(i, 1));
      own.hover.push_back(short_name(collection_.files[i]));
    }
    return train::scatter_chart({std::move(title), {axis_titles_[0]}, {axis_titles_[1]}, true, 560},
                                std::move(series));
  };
  train::Page page("Map of the collection");
  page.paragraph(cat(counted(places_.rows(), "piece"),
                     ". Pieces that lie together are alike; long distances say little. Rest the "
                     "pointer on a piece to see its name."));

  if (!alike.empty()) {
    page.heading(cat("Like ", like));
    std::vector<std::size_t> marked(places_.rows());
    train::TextRows rows;
    for (const auto [index, distance] : alike) {
      marked[index] = 1;
      rows.push_back(
          {collection_.files[index], train::short_number(distance), cat(cluster_of(index))});
    }
    page.add(
        train::table_figure("The nearest pieces", {"file", "distance", "cluster"}, rows, true));
    page.add(chart("Where they lie", {"other pieces", "the nearest"},
                   [&](std::size_t i) { return marked[i]; }));
  }

  page.heading("Clusters");
  std::vector<std::string> clusters(typical_.size());
  for (std::size_t c = 0; c < clusters.size(); ++c) clusters[c] = cat("cluster ", c + 1);
  page.add(chart("By cluster", clusters, [&](std::size_t i) { return cluster_of_[i]; }));
  const train::TextRows rows = describe_clusters();
  page.add(train::table_figure("What is in each", rows[0], {rows.begin() + 1, rows.end()}, true));

  const Labels labels(collection_.labels, train::distinct_colors);
  if (labels.names.size() < 2) return page;
  page.heading("Labels");
  page.add(chart("By label", labels.names, [&](std::size_t i) { return labels.of_piece[i]; }),
           "The labels played no part in the layout or the clusters.");
  return page;
}

}  // namespace neuma::map
