#include <neuma/tasks/beats/harmony.h>

#include <algorithm>
#include <cmath>

namespace neuma::beats {
namespace {

constexpr int longest_span = 32;  // In hops.
static_assert(level_reach + (longest_span + 1) * harmony_hop <= feature_reach);

template <std::size_t size>
float dot(const std::array<float, size>& a, const std::array<float, size>& b) {
  std::array<float, 4> sums{};
  for (std::size_t n = 0; n < size; n += sums.size()) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += a[n + i] * b[n + i];
  }
  return sums[0] + sums[1] + sums[2] + sums[3];
}

/// The running sums of a profile over pitches, which give its mean over any stretch.
template <std::size_t size>
class Profiles {
 public:
  using Profile = std::array<float, size>;

  void add(Profile profile) {
    float mean = 0;
    for (const float value : profile) mean += value / size;
    for (std::size_t n = 0; n < size; ++n) profile[n] += sums_.back()[n] - mean;
    sums_.push_back(profile);
  }

  /// Its length is 1 if it is clear. A faint one stays short, and beyond the ends is silence.
  Profile between(int first, int end) const {
    const int last = static_cast<int>(sums_.size()) - 1;
    const Profile &from = sums_[std::clamp(first, 0, last)], &to = sums_[std::clamp(end, 0, last)];
    Profile sum;
    for (std::size_t n = 0; n < size; ++n) sum[n] = to[n] - from[n];
    const float faint = 0.4F * static_cast<float>(end - first);
    const float scale = 1 / std::sqrt(dot(sum, sum) + faint * faint);
    for (float& value : sum) value *= scale;
    return sum;
  }

  /// The distance between the stretches before and after a hop.
  float change(int hop, int span) const {
    Profile difference = between(hop, hop + span);
    const Profile before = between(hop - span, hop);
    for (std::size_t n = 0; n < size; ++n) difference[n] -= before[n];
    return std::sqrt(dot(difference, difference));
  }

 private:
  std::vector<Profile> sums_ = {{}};
};

using Chroma = Profiles<12>::Profile;

Chroma moved_down(Chroma chroma, std::size_t interval) {
  std::rotate(chroma.begin(), chroma.begin() + interval, chroma.end());
  return chroma;
}

std::array<float, semitones> notes_in(const Frame& x) {
  constexpr std::size_t reach = 4;
  std::array<float, semitones + 2 * reach> padded;
  std::copy_n(&x[bands], semitones, &padded[reach]);
  for (std::size_t n = 1; n <= reach; ++n) {
    padded[reach - n] = padded[reach + n];
    padded[reach + semitones - 1 + n] = padded[reach + semitones - 1 - n];
  }
  std::array<float, semitones> notes{};
  for (std::size_t n = 0; n <= 2 * reach; ++n) {
    for (std::size_t p = 0; p < semitones; ++p) notes[p] += padded[p + n] / (2 * reach + 1);
  }
  for (std::size_t p = 0; p < semitones; ++p) notes[p] = std::max(x[bands + p] - notes[p], 0.0F);
  return notes;
}

}  // namespace

std::vector<HarmonyCues> harmony_cues(std::span<const Frame> x) {
  Profiles<12> basses, chords;
  Profiles<semitones> voices;
  std::vector<HarmonyCues> cues((x.size() + harmony_hop - 1) / harmony_hop);
  for (std::size_t t = 0; t < x.size(); t += harmony_hop) {
    const auto notes = notes_in(x[t]);
    Chroma bass{}, chord{};
    for (std::size_t p = 0; p < semitones; ++p) {
      // The bass gives way to the chord in the second octave, from 110 to 220 Hz.
      const float share = std::clamp(static_cast<float>(p) / 12 - 1, 0.0F, 1.0F);
      bass[p % 12] += (1 - share) * notes[p];
      chord[p % 12] += share * notes[p];
    }
    basses.add(bass);
    chords.add(chord);
    voices.add(notes);
  }
  for (int hop = 0; hop < std::ssize(cues); ++hop) {
    float* cue = cues[hop].data();
    for (int span = 2; span <= longest_span; span *= 2) {
      for (const float change :
           {basses.change(hop, span), chords.change(hop, span), voices.change(hop, span)})
        *cue++ = 3 * change - 2;
    }
    const Chroma bass = basses.between(hop, hop + 4), chord = chords.between(hop, hop + 8);
    for (std::size_t interval = 0; interval < 12; ++interval)
      *cue++ = 2 * dot(bass, moved_down(chord, interval));
    *cue++ = 2 * dot(bass, basses.between(hop - longest_span, hop + longest_span));
    *cue++ = 2 * dot(chord, chords.between(hop - longest_span, hop + longest_span));
    *cue++ = 2 * dot(bass, bass) - 1;
    *cue++ = 2 * dot(chord, chord) - 1;
    *cue = 2 * dot(basses.between(hop - 8, hop), moved_down(bass, 5));
  }
  return cues;
}

}  // namespace neuma::beats
