// Each metre and place of the bar lines is scored by how many bar lines, half bars and beats have a
// note, and a long one; by the notes tied over bar lines; by its start and end; and by how much of
// it comes again whole bars later. The weights are those of a logistic regression on folk tunes, so
// a score is in nats.
#include <neuma/base/math.h>
#include <neuma/tasks/chorale/metre.h>
#include <neuma/tasks/chorale/voices.h>

#include <algorithm>
#include <cmath>

namespace neuma::chorale {
namespace {

constexpr int parts = 6;  // Times count sixths of a sixteenth, so that triplets are whole.

class Rhythm {
 public:
  explicit Rhythm(const midi::Score& tune) : notes_(tune.notes) {
    const double usual = usual_length(notes_);
    double mean = 0;
    for (std::size_t n = 0; n < notes_.size(); ++n) {
      const midi::Ticks next = n + 1 < notes_.size() ? notes_[n + 1].start : notes_[n].end;
      const double length = static_cast<double>(next.count) - start_of(notes_[n]);
      times_.push_back(std::llround(4 * parts * tune.beats(notes_[n].start)));
      lengths_.push_back(math::log(std::clamp(length / usual, 0.5, 4.0)) / math::ln2);
      mean += lengths_.back() / static_cast<double>(notes_.size());
    }
    for (double& length : lengths_) length -= mean;
    end_ = std::llround(4 * parts * tune.beats(notes_.back().end));
    evidence_ = std::sqrt(static_cast<double>(notes_.size())) / 7;
  }

  /// For bar lines at `phase`, and `bar` apart.
  double accents(int bar, int beat, int phase) const {
    const int half = bar == 4 * beat ? bar / 2 : bar;
    const struct {
      int period;
      double onset, length;
    } levels[] = {{bar, -1.8, 1.7}, {half, 4.1, 0.5}, {beat, 9.5, 10}};
    double sum = 0;
    for (const auto& level : levels) {
      const double lines = 1 + span() / level.period;
      for (std::size_t n = 0; n < times_.size(); ++n) {
        if ((times_[n] - phase) % level.period == 0)
          sum += (level.onset + level.length * lengths_[n]) / lines;
      }
    }
    const auto place = [&](std::size_t n) {
      return static_cast<int>((times_[n] + bar - phase) % bar);
    };
    double ties = 0;
    for (std::size_t n = 0; n < times_.size(); ++n)
      ties += place(n) + (n + 1 < times_.size() ? times_[n + 1] : end_) - times_[n] > bar ? 1 : 0;
    const bool ends_firmly = place(times_.size() - 1) == 0 && 2 * (end_ - times_.back()) >= bar;
    return evidence_ * sum - 0.79 * ties / evidence_ + (ends_firmly ? 1.4 : 0) +
           (place(0) == 0             ? 2
            : 3 * place(0) >= 2 * bar ? 2.8
                                      : 0);
  }

  double repetition(int bar) const {
    double sum = 0;
    for (const int lag : {bar, 2 * bar, 4 * bar}) {
      double matches = 0;
      std::size_t n = 0;
      for (std::size_t later = 0; times_[n] + lag <= times_.back(); ++n) {
        while (times_[later] < times_[n] + lag) ++later;
        if (times_[later] == times_[n] + lag)
          matches += notes_[later].pitch == notes_[n].pitch ? 2 : 1;
      }
      if (n > 0) sum += matches / static_cast<double>(n) * (1 - lag / (span() + 4 * parts));
    }
    return 8.2 * evidence_ * sum;
  }

 private:
  double span() const { return static_cast<double>(times_.back() - times_[0]); }

  const Voice& notes_;
  std::vector<std::int64_t> times_;
  std::int64_t end_;
  std::vector<double> lengths_;  // In octaves above their mean.
  double evidence_;
};

}  // namespace

std::vector<midi::TimeSignature> find_metre(const midi::Score& tune) {
  const std::vector<midi::TimeSignature>& stated = tune.time_signatures;
  const midi::TimeSignature own = tune.time_signature_at(midi::Ticks(0));
  // Many programs write 4/4 whatever the music. Silence before the first note is a sign of care.
  const bool is_padded = tune.notes[0].start.count > 0;
  if (!stated.empty() &&
      (stated.back().time.count > 0 || own.denominator > 16 ||
       own.numerator > 2 * own.denominator || (is_padded && own != midi::TimeSignature{})))
    return stated;
  std::vector<midi::TimeSignature> metres = {own};
  if (own == midi::TimeSignature{}) metres = {own, {{}, 3, 4}, {{}, 6, 8}};
  const double trust = (stated.empty() ? 2.5 : 4) * (is_padded ? 2 : 1);
  constexpr double rarity = 3;       // Of triple and compound time.
  constexpr double syncopation = 2;  // Notes that anticipate the beat seem to move it.

  const Rhythm rhythm(tune);
  std::vector<midi::TimeSignature> best;
  double best_score = -1e300;
  for (const midi::TimeSignature& metre : metres) {
    const int unit = 16 / metre.denominator, bar = unit * metre.numerator;
    const bool compound = metre.numerator % 3 == 0 && (metre.numerator > 3 || unit < 4);
    const int beat = compound ? 3 * unit : 4;
    const double base = rhythm.repetition(parts * bar) - (metre == own ? 0 : rarity);
    for (int phase = 0; phase < bar; ++phase) {
      const double score = base + rhythm.accents(parts * bar, parts * beat, parts * phase) +
                           (metre == own && phase == 0 ? trust : 0) -
                           (!stated.empty() && metre == own && phase % beat != 0 ? syncopation : 0);
      if (score <= best_score || phase * tune.ppq % 4 != 0) continue;
      best_score = score;
      best = {{midi::Ticks(phase * tune.ppq / 4), metre.numerator, metre.denominator}};
      const int note = phase % 4 == 0 && unit >= 4 ? 4 : phase % 2 == 0 ? 2 : 1;
      if (phase > 0) best.insert(best.begin(), {{}, phase / note, 16 / note});
    }
  }
  return best;
}

}  // namespace neuma::chorale
