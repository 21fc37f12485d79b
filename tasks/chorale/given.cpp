#include <neuma/base/error.h>
#include <neuma/midi/programs.h>
#include <neuma/tasks/chorale/given.h>
#include <neuma/tasks/melody/tune.h>

#include <algorithm>

namespace neuma::chorale {
namespace {

/// The melody of the piece, or of the channel that the options name.
Voice find_tune(midi::Score score, const Options& options, std::string& source) {
  if (options.channel) {
    std::erase_if(score.notes, [&](const midi::Note& note) {
      return note.is_drum() || note.channel != *options.channel;
    });
    if (score.notes.empty()) fail("channel ", *options.channel + 1, " has no pitched notes");
  }
  const melody::Ranking ranking = melody::load_finder().rank(score);
  const std::size_t main = ranking.chosen.value_or(0);
  melody::Tune tune = melody::follow(score, ranking, main);
  const melody::Candidate& part = ranking.candidates[main];
  if (ranking.candidates.size() > 1) {
    source = cat(ranking.chosen ? "the tune is" : "no part is clearly a tune; the likeliest is",
                 " channel ", part.channel + 1, ", track ", part.track + 1, " (",
                 midi::program_name(part.program), ')');
  }
  if (tune.parts.size() > 1)
    source += cat(", and passes through ", counted(tune.parts.size() - 1, "other part"));
  return std::move(tune.notes);
}

/// The soprano if a choir has room under the tune, else the voice whose range holds most of it.
int voice_for(const Voice& tune) {
  const auto share_in = [&](Range range) {
    const auto count =
        std::ranges::count_if(tune, [&](auto& note) { return range.has(note.pitch); });
    return static_cast<double>(count) / static_cast<double>(tune.size());
  };
  const double high = share_in({choir_ranges[alto].low + 2, 127});
  const double middle = share_in(choir_ranges[tenor]), low = share_in({0, choir_ranges[bass].high});
  if ((high >= 0.95 && mean_pitch(tune) >= 60) || high > std::max(middle, low)) return soprano;
  return middle >= std::min(low, 0.95) ? tenor : bass;
}

/// For each step, whether `keep` names it.
std::vector<bool> steps_to_keep(const Grid& grid, int voice, std::span<const Kept> keep) {
  std::vector<bool> steps(grid.steps(), keep.empty());
  for (const Kept& kept : keep) {
    int bar = 1;
    for (int step = 0; step < grid.steps(); ++step) {
      bar += step > 0 && grid.metadata[step].position == 0 ? 1 : 0;
      if (kept.voice.value_or(voice) == voice && bar >= kept.first_bar && bar <= kept.last_bar)
        steps[step] = true;
    }
    if (kept.first_bar > bar) fail("cannot keep bar ", kept.first_bar, ": the last is ", bar);
  }
  // A note that reaches into those steps stays whole.
  for (int step = grid.steps() - 1; step > 0; --step) {
    if (steps[step] && grid[{step, voice}] == hold) steps[step - 1] = true;
  }
  for (int step = 1; step < grid.steps(); ++step) {
    if (steps[step - 1] && grid[{step, voice}] == hold) steps[step] = true;
  }
  return steps;
}

}  // namespace

Kept parse_kept(std::string_view text) {
  Kept kept;
  std::string bars = lower(trim(text));
  const std::size_t colon = bars.find(':');
  for (int voice = 0; voice < voice_count; ++voice) {
    if (bars.substr(0, colon) == voice_names[voice]) kept.voice = voice;
  }
  if (kept.voice && colon == std::string::npos) return kept;
  if (kept.voice) bars.erase(0, colon + 1);
  const std::size_t dash = bars.find('-');
  const std::int64_t first = parse_integer(trim(bars.substr(0, dash))).value_or(0);
  const std::int64_t last = parse_integer(trim(bars.substr(dash + 1))).value_or(0);
  if (first < 1 || last < first || last > most_steps)
    fail("expected soprano, alto, tenor, bass, bars such as 1-4, or bass:1-4, found \"", text, '"');
  return {kept.voice, static_cast<int>(first), static_cast<int>(last)};
}

Given given_by(const midi::Score& score, const Options& options) {
  const std::vector<Voice> voices = voices_of(score);
  if (voices.empty()) fail("it has no pitched notes, so there is no tune to harmonize");
  Given given;
  given.is_whole = !options.keep.empty() && !options.channel && voices.size() == voice_count;
  if (given.is_whole) {
    std::copy(voices.begin(), voices.end(), given.voices.begin());
    return given;
  }
  std::optional<int> named;
  for (const Kept& kept : options.keep) {
    if (named && kept.voice && kept.voice != named)
      fail("keeping several voices takes a piece with 4, and this has ", voices.size());
    if (kept.voice) named = kept.voice;
  }
  Voice tune = find_tune(score, options, given.source);
  given.lead = named.value_or(voice_for(tune));
  given.voices[given.lead] = std::move(tune);
  if (!named && given.lead != soprano) {
    given.source += cat(given.source.empty() ? "the tune" : "; it", " lies low, so the ",
                        voice_names[given.lead], " sings it");
  }
  if (named.value_or(soprano) != soprano && !options.channel &&
      given.voices[given.lead].size() != midi::pitched_notes(score).size())
    fail("keeping the ", voice_names[given.lead], " takes a single line, or a piece with 4 voices");
  return given;
}

void erase_the_rest(Grid& grid, const Given& given, std::span<const Kept> keep) {
  const Grid whole = grid;
  for (int voice = 0; voice < voice_count; ++voice) {
    const std::vector<bool> stays = given.voices[voice].empty() ? std::vector<bool>(grid.steps())
                                                                : steps_to_keep(whole, voice, keep);
    for (int step = 0; step < grid.steps(); ++step) {
      if (!stays[step] && whole.chords[step] != silence) grid[{step, voice}] = unknown;
    }
  }
}

}  // namespace neuma::chorale
