// Each row goes through a set of files in memory: those in the folder that NEUMA_MIDI names, or
// else synthetic songs, whose regularity flatters the reader. bench/peers/midi.py times the peers.
#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/midi/file.h>
#include <neuma/midi/fingerprint.h>
#include <neuma/midi/synthesiser.h>
#include <neuma/tasks/melody/synthetic.h>

#include <benchmark/benchmark.h>

#include <cstdio>
#include <cstdlib>

using namespace neuma;

namespace {

const std::vector<std::string>& files() {
  static const std::vector<std::string> all = [] {
    std::vector<std::string> bytes;
    if (const char* folder = std::getenv("NEUMA_MIDI")) {
      for (const std::string& path : find_files(folder, midi::file_endings).paths) {
        bytes.push_back(read_file(path, midi::most_file_bytes));
        try {
          midi::parse(bytes.back());
        } catch (const Error& error) {
          std::fprintf(stderr, "%s: %s\n", path.c_str(), error.what());
          bytes.pop_back();
        }
      }
    } else {
      for (int i = 0; i < 100; ++i) bytes.push_back(midi::encode(melody::synthetic_song(i).score));
    }
    return bytes;
  }();
  return all;
}

void midi_parse(benchmark::State& state) {
  std::int64_t bytes = 0;
  for (const std::string& file : files()) bytes += std::ssize(file);
  for ([[maybe_unused]] auto step : state) {
    for (const std::string& file : files()) benchmark::DoNotOptimize(midi::parse(file));
  }
  state.SetBytesProcessed(bytes * state.iterations());
}

/// The items are notes, of at most 100 files.
template <class Work>
void time_scores(benchmark::State& state, const Work& work) {
  std::vector<midi::Score> scores;
  std::int64_t notes = 0;
  for (std::size_t i = 0; i < files().size() && i < 100; ++i) {
    notes += std::ssize(scores.emplace_back(midi::parse(files()[i])).notes);
  }
  for ([[maybe_unused]] auto step : state) {
    for (const midi::Score& score : scores) benchmark::DoNotOptimize(work(score));
  }
  state.SetItemsProcessed(notes * state.iterations());
}

void midi_encode(benchmark::State& state) { time_scores(state, midi::encode); }
void midi_key(benchmark::State& state) { time_scores(state, midi::find_key); }
void midi_fingerprint(benchmark::State& state) { time_scores(state, midi::fingerprint_of); }

/// The items are frames of sound, of the first file.
void midi_synthesise(benchmark::State& state) {
  const midi::Score score = midi::parse(files().at(0));
  std::int64_t frames = 0;
  for ([[maybe_unused]] auto step : state) {
    midi::synthesise(score, 44100,
                     [&](std::span<const float> block) { frames += std::ssize(block) / 2; });
  }
  state.SetItemsProcessed(frames);
}

}  // namespace

BENCHMARK(midi_parse)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(midi_encode)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(midi_key)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(midi_fingerprint)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(midi_synthesise)->UseRealTime()->Unit(benchmark::kMillisecond);
