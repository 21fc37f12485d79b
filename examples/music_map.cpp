// Lets classes form by themselves: lays out a collection so that similar pieces lie together, and
// finds its clusters, without any labels.
//
//     examples/music_map           makes synthetic house and jungle tracks, and maps those
//     examples/music_map music     maps your own MIDI files, or your recordings
#include <neuma/api/outputs.h>
#include <neuma/audio/reader.h>
#include <neuma/base/error.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/map/map.h>
#include <neuma/train/report/progress.h>

#include <cstdio>

using namespace neuma;

int main(int argc, char** argv) try {
  api::check_output("music_map.html");
  const std::string folder = argc > 1 ? argv[1] : genre::write_synthetic_tracks("synthetic-music");
  train::ProgressBar progress(audio::missing_decoders);

  std::vector<train::LabelledFile> files =
      train::list_files({&folder, 1}, map::endings(), progress);
  if (files.empty()) return progress.finish();
  const map::Kind kind = map::commoner_kind(files);
  const map::Map chart(map::read_collection(std::move(files), kind, progress));
  progress.erase();

  std::printf("%s in %s: %s", argc > 1 ? "Music" : "Synthetic tracks", printable(folder).c_str(),
              chart.text().c_str());
  chart.page().save("music_map.html");
  std::puts("\nSaved the map. Open music_map.html in a browser.");
  return progress.finish();
} catch (const Error& error) {
  std::fprintf(stderr, "music_map: %s\n", printable(error.what()).c_str());
  return 1;
}
