#include <neuma/base/bytes.h>
#include <neuma/base/random.h>
#include <neuma/base/text.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/exclusives.h>
#include <neuma/midi/file.h>
#include <neuma/midi/status.h>
#include <neuma/tests/support/midi_transformations.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace neuma::test {
namespace {

using namespace std::string_literals;
using midi::Control;
using midi::Note;
using midi::Score;
using midi::Ticks;
using Kind = MidiTransformation::Kind;

template <class Change>
void for_each_on_a_channel(Score& score, const Change& change) {
  for (Note& note : score.notes) change(note);
  for (Control& control : score.controls) change(control);
}

template <class Change>
void for_each_in_a_track(Score& score, const Change& change) {
  for_each_on_a_channel(score, change);
  for (midi::Text& text : score.texts) change(text);
  for (midi::Exclusive& message : score.exclusives) change(message);
}

/// What sets the piece up at tick 0 stays there.
void move_times(Score& score, const std::function<Ticks(Ticks)>& moved) {
  const auto move = [&](auto& events) {
    for (auto& event : events) event.time = event.time == Ticks(0) ? event.time : moved(event.time);
  };
  move(score.controls);
  move(score.exclusives);
  move(score.tempos);
  move(score.time_signatures);
  move(score.key_signatures);
  for (midi::Text& text : score.texts) text.time = moved(text.time);
  for (midi::Track& track : score.tracks) track.end = moved(track.end);
  for (Note& note : score.notes) {
    note.start = moved(note.start);
    note.end = moved(note.end);
  }
}

std::vector<int> shuffled(std::size_t count, std::uint64_t seed) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  Random random(seed);
  // Sattolo's algorithm, which leaves nothing in its place.
  for (std::size_t i = count; i > 1; --i) std::swap(order[i - 1], order[random.below(i - 1)]);
  return order;
}

/// The drums change places with the first pitched part.
int swap_drums(Score& score) {
  const std::vector<Note> pitched = midi::pitched_notes(score);
  const int other = pitched.empty() ? 0 : pitched[0].channel;
  for (Note& note : score.notes)
    note.kind = note.is_drum() ? Note::Kind::drum : Note::Kind::pitched;
  for_each_on_a_channel(score, [&](auto& event) {
    if (event.channel == other || event.channel == midi::drum_channel)
      event.channel = other + midi::drum_channel - event.channel;
  });
  score.exclusives.clear();
  std::erase_if(score.controls, [](const Control& control) { return control.is(Control::bank); });
  return other;
}

void select_bank(Score& score, int channel, std::int16_t bank) {
  score.controls.insert(
      score.controls.begin(),
      {.number = Control::bank, .value = bank, .channel = static_cast<std::uint8_t>(channel)});
}

/// Spells out each message of a file that we wrote, with its status, and lets `change` rewrite it.
std::string rewrite(std::string_view file, const std::function<void(std::string&)>& change) {
  constexpr std::size_t header = 14;
  std::string result(file.substr(0, header));
  for (std::size_t at = header; at < file.size();) {
    const std::size_t end = at + 8 + read_unsigned(&file[at + 4], 4, Endian::big);
    const auto number = [&] {
      std::size_t value = 0;
      do value = value << 7 | (file[at] & 0x7F);
      while (file[at++] & 0x80);
      return value;
    };
    std::string track;
    std::uint8_t status = 0;
    for (at += 8; at < end;) {
      const std::size_t delta = at;
      number();
      track += file.substr(delta, at - delta);
      if (file[at] & 0x80) status = file[at++];
      const std::size_t data = at;
      at += status == midi::status::meta ? 1 : 0;
      const std::size_t size =
          status >= midi::status::exclusive ? number() : midi::data_bytes_of(status);
      at += size;
      std::string message = static_cast<char>(status) + std::string(file.substr(data, at - data));
      change(message);
      track += message;
    }
    result += "MTrk";
    append_unsigned(result, track.size(), 4, Endian::big);
    result += track;
  }
  return result;
}

/// Each pitched channel becomes the first of a port of its own.
void spread_over_ports(Score& score) {
  for_each_on_a_channel(score, [](auto& event) {
    event.port = event.channel;
    if (event.channel != midi::drum_channel) event.channel = 0;
  });
}

class List {
 public:
  MidiTransformation& add(Kind kind, std::string name, const std::function<void(Score&)>& change,
                          const std::function<void(std::string&)>& respell = {}) {
    const auto encode = [=](Score score) {
      for_each_in_a_track(score, [&](const auto& event) {
        score.tracks.resize(std::max<std::size_t>(score.tracks.size(), event.track + 1));
      });
      change(score);
      return respell ? rewrite(midi::encode(score), respell) : midi::encode(score);
    };
    return all.emplace_back(MidiTransformation{kind, std::move(name), encode});
  }

  std::vector<MidiTransformation> all;
};

void add_pitch_and_time(List& list, Random& random) {
  for (const int sign : {-1, 1}) {
    const int semitones = sign * static_cast<int>(1 + random.below(6));
    list.add(Kind::transposition, cat("transposed by ", semitones),
             [=](Score& score) { score = midi::transpose(score, semitones); })
        .semitones = semitones;

    const double slower = std::pow(random.uniform(1.2, 2), sign);
    list.add(Kind::tempo, cat(fixed(slower, 2), " times as slow"),
             [=](Score& score) {
               if (score.tempos.empty() || score.tempos[0].time > Ticks(0))
                 score.tempos.insert(score.tempos.begin(), midi::Tempo{});
               for (midi::Tempo& tempo : score.tempos)
                 tempo.microseconds =
                     static_cast<std::int32_t>(std::lround(tempo.microseconds * slower));
             })
        .slower = slower;
  }
  const int finer = static_cast<int>(2 + random.below(7));
  list.add(Kind::ppq, cat(finer, " times the ticks"), [=](Score& score) {
    score.ppq *= finer;
    move_times(score, [&](Ticks time) { return Ticks(time.count * finer); });
  });
  const int beats = static_cast<int>(12 * (1 + random.below(4)));
  list.add(Kind::leading_silence, cat("after ", beats, " silent beats"),
           [=](Score& score) {
             move_times(score,
                        [&](Ticks time) { return time + Ticks(std::int64_t{beats} * score.ppq); });
           })
      .silent_beats = beats;
}

void add_layouts(List& list, std::uint64_t seed) {
  list.add(Kind::track_order, "tracks shuffled", [=](Score& score) {
    const std::vector<midi::Track> tracks = score.tracks;
    const std::vector<int> order = shuffled(tracks.size(), seed);
    for (std::size_t i = 0; i < tracks.size(); ++i) score.tracks[order[i]] = tracks[i];
    for_each_in_a_track(score, [&](auto& event) { event.track = order[event.track]; });
  });
  list.add(Kind::format, "format 0", [](Score& score) {
    score.format = 0;
    score.tracks = {{.end = score.end()}};
    for_each_in_a_track(score, [](auto& event) { event.track = 0; });
  });
  list.add(Kind::format, "a track for each channel", [](Score& score) {
    score.format = 1;
    score.tracks = {{.end = score.end()}};
    for_each_in_a_track(score, [](auto& event) { event.track = 0; });
    for_each_on_a_channel(score, [](auto& event) { event.track = event.channel + 1; });
  });
  list.add(Kind::channels, "channels shuffled", [=](Score& score) {
    const std::vector<int> order = shuffled(midi::channel_count - 1, seed);
    for_each_on_a_channel(score, [&](auto& event) {
      if (event.channel == midi::drum_channel) return;
      const int place = order[event.channel - (event.channel > midi::drum_channel)];
      event.channel = place + (place >= midi::drum_channel);
    });
  });
  list.add(Kind::ports, "on another port", [=](Score& score) {
    for_each_on_a_channel(score, [&](auto& event) { event.port = 1 + seed % 100; });
    for (midi::Exclusive& message : score.exclusives) message.port = 1 + seed % 100;
  });
  list.add(Kind::ports, "a port for each channel", spread_over_ports);
  list.add(Kind::ports, "a named device for each channel", spread_over_ports,
           [](std::string& message) {
             if (message.starts_with("\xFF\x21"))
               message = "\xFF\x09\x05Out "s + static_cast<char>('A' + message[3]);
           });
  list.add(
      Kind::note_offs, "note-offs as silent note-ons", [](Score&) {},
      [](std::string& message) {
        if ((message[0] & 0xF0) == midi::status::note_off)
          message = {static_cast<char>(message[0] | midi::status::note_on), message[1], 0};
      });
}

void add_drums(List& list) {
  const std::string xg_on = "\x43\x10\x4C\0\0\x7E\0"s;
  list.add(Kind::drums, "drums by GS", [](Score& score) {
    const int drums = swap_drums(score);
    score.exclusives = {{.bytes = "\x41\x10\x42\x12\x40\0\x7F\0\x41"s},
                        {.bytes = midi::gs_drums_message(drums, true)},
                        {.bytes = midi::gs_drums_message(midi::drum_channel, false)}};
  });
  list.add(Kind::drums, "drums by XG's part mode", [=](Score& score) {
    const int drums = swap_drums(score);
    score.exclusives = {{.bytes = xg_on},
                        {.bytes = "\x43\x10\x4C\x08"s + static_cast<char>(drums) + "\x07\x02"},
                        {.bytes = "\x43\x10\x4C\x08\x09\x07\0"s}};
  });
  list.add(Kind::drums, "drums by XG's banks", [=](Score& score) {
    select_bank(score, swap_drums(score), 127);
    select_bank(score, midi::drum_channel, 0);
    score.exclusives = {{.bytes = xg_on}};
  });
  list.add(Kind::drums, "drums by GM2's banks", [](Score& score) {
    select_bank(score, swap_drums(score), 120);
    select_bank(score, midi::drum_channel, 121);
    score.exclusives = {{.bytes = "\x7E\x7F\x09\x03"}};
  });
}

}  // namespace

Score MidiTransformation::apply(const Score& score) const {
  return midi::parse(encode(score), {.strict = true});
}

std::vector<MidiTransformation> midi_transformations(std::uint64_t seed) {
  Random random(seed);
  List list;
  add_pitch_and_time(list, random);
  add_layouts(list, seed);
  add_drums(list);
  return list.all;
}

}  // namespace neuma::test
