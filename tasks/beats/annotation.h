// Lists of beats, as NAME.beats holds them beside a recording, and how well two of them agree.
#pragma once

#include <neuma/tasks/beats/tracker.h>

#include <string>
#include <string_view>

namespace neuma::beats {

inline constexpr std::string_view annotation_ending = ".beats";

struct Beat {
  double time = 0;   // In seconds.
  int position = 0;  // In its bar, from 1; zero if that is unknown.
};

/// "a/b.beats" for "a/b.ogg".
std::string annotation_path(std::string_view recording);
/// A line has a time and perhaps a position. An empty file says that there is no pulse.
std::vector<Beat> read_annotation(const std::string& path);
std::string annotation_text(const Grid& grid);

/// The F-measure of rising times within 70 ms, without the first 5 s, as mir_eval has it: Raffel
/// and others, "mir_eval: A Transparent Implementation of Common MIR Metrics". Negative if that
/// leaves no true time.
double f_measure(std::span<const double> truth, std::span<const double> found);
/// 60 over the mean of the intervals within 20% of their median. There are at least two beats.
double annotated_tempo(std::span<const double> beats);

}  // namespace neuma::beats
