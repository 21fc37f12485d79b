#include <neuma/base/threads.h>
#include <neuma/midi/edit.h>
#include <neuma/midi/file.h>
#include <neuma/midi/roll.h>
#include <neuma/midi/tempo_map.h>
#include <neuma/tasks/corpus/analysis.h>

#include <algorithm>

namespace neuma::corpus {
namespace {

midi::TimeSignature main_time_signature(const midi::Score& score, midi::Ticks end) {
  struct Use {
    midi::TimeSignature signature;
    std::int64_t ticks = 0;
  };
  std::vector<Use> uses;
  midi::TimeSignature current;
  const auto use_until = [&](midi::Ticks time) {
    auto use = std::find_if(uses.begin(), uses.end(), [&](const Use& other) {
      return other.signature.numerator == current.numerator &&
             other.signature.denominator == current.denominator;
    });
    if (use == uses.end()) use = uses.insert(use, {current});
    use->ticks += (time - current.time).count;
  };
  for (const midi::TimeSignature& next : score.time_signatures) {
    if (next.time > end) break;
    if (next.time > current.time) use_until(next.time);
    current = next;
  }
  use_until(end);
  const auto shorter = [](const Use& a, const Use& b) { return a.ticks < b.ticks; };
  return std::max_element(uses.begin(), uses.end(), shorter)->signature;
}

void add_instruments(const midi::Score& score, Analysis& analysis) {
  std::array<bool, 256> played{};
  std::vector<char> channels(score.address_count());
  std::uint64_t velocities = 0, pitched = 0;
  for (const midi::Note& note : score.notes) {
    channels[note.address()] = 1;
    if (note.is_drum()) continue;
    played[note.program] = true;
    velocities += note.velocity;
    ++pitched;
  }
  analysis.channels = static_cast<int>(std::count(channels.begin(), channels.end(), 1));
  analysis.drums = pitched < score.notes.size();
  analysis.velocity = pitched > 0 ? static_cast<double>(velocities) / pitched : 0;
  for (int program = 0; program < 128; ++program) {
    if (played[program]) analysis.programs.push_back(program);
  }
}

}  // namespace

Analysis analyse(const midi::Score& score, const melody::Finder& finder) {
  const midi::TempoMap map(score);
  const midi::Ticks end = score.end(), music_end = score.notes_end();
  // The main tempo and time signature are those of the music, not of the silence around it.
  midi::Ticks start = music_end;
  for (const midi::Note& note : score.notes) start = std::min(start, note.start);
  const midi::Score meter = midi::slice(
      {.ppq = score.ppq, .tempos = score.tempos, .time_signatures = score.time_signatures}, start,
      music_end + midi::Ticks(1));
  Analysis analysis{.format = score.format,
                    .ppq = score.ppq,
                    .tracks = score.tracks.size(),
                    .notes = score.notes.size(),
                    .beats = score.beats(end),
                    .seconds = map.seconds(end).count,
                    .tempo = midi::TempoMap(meter).main_bpm(music_end - start),
                    .tempo_changes = map.changes(),
                    .tempo_events = score.tempos.size(),
                    .time_signature = main_time_signature(meter, music_end - start),
                    .quantization = midi::quantization_of(score),
                    .repairs = score.repairs,
                    .key = midi::find_key(score),
                    .pitch_classes = midi::pitch_class_shares(score),
                    .parts = finder.rank(score)};
  add_instruments(score, analysis);
  const auto outside = [&](midi::Key key) {
    double share = 0;
    for (int i = 0; i < 12; ++i) share += key.has(i) ? 0 : analysis.pitch_classes[i];
    return share;
  };
  analysis.non_diatonic = outside(analysis.key ? analysis.key->key : midi::Key{0});
  for (int tonic = 1; tonic < 12 && !analysis.key; ++tonic)
    analysis.non_diatonic = std::min(analysis.non_diatonic, outside({tonic}));
  return analysis;
}

std::vector<Analysis> analyse_files(std::span<const train::LabelledFile> files,
                                    const melody::Finder& finder, train::Monitor& monitor,
                                    AnalysisOptions options) {
  std::vector<Analysis> analyses(files.size());
  const auto read = [&](std::size_t i) {
    const midi::Score score = midi::read(files[i].path, {.strict = options.strict});
    analyses[i] = analyse(score, finder);
    if (options.fingerprints) analyses[i].fingerprint = midi::fingerprint_of(score);
  };
  const auto use = [&](std::size_t i) { analyses[i].file = files[i].path; };
  with_workers([&] { train::for_each_file(files, monitor, read, use); });
  std::erase_if(analyses, [](const Analysis& analysis) { return analysis.file.empty(); });
  return analyses;
}

}  // namespace neuma::corpus
