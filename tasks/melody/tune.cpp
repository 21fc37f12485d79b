#include <neuma/midi/instrument.h>
#include <neuma/tasks/melody/lifter.h>
#include <neuma/tasks/melody/relay.h>
#include <neuma/tasks/melody/tune.h>

#include <algorithm>
#include <map>
#include <set>

namespace neuma::melody {
namespace {

using midi::Note;

/// How many strands are tried.
constexpr std::size_t most_players = 64;

}  // namespace

Tune follow(const midi::Score& score, const Ranking& ranking, std::size_t main) {
  const std::vector<midi::Part> parts = pitched_parts(score);
  std::map<std::pair<int, int>, std::size_t> places;
  for (const Candidate& part : ranking.candidates)
    places.emplace(std::pair(part.track, part.address()), places.size());
  const auto place_of = [&](const Note& note) { return places.at({note.track, note.address()}); };

  // Each strand stands where the best of its parts does, and the main one first.
  std::vector<std::pair<std::size_t, Strand>> players;
  for (Strand& strand : strands_of(parts, score.ppq)) {
    std::size_t best = parts.size();
    for (const std::size_t i : strand) {
      const std::size_t place = place_of(parts[i].notes[0]);
      best = std::min(best, place == main ? 0 : place + 1);
    }
    players.emplace_back(best, std::move(strand));
  }
  std::ranges::sort(players);
  const auto lifted = [&](const Notes& notes) {
    // In a band the others accompany, so a part with few chords is a tune with a second voice.
    const Notes top = top_line(notes, score.ppq);
    const bool doubled = players.size() > 3 && 2 * top.size() > notes.size();
    return doubled && is_one_line(top, score.ppq) ? top : Lifter::shipped().lift(notes, score.ppq);
  };
  Relay relay(score, lifted(notes_of(parts, players.at(0).second)), ranking.candidates[main].score);
  for (std::size_t k = 1; k < std::min(players.size(), most_players); ++k) {
    const float its_score = ranking.candidates[players[k].first - 1].score;
    const Notes notes = notes_of(parts, players[k].second);
    // A part that scores far lower can still have a turn, but only as a plain line.
    if (relay.is_rival(its_score))
      relay.offer(lifted(notes), its_score);
    else if (is_one_line(notes, score.ppq))
      relay.offer(top_line(notes, score.ppq), its_score);
  }

  Tune tune{relay.line()};
  std::map<std::size_t, std::size_t> counts;
  for (const Note& note : tune.notes) ++counts[place_of(note)];
  for (const auto& [place, count] : counts)
    tune.parts.insert(place == main ? tune.parts.begin() : tune.parts.end(), {place, count});
  return tune;
}

midi::Score extract(const midi::Score& score, const Tune& tune) {
  midi::Score result = score;
  result.repairs.clear();
  result.tracks.clear();
  result.notes = tune.notes;
  std::set<int> addresses;
  std::set<std::pair<int, int>> parts;
  std::map<int, std::uint16_t> track_of_port;
  midi::Instruments instruments(score, [](const midi::Control&) { return false; });
  for (Note& note : result.notes) {
    addresses.insert(note.address());
    instruments.advance(note.start);
    const int manager = instruments.channel(note.address()).manager;
    if (manager >= 0) addresses.insert(note.address() - note.channel + manager);
    parts.emplace(note.track, note.address());
    const auto [place, is_new] = track_of_port.emplace(note.port, result.tracks.size());
    if (is_new) {
      result.tracks.push_back(note.track < score.tracks.size() ? score.tracks[note.track]
                                                               : midi::Track{});
    }
    note.track = place->second;
  }
  // Any track's controllers act on a channel, but the notes already know their programs.
  std::erase_if(result.controls, [&](const midi::Control& control) {
    return control.kind == midi::Control::Kind::program
               ? !parts.contains({control.track, control.address()})
               : !addresses.contains(control.address());
  });
  std::erase_if(result.exclusives, [&](const midi::Exclusive& message) {
    return !track_of_port.contains(message.port);
  });
  std::erase_if(result.texts, [&](const midi::Text& text) {
    using Kind = midi::Text::Kind;
    return text.track != tune.notes.at(0).track &&
           (text.kind == Kind::name || text.kind == Kind::instrument);
  });
  for (midi::Control& control : result.controls) control.track = track_of_port[control.port];
  for (midi::Exclusive& message : result.exclusives) message.track = track_of_port[message.port];
  for (midi::Text& text : result.texts) text.track = 0;
  midi::sort_by_time(result.controls);
  midi::sort_by_time(result.exclusives);
  midi::sort_by_time(result.texts);
  return result;
}

}  // namespace neuma::melody
