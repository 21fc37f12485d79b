// Each bar has a random triad of the major scale and a tune that wanders from one of its notes. A
// style is a way to accompany that. Pitches are degrees of the scale, with the tonic at 0.
#include <neuma/base/files.h>
#include <neuma/base/random.h>
#include <neuma/base/system.h>
#include <neuma/base/text.h>
#include <neuma/midi/file.h>
#include <neuma/midi/key.h>
#include <neuma/tasks/composer/synthetic.h>

namespace neuma::composer {
namespace {

struct Manner {
  const char* name;
  int beats;      // In a bar.
  int divisions;  // The tune's notes in a beat.
  double bpm;
  std::size_t share;  // Of the files, in halves of the waltzes' number.
};
constexpr Manner manners[] = {{"hymn", 4, 1, 80, 6},
                              {"invention", 4, 4, 90, 3},
                              {"sonatina", 4, 2, 120, 4},
                              {"waltz", 3, 2, 150, 2}};

class Writer {
 public:
  Writer(Style style, std::uint64_t seed)
      : style_(style),
        manner_(manners[static_cast<int>(style)]),
        random_(seed, static_cast<int>(style)),
        tonic_(55 + pick(12)),
        loudness_(50 + pick(40)) {}

  midi::Score piece() {
    const double bpm = manner_.bpm * random_.uniform(0.6, 1.4);
    score_.tempos = {{midi::Ticks(0), static_cast<std::int32_t>(60e6 / bpm)}};
    score_.time_signatures = {{midi::Ticks(0), manner_.beats, 4}};
    const int bars = 12 + pick(16);
    for (int bar = 0; bar < bars; ++bar) {
      const int root = pick(7);
      const int start = bar * manner_.beats;
      wander(0, start, manner_.divisions, root + 3 + 4 * pick(2));
      accompany(start, root);
    }
    return score_;
  }

 private:
  int pick(int count) { return static_cast<int>(random_.below(count)); }

  /// Times are in beats.
  void play(std::uint8_t channel, double start, double length, int degree) {
    const auto ticks = [&](double beats) { return midi::Ticks(std::int64_t(beats * score_.ppq)); };
    const int pitch = tonic_ - 48 + midi::Key().pitch_of(degree + 28);  // A degree may be negative.
    score_.notes.push_back({ticks(start), ticks(start + length), static_cast<std::uint8_t>(pitch),
                            static_cast<std::uint8_t>(loudness_ + pick(20)), channel});
  }

  /// A bar of even notes, in steps and small leaps around `centre`.
  void wander(std::uint8_t channel, int start, int divisions, int centre) {
    int degree = centre;
    for (int n = 0; n < manner_.beats * divisions; ++n) {
      play(channel, start + 1.0 * n / divisions, 1.0 / divisions, degree);
      const int step = 1 + pick(5) / 3;
      degree += pick(8) < 4 + centre - degree ? step : -step;
    }
  }

  void accompany(int start, int root) {
    for (int beat = 0; beat < manner_.beats; ++beat) {
      const int now = start + beat;
      const int chord_note = root - 7 + 2 * pick(3);
      if (style_ == Style::hymn) {
        play(1, now, 1, root + 2);
        play(2, now, 1, root);
        play(3, now, 1, chord_note);
      } else if (style_ == Style::invention) {
        if (beat == 0) wander(1, start, 2, root - 7);
      } else if (style_ == Style::sonatina) {
        play(1, now, 0.5, chord_note - 7 * pick(2));
        play(1, now + 0.5, 0.5, root);
      } else if (beat == 0) {
        play(1, now, 1, chord_note - 7);
      } else {
        for (const int above : {0, 2, 4}) play(1, now, 0.5, root - 7 + above);
      }
    }
  }

  Style style_;
  Manner manner_;
  Random random_;
  int tonic_, loudness_;
  midi::Score score_;
};

}  // namespace

midi::Score synthetic_piece(Style style, std::uint64_t seed) { return Writer(style, seed).piece(); }

std::string write_synthetic_pieces(const std::string& folder, std::size_t least) {
  for (std::size_t style = 0; style < std::size(manners); ++style) {
    const std::string label = cat(folder, '/', manners[style].name);
    make_folder(label);
    for (std::size_t n = 1; n <= least * manners[style].share / 2; ++n) {
      const std::string path = cat(label, "/synthetic_", n, ".mid");
      if (!exists(path)) midi::write(path, synthetic_piece(static_cast<Style>(style), n));
    }
  }
  return folder;
}

}  // namespace neuma::composer
