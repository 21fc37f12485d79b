// The report of a command that makes music: what was given and what came of it, to hear and to see.
#pragma once

#include <neuma/api/scores.h>

namespace neuma::api {

void save_music_page(const std::string& path, std::string_view title, std::string_view summary,
                     const midi::Score& score, MusicOutput::Marker marker);

}  // namespace neuma::api
