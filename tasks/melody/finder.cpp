#include <neuma/base/error.h>
#include <neuma/tasks/melody/finder.h>
#include <neuma/tasks/melody/lifter.h>
#include <neuma/tasks/shipped.h>

#include <algorithm>
#include <limits>
#include <numeric>

namespace neuma::melody {
namespace {

/// Below this score, the trees' best part is taken for accompaniment.
constexpr float least_melody_score = 0.03F;

/// Whether a part only repeats the features of its strand's main part.
bool is_follower(Scale scale, const nn::Tensor& features, std::size_t part) {
  return scale == Scale::relative && features.row(part).back() != 0;
}

/// Fills the right half of each row with how far each feature exceeds the best of the other
/// strands.
void add_leads(nn::Tensor& x, std::span<const std::size_t> strands) {
  const std::size_t width = x.columns() / 2;
  for (std::size_t column = 0; column < width && strands.size() > 1; ++column) {
    float best = -std::numeric_limits<float>::infinity(), second = best;
    for (const std::size_t row : strands) {
      second = std::max(second, std::min(best, x(row, column)));
      best = std::max(best, x(row, column));
    }
    for (std::size_t row = 0; row < x.rows(); ++row) {
      x(row, width + column) = x(row, column) - (x(row, column) == best ? second : best);
    }
  }
}

std::vector<std::string> names_for(Method method, Scale scale) {
  if (method == Method::trees) return feature_names(scale);
  return {std::begin(lda_feature_names), std::end(lda_feature_names)};
}

const char* name_of(Method method) { return method == Method::lda ? "lda" : "trees"; }

/// Best first. The music breaks ties, and not the order of the tracks.
std::vector<std::size_t> order_of(const nn::Tensor& features, std::span<const float> scores) {
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
    if (scores[a] > scores[b] || scores[a] < scores[b]) return scores[a] > scores[b];
    return std::ranges::lexicographical_compare(features.row(a), features.row(b));
  });
  return order;
}

/// Music for one kind of instrument has a tune however little it is like a song's, unless that
/// instrument is a bass.
bool is_solo(const nn::Tensor& features) {
  const float program = features(0, column::program);
  for (std::size_t i = 1; i < features.rows(); ++i) {
    if (features(i, column::program) != program) return false;
  }
  return program < 32 || program > 39;
}

/// The trees have learned from songs, where a single line under chords is the bass. In a duet or a
/// trio it may be the tune, so there the lifter has the last word.
std::size_t reconsidered(std::size_t choice, const midi::Score& score, const Measures& measures) {
  constexpr std::size_t most_notes = 200;
  const std::vector<Channel>& parts = measures.channels;
  if (parts.size() > 3 || measures.features(choice, column::single) > 0.6F) return choice;
  Notes tune;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (measures.features(i, column::single) < 0.9F) continue;
    if (tune.empty()) {
      Notes notes = midi::pitched_notes(score);
      sort_notes(notes);
      notes.resize(std::min(notes.size(), most_notes));
      tune = Lifter::shipped().lift(notes, score.ppq);
    }
    const std::size_t votes = std::ranges::count_if(tune, [&](const midi::Note& note) {
      return note.track == parts[i].track && note.address() == parts[i].address();
    });
    if (2 * votes > tune.size()) return i;
  }
  return choice;
}

}  // namespace

nn::Tensor inputs_of(Method method, Scale scale, const nn::Tensor& features,
                     const ProgramRates& rates) {
  const bool lda = method == Method::lda;
  const std::size_t width = features.columns() - (scale == Scale::relative ? 1 : 0);
  nn::Tensor x({features.rows(), lda ? std::size(lda_feature_names) : 2 * (1 + width)});
  std::vector<std::size_t> strands;
  for (std::size_t i = 0; i < x.rows(); ++i) {
    if (!is_follower(scale, features, i)) strands.push_back(i);
    const std::span<const float> row = features.row(i).first(width);
    const std::span<const float> used = lda ? row.subspan(column::rpat, x.columns() - 1) : row;
    x(i, 0) = rates[static_cast<int>(row[column::program])];
    std::copy(used.begin(), used.end(), &x(i, 1));
  }
  if (!lda) add_leads(x, strands);
  return x;
}

Finder::Finder(Method method, std::shared_ptr<const nn::Predictor> predictor,
               const ProgramRates& rates)
    : method_(method), scale_(scale_for(method)), predictor_(std::move(predictor)), rates_(rates) {}

Finder::Finder(const nn::ModelFile& file) {
  const Json* method = file.info.find("melody_method");
  if (method == nullptr) fail("not a melody model");
  method_ = method->string() == name_of(Method::lda) ? Method::lda : Method::trees;
  const std::vector<std::string> inputs = file.info["inputs"].strings();
  scale_ = inputs == names_for(method_, Scale::absolute) ? Scale::absolute : Scale::relative;
  if (inputs != names_for(method_, scale_)) {
    fail("this melody model was trained on other features than this version measures");
  }
  const nn::Tensor rates = file.extras.floats("program_rates", {rates_.size()});
  std::copy(rates.begin(), rates.end(), rates_.begin());
  if (file.parts().size() != 1)
    fail("expected 1 part in a melody model, found ", file.parts().size());
  predictor_ = file.parts()[0].predictor;
}

nn::ModelFile Finder::to_file() const {
  nn::ModelFile file;
  file.info.set("melody_method", name_of(method_));
  file.info.set("inputs", Json::array(names_for(method_, scale_)));
  file.extras.add("program_rates", {rates_.size()}, rates_);
  file.add("melody", predictor_);
  return file;
}

std::vector<std::string> Finder::input_names() const {
  std::vector<std::string> names = names_for(method_, scale_);
  if (method_ == Method::lda) return names;
  if (scale_ == Scale::relative) names.pop_back();
  names.insert(names.begin(), lda_feature_names[0]);
  for (const std::string& name : std::vector(names)) names.push_back("lead in " + name);
  return names;
}

std::vector<float> Finder::scores(const nn::Tensor& features) const {
  const nn::Tensor both = predictor_->predict(inputs_of(method_, scale_, features, rates_));
  if (both.columns() != 2) fail("expected 2 classes in a melody model, found ", both.columns());
  std::vector<float> result(both.rows());
  for (std::size_t i = 0; i < both.rows(); ++i) result[i] = both(i, 1);
  return result;
}

std::optional<std::size_t> Finder::choose(const nn::Tensor& features,
                                          std::span<const float> scores) const {
  const std::vector<std::size_t> order = order_of(features, scores);
  if (order.empty()) return std::nullopt;
  if (method_ == Method::trees) {
    const bool solo = scale_ == Scale::relative && is_solo(features);
    if (scores[order[0]] < least_melody_score && !solo) return std::nullopt;
    return order[0];
  }
  // Shlien's rule: the best of the top three that is not a bass and plays for long enough.
  for (const std::size_t i : std::span(order).first(std::min<std::size_t>(order.size(), 3))) {
    if (features(i, column::pavg) >= 45 && features(i, column::activity) >= 0.3F) return i;
  }
  return std::nullopt;
}

Ranking Finder::rank(const midi::Score& score) const {
  const Measures measures = measure(score, scale_);
  if (measures.channels.empty()) return {};
  const std::vector<float> chances = scores(measures.features);
  const std::size_t none = chances.size();
  std::size_t choice =
      has_enough_notes(score) ? choose(measures.features, chances).value_or(none) : none;
  if (choice != none && scale_ == Scale::relative) choice = reconsidered(choice, score, measures);
  Ranking ranking;
  ranking.candidates.reserve(chances.size());
  for (const std::size_t i : order_of(measures.features, chances)) {
    if (i == choice) ranking.chosen = ranking.candidates.size();
    ranking.candidates.push_back({measures.channels[i], chances[i]});
  }
  return ranking;
}

Finder load_finder(const std::string& model) {
  const nn::ModelFile file = load_model(model);
  return at_place(model, [&] { return Finder(file); });
}

}  // namespace neuma::melody
