#include <neuma/base/math.h>
#include <neuma/base/text.h>
#include <neuma/midi/key_cues.h>

#include <algorithm>

namespace neuma::midi {

std::string Key::name() const {
  // Of two spellings, the one with the shorter key signature.
  constexpr const char* majors[] = {"C",  "Db", "D",  "Eb", "E",  "F",
                                    "F#", "G",  "Ab", "A",  "Bb", "B"};
  constexpr const char* minors[] = {"C",  "C#", "D",  "Eb", "E",  "F",
                                    "F#", "G",  "G#", "A",  "Bb", "B"};
  return minor ? cat(minors[tonic], ":min") : cat(majors[tonic], ":maj");
}

bool Key::has(int pitch) const {
  return major_scale >> (pitch + 24 - tonic - (minor ? 3 : 0)) % 12 & 1;
}

int Key::pitch_of(int degree) const {
  int pitch = tonic + degree / 7 * 12;
  for (int steps = degree % 7; steps > 0; steps -= has(pitch) ? 1 : 0) ++pitch;
  return pitch;
}

std::optional<Key> parse_key(std::string_view text) {
  text = trim(text);
  const std::string spelling = lower(text);
  std::string_view rest = spelling;
  const auto take = [&](std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(std::min(rest.find_first_not_of(" :-", word.size()), rest.size()));
    return true;
  };
  if (rest.empty() || rest[0] < 'a' || rest[0] > 'g') return std::nullopt;
  int tonic = static_cast<int>(std::string_view("c d ef g a b").find(rest[0]));
  take(rest.substr(0, 1));
  if (take("#") || take("sharp") || take("♯")) {
    tonic += 1;
  } else if (take("b") || take("flat") || take("♭")) {
    tonic += 11;
  }
  // In chord symbols, "AM" is major and "Am" is minor.
  const bool minor = rest == "min" || rest == "minor" || (rest == "m" && text.ends_with('m'));
  if (!minor && !rest.empty() && rest != "maj" && rest != "major" && rest != "m")
    return std::nullopt;
  return Key{tonic % 12, minor};
}

KeyCues key_cues(const Score& score) { return key_evidence(score).cues; }

std::array<double, 24> key_probabilities(const KeyCues& cues, const KeyProfiles& profiles) {
  std::array<double, 24> scores{};
  for (int c = 0; c < key_cue_count; ++c) {
    if (cues[c] == KeyCue{}) continue;
    std::array<double, 24> twice{};
    for (int i = 0; i < 12; ++i) twice[i] = twice[i + 12] = cues[c][i];
    for (int mode = 0; mode < 2; ++mode) {
      for (int i = 0; i < 12; ++i) {
        for (int tonic = 0; tonic < 12; ++tonic)
          scores[12 * mode + tonic] += profiles[mode][c][i] * twice[tonic + i];
      }
    }
  }
  const double highest = *std::max_element(scores.begin(), scores.end());
  double total = 0;
  for (double& score : scores) total += score = math::exp(score - highest);
  for (double& score : scores) score /= total;
  return scores;
}

std::optional<KeyEstimate> find_key(const Score& score) {
  constexpr double least_confidence = 0.1;
  const KeyEvidence evidence = key_evidence(score);
  const auto chances = key_probabilities(evidence.cues, key_profiles);
  const auto best =
      static_cast<int>(std::max_element(chances.begin(), chances.end()) - chances.begin());
  if (chances[best] < least_confidence) return std::nullopt;
  return KeyEstimate{{best % 12, best >= 12}, chances[best], evidence.changes};
}

}  // namespace neuma::midi
