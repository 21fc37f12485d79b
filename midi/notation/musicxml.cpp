// Writes a sheet, and chooses what depends on the bar's looks alone: clefs, stems and accidentals.
#include <neuma/base/markup.h>
#include <neuma/base/text.h>
#include <neuma/midi/notation/sheet.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace neuma::midi::notation {
namespace {

template <class... Pieces>
std::string tag(std::string_view name, const Pieces&... content) {
  return cat('<', name, '>', content..., "</", name, '>');
}

std::string_view type_of(int flags) {
  constexpr std::string_view types[] = {"breve",  "whole", "half", "quarter",
                                        "eighth", "16th",  "32nd", "64th"};
  return types[flags + 3];
}

using Values = std::vector<Value>;

/// The pitch on its middle line.
enum Clef { treble = 71, tenor = 59, bass = 50 };

std::string clef_element(Clef clef, std::size_t staff) {
  return cat("<clef number='", staff + 1, "'>", tag("sign", clef == bass ? 'F' : 'G'),
             tag("line", clef == bass ? 4 : 2), clef == tenor ? tag("clef-octave-change", -1) : "",
             "</clef>");
}

/// The clef of each bar: those with the fewest ledger lines, if each change counts as some too.
std::vector<Clef> clefs_of(const Player& player, std::size_t staff, std::span<const Bar> bars) {
  const bool is_grand = player.staves.size() > 1;
  constexpr Clef usual[] = {treble, treble, tenor, bass};
  if (const auto* singer = std::ranges::find(singers, player.name); singer != std::end(singers))
    return std::vector(bars.size(), usual[singer - singers]);
  const double change = is_grand ? 14 : 100;
  std::vector<double> gains(bars.size(), !is_grand    ? 0.01
                                         : staff == 0 ? 4
                                                      : -4);  // By the treble clef.
  for (const Voice& voice : player.staves[staff]) {
    for (const Chord& chord : voice) {
      for (const Tone& tone : {chord.tones.front(), chord.tones.back()}) {
        const auto outside = [&](int middle) {
          return std::max(std::abs(tone.pitch - middle) - 11, 0);
        };
        gains[bar_at(bars, chord.start)] += (outside(bass) - outside(treble)) / 2.0;
      }
    }
  }
  // With two states, the Viterbi algorithm needs only the difference of their costs.
  for (std::size_t n = 1; n < bars.size(); ++n)
    gains[n] += std::clamp(gains[n - 1], -change, change);
  std::vector<Clef> clefs(bars.size());
  for (std::size_t n = bars.size(); n-- > 0;) {
    const bool stays = n + 1 < bars.size() && std::abs(gains[n]) <= change;
    clefs[n] = stays ? clefs[n + 1] : gains[n] > 0 ? treble : bass;
  }
  return clefs;
}

/// An accidental holds for its line until the bar ends, and the next bar recalls the key.
class Accidentals {
 public:
  /// Those of a bar's tones that need one.
  std::set<const Tone*> needed(std::span<const Values> voices, int sharps) {
    std::multimap<int, const Tone*> tones;
    std::map<int, int> before = std::exchange(altered_, {});
    const auto in_key = [&](const Tone& tone) {
      return tone.fifths >= sharps - 1 && tone.fifths <= sharps + 5;
    };
    for (const Values& voice : voices) {
      for (const Value& value : voice) {
        if (value.chord == nullptr || value.start != value.chord->start) continue;
        for (const Tone& tone : value.chord->tones) tones.emplace(value.start, &tone);
      }
    }
    std::set<const Tone*> result;
    for (const auto& [time, tone] : tones) {
      const auto [now, is_first] = altered_.try_emplace(tone->height(), tone->fifths);
      const bool recalls =
          before.try_emplace(tone->height(), tone->fifths).first->second != tone->fifths;
      if (is_first ? !in_key(*tone) || recalls : now->second != tone->fifths) result.insert(tone);
      now->second = tone->fifths;
    }
    return result;
  }

 private:
  std::map<int, int> altered_;  // The last name on each line and space.
};

std::string beams_of(const Values& values, std::size_t n) {
  const auto flags_at = [&](std::size_t other) {
    return other < values.size() && values[other].beamed == values[n].beamed ? values[other].flags()
                                                                             : 0;
  };
  const int before = flags_at(n - 1), after = flags_at(n + 1);
  std::string xml;
  for (int beam = 1; values[n].beamed > 0 && before + after > 0 && beam <= values[n].flags();
       ++beam) {
    const char* kind = beam <= before  ? (beam <= after ? "continue" : "end")
                       : beam <= after ? "begin"
                       : before > 0    ? "backward hook"
                                       : "forward hook";
    xml += cat("<beam number='", beam, "'>", kind, "</beam>");
  }
  return xml;
}

struct Placing {
  std::size_t voice = 0, staff = 0;  // From 1.
  std::string_view stem;
  bool shows_rests = true;
};

/// The elements of a note stand in the order that the schema demands.
std::string note_element(const Values& values, std::size_t n, const Tone* tone, bool has_accidental,
                         const Placing& placing) {
  constexpr std::string_view accidentals[] = {"flat-flat", "flat", "natural", "sharp",
                                              "double-sharp"};
  const Value& value = values[n];
  const Chord* chord = value.chord;
  const bool leads = tone == nullptr || tone == &chord->tones.back();
  std::string xml = tone != nullptr || placing.shows_rests || value.is_triplet()
                        ? "<note>"
                        : "<note print-object='no'>";
  std::string notations;
  if (!leads) xml += "<chord/>";
  xml += tone == nullptr ? "<rest/>"
                         : tag("pitch", tag("step", "CDEFGAB"[tone->letter()]),
                               tone->alteration() != 0 ? tag("alter", tone->alteration()) : "",
                               tag("octave", tone->octave()));
  xml += tag("duration", value.end - value.start);
  const auto tie = [&](const char* type) {
    xml += cat("<tie type='", type, "'/>");
    notations += cat("<tied type='", type, "'/>");
  };
  if (tone != nullptr && value.start > chord->start) tie("stop");
  if (tone != nullptr && value.end < chord->end) tie("start");
  xml += cat(tag("voice", placing.voice), tag("type", type_of(value.flags())),
             value.is_dotted() ? "<dot/>" : "");
  if (has_accidental) xml += tag("accidental", accidentals[tone->alteration() + 2]);
  if (value.is_triplet()) {
    xml += tag("time-modification", tag("actual-notes", 3), tag("normal-notes", 2),
               tag("normal-type",
                   type_of(Value{.end = (value.triplet_end - value.triplet_start) / 2}.flags())));
    if (leads && value.start == value.triplet_start) notations += "<tuplet type='start'/>";
    if (leads && value.end == value.triplet_end) notations += "<tuplet type='stop'/>";
  }
  if (tone != nullptr && !placing.stem.empty()) xml += tag("stem", placing.stem);
  xml += tag("staff", placing.staff);
  const bool is_chord = leads && chord != nullptr;
  if (is_chord) xml += beams_of(values, n);
  if (is_chord && chord->has_fermata && value.end == chord->end) notations += "<fermata/>";
  // A typed note that sounds for half of its value, or less.
  if (is_chord && tone->is_typed && chord->end - chord->start <= quarter &&
      value.start == chord->start && 2 * (tone->off - tone->on) <= chord->end - chord->start)
    notations += tag("articulations", "<staccato/>");
  if (!notations.empty()) xml += tag("notations", notations);
  if (is_chord && !chord->lyric.empty() && value.start == chord->start)
    xml += tag("lyric", tag("text", escape_markup(chord->lyric)));
  return xml + "</note>\n";
}

/// Where voices share a staff, the stems under one beam point up if no other voice is higher there.
std::string_view stem_of(std::span<const Values> voices, std::size_t own, const Value& value) {
  int from = value.start, to = value.end;
  for (const Value& other : voices[own]) {
    if (value.beamed == 0 || other.beamed != value.beamed) continue;
    from = std::min(from, other.start);
    to = std::max(to, other.end);
  }
  std::vector<int> tops(voices.size(), -1);
  for (std::size_t v = 0; v < voices.size(); ++v) {
    for (const Value& other : voices[v]) {
      if (other.chord != nullptr && other.start < to && other.end > from)
        tops[v] = std::max(tops[v], other.chord->tones[0].pitch);
    }
  }
  return tops[own] == std::ranges::max(tops) ? "up" : "down";
}

std::string staff_in_bar(const Staff& staff, std::size_t number, const Bar& bar,
                         Accidentals& accidentals) {
  std::vector<Values> voices;
  for (const Voice& voice : staff) {
    Values& values = voices.emplace_back(values_of(voice, bar));
    if (std::ranges::none_of(values, &Value::chord)) values.clear();
  }
  const std::set<const Tone*> marked = accidentals.needed(voices, bar.key.sharps);
  const auto sounding =
      std::ranges::count_if(voices, [](const Values& each) { return !each.empty(); });
  if (sounding == 0 && bar.end - bar.start == bar.length()) {
    return tag("note", "<rest measure='yes'/>", tag("duration", bar.length()),
               tag("voice", 4 * number + 1), tag("staff", number + 1)) +
           '\n';
  }
  if (sounding == 0) voices = {values_of({}, bar)};
  std::string xml;
  for (std::size_t v = 0; v < voices.size(); ++v) {
    const Values& values = voices[v];
    if (values.empty()) continue;
    Placing placing{4 * number + v + 1, number + 1, "", xml.empty()};
    if (!xml.empty()) xml += tag("backup", tag("duration", bar.end - bar.start));
    for (std::size_t n = 0; n < values.size(); ++n) {
      const Chord* chord = values[n].chord;
      if (sounding > 1) placing.stem = stem_of(voices, v, values[n]);
      if (chord == nullptr) xml += note_element(values, n, nullptr, false, placing);
      for (std::size_t i = chord != nullptr ? chord->tones.size() : 0; i-- > 0;) {
        const Tone* tone = &chord->tones[i];
        xml += note_element(values, n, tone,
                            values[n].start == chord->start && marked.contains(tone), placing);
      }
    }
  }
  return xml;
}

/// A new tempo is marked if it lasts for some bars. `marked` is the last one that was.
std::string directions_of(std::span<const Bar> bars, double& marked) {
  const auto direction = [](const std::string& content, const std::string& sound) {
    return cat("<direction placement='above'>", tag("direction-type", content), sound,
               "</direction>\n");
  };
  const Bar& bar = bars[0];
  const auto is_near = [&](double bpm, double share) {
    return std::abs(bpm / bar.bpm - 1) < share;
  };
  std::string xml;
  if (marked == 0 || (bars.size() > 2 && !is_near(marked, 0.1) && is_near(bars[1].bpm, 0.03) &&
                      is_near(bars[2].bpm, 0.03))) {
    marked = bar.bpm;
    const Value beat{.end = bar.is_compound() || bar.denominator < 4
                                ? std::min(bar.beat(), 3 * quarter)
                                : quarter};
    xml = direction(tag("metronome", tag("beat-unit", type_of(beat.flags())),
                        beat.is_dotted() ? "<beat-unit-dot/>" : "",
                        tag("per-minute", fixed(bar.bpm * quarter / beat.end, 0))),
                    cat("<sound tempo='", fixed(bar.bpm, 2), "'/>"));
  }
  if (!bar.words.empty()) xml += direction(tag("words", escape_markup(trim(bar.words))), "");
  return xml;
}

std::string measures_of(const Player& player, std::span<const Bar> bars, bool is_top) {
  std::vector<std::vector<Clef>> clefs;
  for (std::size_t staff = 0; staff < player.staves.size(); ++staff)
    clefs.push_back(clefs_of(player, staff, bars));
  std::vector<Accidentals> accidentals(clefs.size());
  const bool has_pick_up = bars[0].start > bars[0].downbeat;
  double tempo = 0;
  std::string xml;
  for (std::size_t n = 0; n < bars.size(); ++n) {
    const Bar &bar = bars[n], &before = bars[n > 0 ? n - 1 : 0];
    xml += cat("<measure number='", has_pick_up ? n : n + 1,
               has_pick_up && n == 0 ? "' implicit='yes'>\n" : "'>\n");
    std::string changes = n == 0 ? tag("divisions", quarter) : "";
    if (n == 0 || bar.key.sharps != before.key.sharps)
      changes +=
          tag("key", tag("fifths", bar.key.sharps), tag("mode", bar.key.minor ? "minor" : "major"));
    if (n == 0 || bar.numerator != before.numerator || bar.denominator != before.denominator)
      changes += tag("time", tag("beats", bar.numerator), tag("beat-type", bar.denominator));
    if (n == 0) changes += tag("staves", clefs.size());
    for (std::size_t staff = 0; staff < clefs.size(); ++staff) {
      if (n == 0 || clefs[staff][n] != clefs[staff][n - 1])
        changes += clef_element(clefs[staff][n], staff);
    }
    if (!changes.empty()) xml += tag("attributes", changes) + '\n';
    if (is_top) xml += directions_of(bars.subspan(n), tempo);
    for (std::size_t staff = 0; staff < clefs.size(); ++staff) {
      if (staff > 0) xml += tag("backup", tag("duration", bar.end - bar.start));
      xml += staff_in_bar(player.staves[staff], staff, bar, accidentals[staff]);
    }
    if (n + 1 == bars.size()) xml += tag("barline", tag("bar-style", "light-heavy"));
    xml += "</measure>\n";
  }
  return xml;
}

std::string document_of(const Sheet& sheet, std::string_view title) {
  std::string list, parts;
  for (std::size_t n = 0; n < sheet.players.size(); ++n) {
    const Player& player = sheet.players[n];
    const std::string name = escape_markup(player.name), id = cat(" id='P", n + 1);
    list += cat("<score-part", id, "'>", tag("part-name", name), "<score-instrument", id, "-I'>",
                tag("instrument-name", name), "</score-instrument><midi-instrument", id, "-I'>",
                tag("midi-program", player.program + 1), "</midi-instrument></score-part>\n");
    parts += cat("<part", id, "'>\n", measures_of(player, sheet.bars, n == 0), "</part>\n");
  }
  if (sheet.players.size() > 1) {
    list = cat("<part-group type='start'>", tag("group-symbol", "bracket"),
               tag("group-barline", "no"), "</part-group>\n", list, "<part-group type='stop'/>");
  }
  return cat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<score-partwise version=\"4.0\">\n",
             title.empty() ? "" : tag("work", tag("work-title", escape_markup(title))), '\n',
             tag("part-list", list), '\n', parts, "</score-partwise>\n");
}

}  // namespace
}  // namespace neuma::midi::notation

namespace neuma::midi {

std::string to_musicxml(const Score& score, std::string_view title, Staves staves) {
  return notation::document_of(notation::sheet_of(score, staves), title);
}

}  // namespace neuma::midi
