#include <neuma/base/random.h>
#include <neuma/tasks/melody/synthetic.h>

#include <algorithm>

namespace neuma::melody {
namespace {

constexpr int eighth = 240, bar = 8 * eighth;

/// Writes a song one track after another. Pitches are given as degrees of the key's scale.
class Composer {
 public:
  explicit Composer(std::uint64_t seed) : random_(seed), channels_(random_.permutation(9)) {
    song_.key.tonic = pick(12);
    song_.key.minor = pick(3) == 0;
    song_.score.tempos.push_back({.microseconds = 60'000'000 / (70 + pick(100))});
    const int phrases = 4 + pick(8);
    for (int phrase = 0; phrase < phrases; ++phrase) {
      const int second = pick(2) == 0 ? 3 : 5;
      roots_.insert(roots_.end(), {0, second, 4, 0});
    }
  }

  SyntheticSong compose() {
    constexpr int leads[] = {0, 11, 65, 73, 75, 80}, pads[] = {0, 4, 19, 48, 52, 89};
    start_track("Melody", leads[pick(6)]);
    song_.melody_channel = part_.channel;
    add_tune();
    start_track("Chords", pads[pick(6)]);
    add_pattern(8, {0}, 48, 60);
    start_track("Arpeggio", 24 + pick(4));
    add_pattern(1, {0, 2, 4, 7}, 48, 60);
    start_track("Bass", 32 + pick(4));
    add_pattern(2, {0, 0, 4, 0}, 24, 85);
    start_track("Drums", 0);
    add_drums();
    return std::move(song_);
  }

 private:
  int pick(int count) { return static_cast<int>(random_.below(count)); }
  int bars() const { return static_cast<int>(roots_.size()); }

  void start_track(const char* name, int program) {
    part_.track = song_.score.tracks.size();
    part_.channel = channels_[part_.track];
    part_.program = program;
    song_.score.tracks.push_back({name, midi::Ticks(bars() * bar)});
  }

  void add_note(int start, int length, int pitch, int velocity) {
    midi::Note& note = song_.score.notes.emplace_back(part_);
    note.start = midi::Ticks(start);
    note.end = midi::Ticks(start + length - 20);
    note.pitch = pitch;
    note.velocity = velocity;
  }

  /// After an introduction, phrases of two bars that move by small steps and end with a breath.
  void add_tune() {
    int degree = 4;
    for (int phrase = 2 * bar; phrase < bars() * bar; phrase += 2 * bar) {
      for (int time = pick(3) * eighth; time < 12 * eighth;) {
        const int length = (1 + pick(5) / 3) * eighth;
        degree = std::clamp(degree + pick(5) - 2, 0, 8);
        add_note(phrase + time, length, 60 + song_.key.pitch_of(degree), 95 + pick(15));
        time += length;
      }
    }
  }

  /// A note every `eighths`, in turn these degrees above the bar's root; a triad if there is one.
  void add_pattern(int eighths, std::vector<int> degrees, int octave, int velocity) {
    const int length = eighths * eighth;
    for (int i = 0; i * length < bars() * bar; ++i) {
      const int degree = roots_[i * length / bar] + degrees[i % degrees.size()];
      for (int above = 0; above <= (degrees.size() == 1 ? 4 : 0); above += 2) {
        add_note(i * length, length, octave + song_.key.pitch_of(degree + above), velocity);
      }
    }
  }

  void add_drums() {
    constexpr int kick = 36, snare = 38, hi_hat = 42;
    part_.channel = midi::drum_channel;
    for (int i = 0; i < bars() * 8; ++i) {
      add_note(i * eighth, eighth, i % 2 == 1 ? hi_hat : i % 4 == 0 ? kick : snare, 80);
    }
  }

  Random random_;
  std::vector<std::size_t> channels_;
  std::vector<int> roots_;  // Of each bar's chord.
  midi::Note part_;         // The track, channel and program being written.
  SyntheticSong song_;
};

}  // namespace

SyntheticSong synthetic_song(std::uint64_t seed) { return Composer(seed).compose(); }

}  // namespace neuma::melody
