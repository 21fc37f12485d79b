// Labels music as it plays. Standard input is raw 16-bit samples, and each 30 s give a line.
//
//     examples/stream                              listens to synthetic music
//     examples/stream MODEL [RATE [CHANNELS]]      by default 44100 Hz, in stereo
//     ffmpeg -i song.mp3 -f s16le -ar 44100 -ac 2 - | examples/stream genre
#include <neuma/base/error.h>
#include <neuma/tasks/embed/audio_stream.h>
#include <neuma/tasks/genre/synthetic.h>
#include <neuma/tasks/shipped.h>

#include <cstdio>

#if defined(_WIN32)
#include <fcntl.h>
#include <io.h>
#endif

using namespace neuma;

namespace {

void tell(const embed::AudioStream& stream) {
  const std::size_t now = nn::argmax(stream.latest());
  std::printf("block %zu: %s (%.3f)    so far: %s (%.3f)%s\n", stream.blocks(),
              printable(stream.labels()[now]).c_str(), stream.latest()[now],
              printable(stream.labels()[stream.label()]).c_str(), stream.scores()[stream.label()],
              stream.unfamiliar() ? "  unfamiliar" : "");
  std::fflush(stdout);
}

void listen_to_synthetic_music() {
  std::puts("A synthetic house track and a synthetic ballad, for the shipped genre model.");
  std::puts("To label standard input, name a model: examples/stream genre 44100 2 < song.raw");
  embed::AudioStream stream(load_model("genre"),
                            {genre::synthetic_rate, 1, embed::Timing::may_block});
  for (const genre::Style style : {genre::Style::house, genre::Style::ballad}) {
    if (stream.push(genre::synthesize(style, 30, 1))) tell(stream);
  }
  if (stream.flush()) tell(stream);
}

void listen_to_input(embed::AudioStream& stream) {
#if defined(_WIN32)
  _setmode(_fileno(stdin), _O_BINARY);
#endif
  constexpr std::size_t block = 256;
  const std::size_t channels = stream.channels();
  std::vector<std::int16_t> heard(block * channels);
  std::vector<float> samples(heard.size());
  while (const std::size_t frames = std::fread(heard.data(), 2 * channels, block, stdin)) {
    for (std::size_t i = 0; i < frames * channels; ++i)
      samples[i] = static_cast<float>(heard[i]) / 32768;
    if (stream.push({samples.data(), frames * channels})) tell(stream);
  }
  if (stream.flush()) tell(stream);
  if (!stream.has_label()) std::puts("no label: too little evidence");
}

int number_in(const char* text) {
  const std::int64_t number = parse_integer(text).value_or(0);
  if (number < 1 || number > 10'000'000) fail("expected a rate or channels, found \"", text, '"');
  return static_cast<int>(number);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 1) {
    listen_to_synthetic_music();
    return 0;
  }
  // A pipe can wait. An audio callback needs `Timing::real_time` or `Timing::deferred`.
  embed::AudioStream stream(load_model(argv[1]), {.rate = argc > 2 ? number_in(argv[2]) : 44100,
                                                  .channels = argc > 3 ? number_in(argv[3]) : 2,
                                                  .timing = embed::Timing::may_block});
  listen_to_input(stream);
  return 0;
} catch (const Error& error) {
  std::fprintf(stderr, "stream: %s\n", printable(error.what()).c_str());
  return 1;
}
