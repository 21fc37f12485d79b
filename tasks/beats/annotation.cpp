#include <neuma/base/error.h>
#include <neuma/base/files.h>
#include <neuma/base/ranking.h>
#include <neuma/tasks/beats/annotation.h>

#include <algorithm>
#include <cmath>

namespace neuma::beats {

std::string annotation_path(std::string_view recording) {
  recording.remove_suffix(file_ending(recording).size());
  return cat(recording, annotation_ending);
}

std::vector<Beat> read_annotation(const std::string& path) {
  std::string text(without_bom(read_file(path, 16 << 20)));
  std::replace(text.begin(), text.end(), '\t', ' ');
  std::vector<Beat> beats;
  std::size_t number = 0;
  for (std::string line : split(text, '\n')) {
    ++number;
    line = trim(line);
    if (line.empty() || line[0] == '#') continue;
    // A comma parts the columns, unless a space does: then it is a decimal comma, and is refused.
    const std::size_t gap = std::min(line.find(' '), line.size());
    const std::size_t end = line.find('.') < gap ? std::min(gap, line.find(',')) : gap;
    const std::string_view rest =
        trim(std::string_view(line).substr(std::min(end + 1, line.size())));
    const std::optional<double> time = parse_number(line.substr(0, end));
    const std::optional<double> position = rest.empty() ? 0 : parse_number(rest);
    if (!time || !position || !(std::abs(*time) < 1e6) || !(*position >= 0 && *position < 100) ||
        *position != std::floor(*position))
      fail(path, ": line ", number,
           ": expected seconds and perhaps a position in the bar, found \"",
           printable(line.substr(0, 40)), '"');
    if (!beats.empty() && *time < beats.back().time)
      fail(path, ": line ", number, ": the times must rise");
    if (beats.empty() || *time > beats.back().time)
      beats.push_back({*time, static_cast<int>(*position)});
  }
  return beats;
}

std::string annotation_text(const Grid& grid) {
  std::string text;
  for (std::size_t n = 0; n < grid.beats.size(); ++n)
    text += cat(fixed(grid.beats[n], 3), '\t', grid.positions[n], '\n');
  return text;
}

double f_measure(std::span<const double> truth, std::span<const double> found) {
  constexpr double start = 5, window = 0.07;
  auto a = std::lower_bound(truth.begin(), truth.end(), start);
  auto b = std::lower_bound(found.begin(), found.end(), start);
  if (a == truth.end()) return -1;
  const auto count = static_cast<double>((truth.end() - a) + (found.end() - b));
  double hits = 0;
  // On a line, pairing the earliest that can be paired gives the most pairs.
  while (a != truth.end() && b != found.end()) {
    if (std::abs(*a - *b) <= window) {
      ++hits, ++a, ++b;
    } else {
      ++(*a < *b ? a : b);
    }
  }
  return 2 * hits / count;
}

double annotated_tempo(std::span<const double> beats) {
  std::vector<double> intervals;
  for (std::size_t n = 1; n < beats.size(); ++n) intervals.push_back(beats[n] - beats[n - 1]);
  const double median = quantile(sorted(intervals), 0.5);
  double sum = 0, count = 0;
  for (const double interval : intervals) {
    if (std::abs(interval - median) > 0.2 * median) continue;
    sum += interval;
    ++count;
  }
  return count > 0 ? 60 * count / sum : 60 / median;
}

}  // namespace neuma::beats
