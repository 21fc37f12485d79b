#include <neuma/base/error.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/roll.h>
#include <neuma/tasks/corpus/roll_features.h>

#include <algorithm>

namespace neuma::corpus {
namespace {

class RollFeatures : public FeatureKind {
 public:
  std::string_view name() const override { return "roll"; }
  std::string_view summary() const override {
    return "the piano roll: each pitch's velocity in each frame";
  }
  std::span<const std::string_view> endings() const override { return midi::file_endings; }

  std::vector<Setting> settings() const override {
    return {Setting::real("fps", 10, "frames a second", 0.001, 100'000),
            Setting::flag("binary", "1 for any velocity"),
            Setting::flag("sustain", "hold notes under the sustain and sostenuto pedals"),
            Setting::flag("chroma", "add up the octaves of each pitch class")};
  }

  std::vector<std::string> columns(const Settings& settings) const override {
    const bool chroma = settings.flag("chroma");
    std::vector<std::string> names(chroma ? 12 : midi::pitch_count);
    for (std::size_t i = 0; i < names.size(); ++i) names[i] = cat(chroma ? "pc" : "p", i);
    return names;
  }

  void extract(const Content& input, const Settings& settings, Sink sink) const override {
    midi::Score score = notes_of(input);
    if (settings.flag("sustain")) score = midi::apply_sustain(std::move(score));
    if (settings.flag("binary")) {
      for (midi::Note& note : score.notes) note.velocity = 1;
    }
    const midi::PianoRoll roll = midi::piano_roll(score, settings.real("fps"));
    if (roll.frames == 0) fail("it has no pitched notes");
    if (settings.flag("chroma")) return sink(midi::chroma(roll));
    constexpr std::size_t batch = 256 * midi::pitch_count;
    std::vector<float> rows;
    for (std::span rest(roll.velocities); !rest.empty(); rest = rest.subspan(rows.size())) {
      rows.assign(rest.data(), rest.data() + std::min(batch, rest.size()));
      sink(rows);
    }
  }

  Image picture(std::span<const float> rows, const Settings& settings) const override {
    const std::size_t bands = columns(settings).size(), frames = rows.size() / bands;
    return heat_map(rows, bands,
                    {.cell_width = std::clamp<std::size_t>(1200 / frames, 1, 8),
                     .cell_height = settings.flag("chroma") ? 16U : 4U});
  }
};

}  // namespace

const FeatureKind& roll_features() {
  static const RollFeatures kind;
  return kind;
}

}  // namespace neuma::corpus
