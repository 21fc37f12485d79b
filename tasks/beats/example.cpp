#include <neuma/audio/reader.h>
#include <neuma/base/files.h>
#include <neuma/tasks/beats/example.h>

namespace neuma::beats {

// The numbers are the kind, the count of beats and that of parts; the beats; and the parts' frames.
constexpr std::size_t example_heading = 3;

Example::Example(std::span<const float> numbers) : kind(static_cast<Kind>(numbers[0])) {
  const auto count = static_cast<std::size_t>(numbers[1]);
  const auto parts = static_cast<std::size_t>(numbers[2]);
  numbers = numbers.subspan(example_heading);
  for (std::size_t n = 0; n < count; ++n)
    beats.push_back({numbers[2 * n], static_cast<int>(numbers[2 * n + 1])});
  numbers = numbers.subspan(2 * count);
  const std::span frames(reinterpret_cast<const Frame*>(numbers.data()),
                         numbers.size() / frame_size);
  sound = frames.first(frames.size() / parts);
  drums = frames.subspan(sound.size());
}

std::vector<float> Example::pack(Kind kind, std::span<const Beat> beats,
                                 std::span<const Frame> sound, std::span<const Frame> drums) {
  std::vector<float> numbers = {static_cast<float>(kind), static_cast<float>(beats.size()),
                                drums.empty() ? 1.0F : 2.0F};
  numbers.reserve(example_heading + 2 * beats.size() + (sound.size() + drums.size()) * frame_size);
  for (const Beat& beat : beats)
    numbers.insert(numbers.end(),
                   {static_cast<float>(beat.time), static_cast<float>(beat.position)});
  for (const std::span<const Frame> part : {sound, drums}) {
    for (const Frame& frame : part) numbers.insert(numbers.end(), frame.begin(), frame.end());
  }
  return numbers;
}

std::vector<Frame> Example::mix() const {
  std::vector<Frame> frames(sound.begin(), sound.end());
  for (std::size_t t = 0; t < drums.size(); ++t) {
    for (std::size_t b = 0; b < frame_size; ++b) frames[t][b] += drums[t][b];
  }
  return frames;
}

std::vector<Frame> spectrogram_of(std::span<const float> samples) {
  Spectrogram spectrogram;
  std::vector<Frame> frames;
  spectrogram.push(samples, frames);
  spectrogram.finish(frames);
  return frames;
}

std::vector<float> read_recording(const std::string& path) {
  const std::string annotation = annotation_path(path);
  const bool is_annotated = exists(annotation);
  const std::vector<Beat> beats = is_annotated ? read_annotation(annotation) : std::vector<Beat>();
  audio::Reader reader(path);
  Spectrogram spectrogram;
  std::vector<Frame> frames;
  audio::stream_mono(reader, sample_rate, highest_hertz,
                     [&](std::span<const float> block) { spectrogram.push(block, frames); });
  spectrogram.finish(frames);
  return Example::pack(is_annotated ? Example::Kind::annotated : Example::Kind::unlabelled, beats,
                       frames);
}

}  // namespace neuma::beats
