#include <neuma/base/bytes.h>
#include <neuma/base/table.h>
#include <neuma/base/text.h>
#include <neuma/tasks/source_column.h>

#include <algorithm>
#include <map>
#include <set>

namespace neuma {
namespace {

using Keys = std::vector<std::uint64_t>;

/// "artist" for Artist, artist_id or "Artist name". Empty for a column of anything else.
std::string source_word(std::string_view column) {
  std::string name = lower(column);
  std::erase_if(name, [](char c) { return c < 'a' || c > 'z'; });
  for (const std::string& word : split(cat(source_words, " group"), ' ')) {
    if (name == word || name == word + 's' || name == word + "id" || name == word + "name")
      return word;
  }
  return "";
}

/// The number of groups, or 0 if holding them out would hold out most labels, as when the column
/// is what is predicted. A source without a key is a group of its own.
std::size_t count_usable_groups(const train::Dataset& data, const Keys& keys) {
  std::set<std::uint64_t> all;
  std::map<int, std::set<std::uint64_t>> by_label;
  for (const train::Sample& sample : data.samples) {
    const std::uint64_t key = keys[sample.source] != 0 ? keys[sample.source] : sample.source;
    all.insert(key);
    by_label[sample.label].insert(key);
  }
  const std::size_t alone =
      std::ranges::count_if(by_label, [](const auto& label) { return label.second.size() == 1; });

  return 4 * alone > 3 * by_label.size() ? 0 : all.size();
}

}  // namespace

void group_by_source_column(train::Dataset& data, std::span<const std::string> columns, CellOf cell,
                            bool to_split, train::Monitor& monitor) {
  Keys best;
  std::string best_word;
  std::size_t fewest = data.sources.size();
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const std::string word = source_word(columns[column]);
    if (word.empty()) continue;
    Keys keys(data.sources.size());
    for (std::size_t source = 0; source < keys.size(); ++source) {
      const std::string text = lower(trim(cell(source, column)));
      if (!is_missing(text)) keys[source] = hash(text, hash(word));
    }
    if (!to_split) {
      data.group_by(std::move(keys));
    } else if (const std::size_t count = count_usable_groups(data, keys);
               count > 0 && (best.empty() || count < fewest)) {
      // One column only: a title such as "Intro" could chain all artists together.
      best = std::move(keys);
      best_word = word;
      fewest = count;
    }
  }
  if (best.empty()) return;
  data.group_by(std::move(best));
  if (fewest < data.sources.size())
    monitor.note(cat("the table of labels names ", counted(fewest, best_word), ", each a group"));
}

}  // namespace neuma
