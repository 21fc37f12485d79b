// Harmonizing synthetic tunes with the shipped model.
#include <neuma/tasks/chorale/harmonize.h>
#include <neuma/tasks/chorale/synthetic.h>
#include <neuma/tasks/chorale/voices.h>
#include <neuma/tasks/shipped.h>

#include <benchmark/benchmark.h>

using namespace neuma;

namespace {

/// The argument is the number of bars.
void harmonize(benchmark::State& state) {
  const nn::ModelFile model = load_model("chorale");
  chorale::Network network(model);
  midi::Score tune;
  for (std::int64_t bar = 0; bar < state.range(0); bar += 8) {
    const midi::Ticks start(4 * bar * tune.ppq);
    const std::vector<chorale::Voice> voices = chorale::voices_of(chorale::synthetic_chorale(bar));
    for (const midi::Note& note : voices[chorale::soprano])
      tune.notes.push_back({start + note.start, start + note.end, note.pitch});
  }
  while (state.KeepRunning()) benchmark::DoNotOptimize(chorale::harmonize(network, tune));
}
BENCHMARK(harmonize)->Arg(16)->Arg(96)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
