// What a file's tags say, as ffmpeg reads them: ID3, Vorbis comments, MP4 atoms, RIFF INFO.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace neuma::audio {

/// Any bytes but zeros, line breaks included. Empty where the file has no such tag.
struct Tags {
  std::string artist, title, genre;
};

/// For each file, from one run of ffmpeg if it can open them all. Nothing is decoded. None for a
/// file in which it finds no sound, for a pipe, and without ffmpeg.
std::vector<std::optional<Tags>> read_tags(std::span<const std::string> paths);

}  // namespace neuma::audio
