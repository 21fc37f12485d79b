#include <neuma/base/error.h>
#include <neuma/base/random.h>
#include <neuma/tasks/melody/songs.h>

#include <algorithm>

namespace neuma::melody {
namespace {

/// The place of a part among `channels`, which are in order of track and channel.
std::size_t place_of(const std::vector<Channel>& channels, int track, int channel) {
  return std::partition_point(channels.begin(), channels.end(),
                              [&](const Channel& other) {
                                return std::pair(other.track, other.channel) <
                                       std::pair(track, channel);
                              }) -
         channels.begin();
}

/// The song with only the parts for which `kept` is true, and its drums.
Song reduced(midi::Score score, const Song& whole, const std::vector<bool>& kept) {
  std::erase_if(score.notes, [&](const midi::Note& note) {
    return !note.is_drum() && !kept[place_of(whole.measures.channels, note.track, note.channel)];
  });
  Song song{.measures = measure(score)};
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (kept[i]) song.is_melody.push_back(whole.is_melody[i]);
  }
  return song;
}

Example example_of(const midi::Score& score, Song whole, std::uint64_t seed) {
  Random random(seed);
  const double share = random.uniform();
  std::vector<bool> thinned, backing;
  for (const int is_melody : whole.is_melody) {
    const double draw = random.uniform();
    thinned.push_back(is_melody == 1 || draw < share * share);
    backing.push_back(is_melody == 0 && draw < share);
  }
  Example example{.thinned = reduced(score, whole, thinned),
                  .backing = reduced(score, whole, backing)};
  example.whole = std::move(whole);
  return example;
}

bool has_any(std::string_view name, std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words) {
    if (name.find(word) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace

bool Song::has_melody() const { return std::count(is_melody.begin(), is_melody.end(), 1) > 0; }

bool Song::has_melody_in(const Channel& part) const {
  return is_melody[place_of(measures.channels, part.track, part.channel)] == 1;
}

bool names_melody(std::string_view track_name) {
  const std::string name = lower(trim(track_name));
  const bool tune =
      has_any(name, {"melod", "mélod", "m\xE9lod", "lead voc", "lead vox", "lead voice"}) ||
      name == "vocal" || name == "vocals" || name == "canto" || name == "gesang";
  return tune && !has_any(name, {"counter", "contr", "back", "harmony", "echo", "melodic", "bass"});
}

std::vector<int> channels_in(const Table& table, std::size_t row, std::size_t column) {
  std::string text = lower(table.text(row, column));
  if (text == "none") return {};
  // A spreadsheet may have turned a lone 4 into "4,0".
  const std::optional<double> alone = table.try_number(row, column);
  if (alone && *alone >= 1 && *alone <= midi::channel_count && *alone == static_cast<int>(*alone)) {
    return {static_cast<int>(*alone) - 1};
  }
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == ',' || c == ';'; }, ' ');
  std::vector<int> channels;
  for (const std::string& word : split(text, ' ')) {
    if (word.empty()) continue;
    const std::int64_t channel = parse_integer(word).value_or(0);
    if (channel < 1 || channel > midi::channel_count) {
      fail(table.place(row, column), ": expected channels from 1 to 16 or 'none', found '",
           printable(table.text(row, column)), "'");
    }
    channels.push_back(static_cast<int>(channel) - 1);
  }
  return channels;
}

Example label_by_channels(const midi::Score& score, std::span<const int> channels,
                          std::uint64_t seed) {
  Song song{.measures = measure(score)};
  for (const Channel& part : song.measures.channels) {
    song.is_melody.push_back(std::count(channels.begin(), channels.end(), part.channel) > 0);
  }
  if (!channels.empty() && !song.has_melody()) {
    fail("its melody is labelled as channel ", channels[0] + 1, ", which has no pitched notes");
  }
  return example_of(score, std::move(song), seed);
}

std::optional<Example> label_by_names(const midi::Score& score, std::uint64_t seed) {
  const auto is_named = [](const midi::Track& track) { return names_melody(track.name); };
  if (std::none_of(score.tracks.begin(), score.tracks.end(), is_named)) return std::nullopt;
  Song song{.measures = measure(score)};
  std::vector<int> parts_in(score.tracks.size());
  for (const Channel& part : song.measures.channels) ++parts_in.at(part.track);
  // The name of a track with several channels marks none of them: it may be the song's title.
  for (const Channel& part : song.measures.channels) {
    song.is_melody.push_back(parts_in[part.track] == 1 && is_named(score.tracks[part.track]));
  }
  if (!song.has_melody()) return std::nullopt;
  return example_of(score, std::move(song), seed);
}

}  // namespace neuma::melody
