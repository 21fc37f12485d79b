#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/midi/file.h>
#include <neuma/midi/fingerprint.h>
#include <neuma/tasks/file_table.h>
#include <neuma/tasks/melody/songs.h>
#include <neuma/tasks/melody/synthetic.h>
#include <neuma/tasks/piece_copies.h>

#include <algorithm>

namespace neuma::melody {
namespace {

/// The place of a part among `channels`, which are in order of track and address.
std::size_t place_of(const std::vector<Channel>& channels, int track, int address) {
  return std::partition_point(channels.begin(), channels.end(),
                              [&](const Channel& other) {
                                return std::pair(other.track, other.address()) <
                                       std::pair(track, address);
                              }) -
         channels.begin();
}

/// A version of the piece `whole`, in which any tracks past its own play the tune.
Song labelled(const midi::Score& version, std::size_t own_tracks, const std::vector<Channel>& parts,
              const Song& whole) {
  const Measures measures = measure(version, Scale::relative);
  Song song{.features = measures.features};
  for (const Channel& part : measures.channels) {
    const bool is_new = static_cast<std::size_t>(part.track) >= own_tracks;
    song.labels.push_back(is_new ? 1 : whole.labels[place_of(parts, part.track, part.address())]);
  }
  return song;
}

/// By `Version`.
std::vector<Song> versions_of(const midi::Score& score, const Measures& measures,
                              std::vector<int> labels, bool augment) {
  const Song whole{.features = measures.features, .labels = std::move(labels)};
  if (!augment) return {whole};
  Random random(hash(bytes_of(whole.features)));
  const double share = random.uniform();
  std::vector<bool> thinned, backing;
  for (const int is_melody : whole.labels) {
    const double draw = random.uniform();
    thinned.push_back(is_melody == 1 || draw < share * share);
    backing.push_back(is_melody == 0 && draw < share);
  }
  const auto place = [&](const midi::Note& note) {
    return place_of(measures.channels, note.track, note.address());
  };
  const auto in_tune = [&](const midi::Note& note) {
    return !note.is_drum() && whole.labels[place(note)] == 1;
  };
  const auto only = [&](const std::vector<bool>& kept) {
    midi::Score reduced = score;
    std::erase_if(reduced.notes, [&](auto& note) { return !note.is_drum() && !kept[place(note)]; });
    return reduced;
  };
  const auto song = [&](const midi::Score& version) {
    return labelled(version, score.tracks.size(), measures.channels, whole);
  };
  return {whole, song(only(thinned)), song(only(backing)),
          song(share_out(score, in_tune, random.bits()))};
}

bool has_any(std::string_view name, std::initializer_list<std::string_view> words) {
  for (const std::string_view word : words) {
    if (name.find(word) != std::string_view::npos) return true;
  }
  return false;
}

/// The channels, from 0, that a cell such as "4" or "3 4" gives from 1. "none" gives none.
std::vector<int> channels_in(const FileTable& table, std::size_t n) {
  std::string text = lower(table.value(n));
  if (text == "none") return {};
  // A spreadsheet may have turned a lone 4 into "4,0" or "4.00".
  const std::size_t mark = text.find_last_not_of('0');
  if (mark != std::string::npos && (text[mark] == '.' || text[mark] == ',')) text.resize(mark);
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == ',' || c == ';'; }, ' ');
  std::vector<int> channels;
  for (const std::string& word : split(trim(text), ' ')) {
    if (word.empty() && !channels.empty()) continue;
    const std::int64_t channel = parse_integer(word).value_or(0);
    if (channel < 1 || channel > midi::channel_count) {
      fail(table.place(n), ": expected channels from 1 to 16 or 'none', found '",
           printable(table.value(n)), "'");
    }
    channels.push_back(static_cast<int>(channel) - 1);
  }
  return channels;
}

std::vector<int> labels_by_channel(const std::vector<Channel>& parts,
                                   const std::vector<int>& channels) {
  if (parts.empty()) fail("it has no pitched notes");
  std::vector<int> labels;
  labels.reserve(parts.size());
  for (const Channel& part : parts) {
    labels.push_back(std::count(channels.begin(), channels.end(), part.channel) > 0 ? 1 : 0);
  }
  if (!channels.empty() && std::count(labels.begin(), labels.end(), 1) == 0) {
    fail("its melody is labelled as channel ", channels[0] + 1, ", which has no pitched notes");
  }
  return labels;
}

/// Empty if no name marks a melody.
std::vector<int> labels_by_name(const std::vector<Channel>& parts,
                                const std::vector<midi::Track>& tracks) {
  std::vector<int> parts_in(tracks.size()), labels;
  for (const Channel& part : parts) ++parts_in.at(part.track);
  // The name of a track with several channels marks none of them: it may be the song's title.
  for (const Channel& part : parts) {
    labels.push_back(parts_in[part.track] == 1 && names_melody(tracks[part.track].name) ? 1 : 0);
  }
  return std::count(labels.begin(), labels.end(), 1) > 0 ? labels : std::vector<int>();
}

train::Dataset empty_data(Method method, Scale scale) {
  train::Dataset data;
  data.labels = {"accompaniment", "melody"};
  data.columns = feature_names(scale);
  if (method == Method::lda) data.columns.resize(column::basic_count);
  data.shape = {data.columns.size()};
  return data;
}

void add_versions(train::Dataset& data, std::size_t source, const std::vector<Song>& versions) {
  for (std::size_t version = 0; version < versions.size(); ++version) {
    const Song& song = versions[version];
    for (std::size_t i = 0; i < song.labels.size(); ++i) {
      const std::span<const float> row = song.features.row(i).first(data.columns.size());
      data.samples.push_back({.x = data.keep({row.begin(), row.end()}),
                              .label = song.labels[i],
                              .source = source,
                              .start = static_cast<double>(version),
                              .augmented = version > 0});
    }
  }
}

/// The files to read and, if a table labels them, the melody channels of each.
struct Listing {
  std::vector<train::LabelledFile> files;
  std::vector<std::vector<int>> channels;
};

Listing list_songs(const DataRequest& request, const Run& run) {
  if (!is_folder(request.path)) fail(request.path, ": not a folder");
  if (!request.classes.empty()) fail("`classes` does not apply to melodies");
  Listing listing;
  if (!run.settings.is_given("labels")) {
    listing.files = train::list_data(request.path, midi::file_endings, *run.monitor);
    std::erase_if(listing.files, [&](const auto& file) { return !request.wants(file.name); });
    return listing;
  }
  const FileTable table(run.settings.text("labels"), "channels");
  for (std::size_t n = 0; n < table.names().size(); ++n) {
    const std::string& name = table.names()[n];
    if (!request.wants(name)) continue;
    listing.files.push_back({table.path(n, request.path), name});
    listing.channels.push_back(channels_in(table, n));
  }
  return listing;
}

}  // namespace

bool names_melody(std::string_view track_name) {
  const std::string name = lower(trim(track_name));
  const bool tune =
      has_any(name, {"melod", "mélod", "m\xE9lod", "lead voc", "lead vox", "lead voice"}) ||
      name == "vocal" || name == "vocals" || name == "canto" || name == "gesang";
  return tune && !has_any(name, {"counter", "contr", "back", "harmony", "echo", "melodic", "bass"});
}

midi::Score share_out(midi::Score score, FunctionRef<bool(const midi::Note&)> in_tune,
                      std::uint64_t seed) {
  constexpr std::uint8_t programs[] = {0, 11, 22, 24, 26, 40, 42, 53, 56, 60, 65, 68, 71, 73, 80};
  Random random(seed);
  const std::size_t players = std::max<std::size_t>(2, 1 + random.below(4));
  const std::size_t first_track = score.tracks.size(), first_program = random.below(100);
  if (first_track + players > UINT16_MAX) return score;
  const bool same_program = random.below(3) == 0;
  std::int64_t turn = 8 * std::int64_t{score.ppq} << random.below(5);
  const std::int64_t end = score.notes_end().count;
  while (turn > 8 * std::int64_t{score.ppq} && turn * static_cast<int>(players) > end) turn /= 2;
  score.tracks.resize(first_track + players - 1);
  for (midi::Note& note : score.notes) {
    const std::size_t player = static_cast<std::size_t>(note.start.count / turn) % players;
    if (player == 0 || !in_tune(note)) continue;
    note.track = static_cast<std::uint16_t>(first_track + player - 1);
    if (!same_program) note.program = programs[(first_program + 4 * player) % std::size(programs)];
  }
  return score;
}

train::Dataset load_songs(const DataRequest& request, const Run& run, Method method) {
  const bool trained = request.model != nullptr && !request.model->parts().empty();
  const Scale scale = trained ? Finder(*request.model).scale() : scale_for(method);
  const Listing listing = list_songs(request, run);
  const bool by_name = listing.channels.empty();
  std::vector<std::vector<Song>> versions(listing.files.size());
  std::vector<midi::Fingerprint> fingerprints(listing.files.size());
  const auto read = [&](std::size_t i) {
    const midi::Score score = midi::read(listing.files[i].path);
    const auto is_named = [](const midi::Track& track) { return names_melody(track.name); };
    if (by_name && std::none_of(score.tracks.begin(), score.tracks.end(), is_named)) return;
    const Measures measures = measure(score, scale);
    const std::vector<int> labels = by_name
                                        ? labels_by_name(measures.channels, score.tracks)
                                        : labels_by_channel(measures.channels, listing.channels[i]);
    if (labels.empty()) return;
    versions[i] =
        versions_of(score, measures, labels, method == Method::trees && request.model == nullptr);
    fingerprints[i] = midi::fingerprint_of(score);
  };

  train::Dataset data = empty_data(method, scale);
  std::vector<const midi::Fingerprint*> pieces;
  std::size_t unnamed = 0;
  train::for_each_file(listing.files, *run.monitor, read, [&](std::size_t i) {
    if (versions[i].empty()) return void(++unnamed);
    const train::LabelledFile& file = listing.files[i];
    add_versions(data, data.add_source(file.path, file.name), std::vector(std::move(versions[i])));
    pieces.push_back(&fingerprints[i]);
  });
  if (data.samples.empty()) {
    fail(request.path, by_name ? ": no file has a track named like \"melody\"; give `labels`"
                               : ": none of the labelled files could be used");
  }
  if (unnamed > 0)
    run.monitor->note(
        cat("left out ", counted(unnamed, "file"), " with no track named like \"melody\""));

  group_piece_copies(data, pieces);
  if (run.settings.text("group") == "folder") train::group_by_folder(data);
  return data;
}

train::Dataset synthetic_songs(std::size_t count, Method method) {
  train::Dataset data = empty_data(method, scale_for(method));
  for (std::size_t seed = 0; seed < count; ++seed) {
    const SyntheticSong song = synthetic_song(seed);
    const Measures measures = measure(song.score, scale_for(method));
    const std::vector<int> labels = labels_by_channel(measures.channels, {song.melody_channel});
    const std::string name = cat("synthetic song ", seed);
    add_versions(data, data.add_source(name, name),
                 versions_of(song.score, measures, labels, method == Method::trees));
  }
  return data;
}

std::vector<Song> songs_in(const train::Dataset& data) {
  std::vector<Song> songs;
  for (std::size_t next = 0; next < data.size();) {
    const train::Sample& first = data.samples[next];
    Song song{.version = static_cast<Version>(static_cast<int>(first.start)),
              .source = first.source};
    std::vector<float> values;
    for (; next < data.size(); ++next) {
      const train::Sample& part = data.samples[next];
      if (part.source != first.source || part.start != first.start) break;
      values.insert(values.end(), part.x.begin(), part.x.end());
      song.labels.push_back(part.label);
    }
    song.features = nn::Tensor({song.labels.size(), data.shape.back()}, values);
    songs.push_back(std::move(song));
  }
  return songs;
}

}  // namespace neuma::melody
