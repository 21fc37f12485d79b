// The part of a collection's report that sets its melodies against its other parts.
#include <neuma/nn/classic/lda.h>
#include <neuma/tasks/corpus/pages.h>

#include <algorithm>
#include <set>

namespace neuma::corpus {
namespace {

using namespace train;

/// Melodies first, so that they get the first colour.
Figure melody_histogram(std::string title, std::string axis, std::span<const int> is_melody,
                        FunctionRef<double(std::size_t)> value_of) {
  std::vector<Group> groups = {{"melodies"}, {"other parts"}};
  for (std::size_t i = 0; i < is_melody.size(); ++i)
    groups[1 - is_melody[i]].values.push_back(value_of(i));
  return histogram({std::move(title), {std::move(axis)}, {"% of its parts"}}, groups,
                   Heights::percent_of_group);
}

}  // namespace

void add_melodies(Page& page, const Table& catalogue, std::span<const std::size_t> rows,
                  std::span<const Analysis> analyses, const melody::Finder& finder) {
  constexpr const char* meanings[] = {"% of its program's parts that are melodies",
                                      "distinct rhythms of its bars",
                                      "repeated notes",
                                      "moves of 1 to 3 semitones",
                                      "moves of 4 or more semitones",
                                      "mean pitch"};
  std::vector<float> features;
  std::vector<int> is_melody;
  const std::size_t file = catalogue.column("file");
  std::set<std::string_view> files;
  for (const std::size_t row : rows) files.insert(catalogue.cell(row, file));
  bool has_pieces = false;
  for (const Analysis& piece : analyses) {
    if (piece.recording || !files.contains(valid_utf8(piece.file))) continue;
    has_pieces = true;
    for (const melody::Candidate& part : piece.parts.candidates) {
      const auto add = [&](auto... values) { (features.push_back(values), ...); };
      add(finder.program_rates()[part.program], part.rpat, part.zeros, part.steps, part.jumps,
          part.pavg);
      is_melody.push_back(&part == piece.parts.melody());
    }
  }
  if (!has_pieces) return;
  const std::size_t melodies = std::count(is_melody.begin(), is_melody.end(), 1);
  const std::size_t others = is_melody.size() - melodies;
  page.heading("Melody");
  page.paragraph(cat("The melody model chose ", counted(melodies, "part"), " as melodies and left ",
                     others, " others. These are its choices, not known answers."));
  if (melodies == 0 || others == 0) return;

  const nn::Tensor x({is_melody.size(), std::size(meanings)}, features);
  for (std::size_t i = 0; i < x.columns(); ++i) {
    page.add(melody_histogram(melody::lda_feature_names[i], meanings[i], is_melody,
                              [&](std::size_t row) { return x(row, i); }));
  }
  const std::vector<float> equal_priors = {1.0F / others, 1.0F / melodies};
  const nn::Lda lda = nn::Lda::classifier(x, is_melody, 2, {.class_weights = equal_priors});
  const auto discriminant = [&](std::size_t row) {
    double sum = lda.intercepts()[1] - lda.intercepts()[0];
    for (std::size_t i = 0; i < x.columns(); ++i) {
      sum += (lda.coefficients()(1, i) - lda.coefficients()(0, i)) * x(row, i);
    }
    return sum;
  };
  page.add(melody_histogram("Along the discriminant", "log odds of being a melody", is_melody,
                            discriminant),
           "A linear discriminant of the six features, fitted to these parts with equal priors.");
}

}  // namespace neuma::corpus
