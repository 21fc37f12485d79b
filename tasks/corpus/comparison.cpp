#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/base/ranking.h>
#include <neuma/midi/file.h>
#include <neuma/tasks/corpus/comparison.h>
#include <neuma/tasks/corpus/pages.h>
#include <neuma/train/report/charts.h>

#include <algorithm>
#include <cmath>
#include <mutex>

namespace neuma::corpus {
namespace {

using Kind = ShareTests::Kind;

struct Duration {
  std::string_view name;
  double beats;
};
constexpr Duration note_values[NoteCounts::durations] = {
    {"1/8", 0.125}, {"1/6", 1 / 6.0}, {"1/4", 0.25}, {"1/3", 1 / 3.0}, {"3/8", 0.375},
    {"1/2", 0.5},   {"2/3", 2 / 3.0}, {"3/4", 0.75}, {"1", 1},         {"3/2", 1.5},
    {"2", 2},       {"3", 3},         {"4", 4},      {"6", 6},         {"8", 8}};

/// Nearest by ratio.
std::size_t nearest_value(double beats) {
  std::size_t n = 0;
  while (n + 1 < NoteCounts::durations &&
         beats * beats > note_values[n].beats * note_values[n + 1].beats)
    ++n;
  return n;
}

void run_tests(ShareTests& table, double m, double n) {
  std::erase_if(table.kinds, [](const Kind& kind) { return kind.a + kind.b == 0; });
  for (Kind& kind : table.kinds) {
    const double pooled = static_cast<double>(kind.a + kind.b) / (m + n);
    if (pooled == 1) continue;
    kind.z = (static_cast<double>(kind.a) / m - static_cast<double>(kind.b) / n) /
             std::sqrt(pooled * (1 - pooled) * (1 / m + 1 / n));
    kind.p = chi_squared_tail(kind.z * kind.z, 1);
    table.chi_squared += (1 - pooled) * kind.z * kind.z;
  }
  table.p = chi_squared_tail(table.chi_squared, table.degrees());
  table.cramers_v = std::sqrt(table.chi_squared / (m + n));
}

/// The kinds with the largest |z|, largest first.
std::vector<Kind> most_different(const std::vector<Kind>& kinds, std::size_t count) {
  std::vector<double> sizes;
  for (const Kind& kind : kinds) sizes.push_back(std::abs(kind.z));
  std::vector<Kind> result;
  for (const std::size_t i : largest_first(sizes, count)) result.push_back(kinds[i]);
  return result;
}

double percent(std::size_t count, const NoteCounts& of) {
  return 100 * static_cast<double>(count) / static_cast<double>(of.notes);
}

std::string p_text(double p) {
  if (p < 1e-300) return "p < 1e-300";
  return "p = " + (p >= 0.001 ? fixed(p, 3) : train::short_number(p));
}

std::string verdict_of(const ShareTests& table) {
  return cat("chi-squared ", fixed(table.chi_squared, 1), " on ",
             counted(table.degrees(), "degree"), " of freedom, ", p_text(table.p), ", Cramer's V ",
             fixed(table.cramers_v, 3));
}

train::Figure pair_chart(const NoteCounts& counts, const std::string& name, std::size_t low,
                         std::size_t high) {
  std::vector<float> shares;
  train::Axis values{"duration in quarter notes", -0.5, NoteCounts::durations - 0.5};
  for (std::size_t duration = 0; duration < NoteCounts::durations; ++duration) {
    values.ticks.push_back(
        {static_cast<double>(duration), std::string(note_values[duration].name)});
    for (std::size_t pitch = low; pitch <= high; ++pitch)
      shares.push_back(static_cast<float>(percent(counts.at(pitch, duration), counts)));
  }
  const train::Axis pitches{"MIDI pitch", static_cast<double>(low) - 0.5,
                            static_cast<double>(high) + 0.5};
  return train::heat_map_chart({name, values, pitches}, shares, high - low + 1, "% of notes");
}

}  // namespace

void NoteCounts::add(const midi::Score& score) {
  ++files;
  for (const midi::Note& note : score.notes) {
    if (note.is_drum()) continue;
    ++counts_[note.pitch * durations + nearest_value(score.beats(note.duration()))];
    ++notes;
  }
}

void NoteCounts::add_files(std::span<const train::LabelledFile> list, train::Monitor& monitor,
                           bool strict) {
  std::mutex mutex;
  const auto read = [&](std::size_t i) {
    const midi::Score score = midi::read(list[i].path, {.strict = strict});
    const std::lock_guard lock(mutex);
    add(score);
  };
  train::for_each_file(list, monitor, read, [](std::size_t /*file*/) {});
}

// Q(k + 2) = Q(k) + h^(k/2) e^-h / Gamma(k/2 + 1) for h = chi^2 / 2, from Q(0) = 0 or from
// Q(1) = erfc(sqrt h). The terms are kept as logarithms, since the first ones may underflow.
double chi_squared_tail(double chi_squared, std::size_t degrees) {
  if (degrees == 0 || chi_squared <= 0) return 1;
  const double h = chi_squared / 2;
  const bool odd = degrees % 2 == 1;
  double tail = odd ? std::erfc(std::sqrt(h)) : 0;
  double log_term = (odd ? math::log(2 * std::sqrt(h / math::pi)) : 0) - h;
  for (std::size_t k = degrees % 2; k < degrees; k += 2) {
    tail += math::exp(log_term);
    log_term += math::log(h / (static_cast<double>(k) / 2 + 1));
  }
  return std::min(tail, 1.0);
}

Comparison::Comparison(NoteCounts first, NoteCounts second)
    : a(std::move(first)), b(std::move(second)), tables{{"pitch"}, {"duration"}, {"pair"}} {
  for (const Duration& value : note_values) tables[1].kinds.push_back({std::string(value.name)});
  for (int pitch = 0; pitch < midi::pitch_count; ++pitch) {
    Kind& of_pitch = tables[0].kinds.emplace_back(Kind{pitch_name(pitch)});
    for (std::size_t duration = 0; duration < NoteCounts::durations; ++duration) {
      const Kind pair{cat(of_pitch.name, ' ', note_values[duration].name), a.at(pitch, duration),
                      b.at(pitch, duration)};
      for (Kind* sum : {&of_pitch, &tables[1].kinds[duration]}) {
        sum->a += pair.a;
        sum->b += pair.b;
      }
      tables[2].kinds.push_back(pair);
    }
  }
  for (ShareTests& table : tables)
    run_tests(table, static_cast<double>(a.notes), static_cast<double>(b.notes));
}

std::string Comparison::text() const {
  std::string result = cat("A: ", counted(a.notes, "note"), " in ", counted(a.files, "file"),
                           "; B: ", counted(b.notes, "note"), " in ", counted(b.files, "file"),
                           ". Durations are in quarter notes.\n");
  for (const ShareTests& table : tables) {
    result +=
        cat('\n', table.name, ": ", verdict_of(table), "\n             % of A  % of B       z\n");
    for (const Kind& kind : most_different(table.kinds, 5)) {
      result += cat("  ", pad_right(kind.name, 9), pad_left(fixed(percent(kind.a, a), 2), 8),
                    pad_left(fixed(percent(kind.b, b), 2), 8), pad_left(fixed(kind.z, 1), 8), "  ",
                    p_text(kind.p), '\n');
    }
  }
  return result;
}

Json Comparison::json() const {
  Json result = Json::object(
      {{"files_a", a.files}, {"files_b", b.files}, {"notes_a", a.notes}, {"notes_b", b.notes}});
  for (const ShareTests& table : tables) {
    Json z = Json::object();
    for (const Kind& kind : table.kinds) z.set(kind.name, kind.z);
    result.set(table.name, Json::object({{"chi_squared", table.chi_squared},
                                         {"degrees", table.degrees()},
                                         {"p", table.p},
                                         {"cramers_v", table.cramers_v},
                                         {"z", z}}));
  }
  return result;
}

train::Page Comparison::page(const std::string& name_a, const std::string& name_b) const {
  train::Page result(cat(name_a, " against ", name_b));
  result.paragraph(
      cat(counted(a.notes, "note"), " against ", b.notes,
          ". The tests take each note as an independent draw, which notes of one "
          "piece are not, so p is too small; Cramer's V gives the size of a difference."));
  const auto add_charts = [&](const std::vector<Kind>& kinds, const std::string& axis) {
    std::vector<std::string> names;
    std::vector<train::Group> shares = {{name_a}, {name_b}};
    train::Group z;
    for (const Kind& kind : kinds) {
      names.push_back(kind.name);
      shares[0].values.push_back(percent(kind.a, a));
      shares[1].values.push_back(percent(kind.b, b));
      z.values.push_back(kind.z);
    }
    const bool wide = kinds.size() > NoteCounts::durations;
    result.add(train::bar_chart({"Shares", {axis}, {"% of notes"}, wide}, names, shares));
    result.add(train::bar_chart({"Two-proportion z", {axis}, {"z"}, wide}, names, {z}),
               cat("Above zero: more common in ", name_a, '.'));
  };
  const auto add_heading = [&](std::string_view heading, const ShareTests& table) {
    result.heading(heading);
    result.paragraph(verdict_of(table));
  };
  add_heading("Pitch", tables[0]);
  add_charts(tables[0].kinds, "pitch");
  add_heading("Duration", tables[1]);
  add_charts(tables[1].kinds, "duration in quarter notes");

  add_heading("Pitch and duration", tables[2]);
  std::size_t low = midi::pitch_count;
  std::size_t high = 0;
  for (std::size_t cell = 0; cell < midi::pitch_count * NoteCounts::durations; ++cell) {
    const std::size_t pitch = cell / NoteCounts::durations;
    const std::size_t duration = cell % NoteCounts::durations;
    if (a.at(pitch, duration) + b.at(pitch, duration) == 0) continue;
    low = std::min(low, pitch);
    high = pitch;
  }
  result.add(pair_chart(a, name_a, low, high));
  result.add(pair_chart(b, name_b, low, high));
  add_charts(most_different(tables[2].kinds, 16), "the pairs that differ most");
  return result;
}

}  // namespace neuma::corpus
