#include <neuma/base/error.h>
#include <neuma/base/ranking.h>
#include <neuma/midi/order.h>
#include <neuma/tasks/melody/finder.h>
#include <neuma/tasks/shipped.h>

#include <algorithm>
#include <limits>

namespace neuma::melody {
namespace {

/// Below this score, the trees' best part is taken for accompaniment.
constexpr float least_melody_score = 0.03F;

/// Fills the right half of each row with how far each feature exceeds the best of the other rows.
void add_leads(nn::Tensor& x) {
  const std::size_t width = x.columns() / 2;
  for (std::size_t column = 0; column < width && x.rows() > 1; ++column) {
    float best = -std::numeric_limits<float>::infinity(), second = best;
    for (std::size_t row = 0; row < x.rows(); ++row) {
      second = std::max(second, std::min(best, x(row, column)));
      best = std::max(best, x(row, column));
    }
    for (std::size_t row = 0; row < x.rows(); ++row) {
      x(row, width + column) = x(row, column) - (x(row, column) == best ? second : best);
    }
  }
}

std::vector<std::string> names_for(Method method) {
  if (method == Method::trees) return feature_names();
  return {std::begin(lda_feature_names), std::end(lda_feature_names)};
}

const char* name_of(Method method) { return method == Method::lda ? "lda" : "trees"; }

}  // namespace

nn::Tensor inputs_of(Method method, const nn::Tensor& features, const ProgramRates& rates) {
  const bool lda = method == Method::lda;
  nn::Tensor x(
      {features.rows(), lda ? std::size(lda_feature_names) : 2 * (1 + features.columns())});
  for (std::size_t i = 0; i < x.rows(); ++i) {
    const std::span<const float> row = features.row(i);
    const std::span<const float> used = lda ? row.subspan(column::rpat, x.columns() - 1) : row;
    x(i, 0) = rates[static_cast<int>(row[column::program])];
    std::copy(used.begin(), used.end(), &x(i, 1));
  }
  if (!lda) add_leads(x);
  return x;
}

Finder::Finder(Method method, std::shared_ptr<const nn::Predictor> predictor,
               const ProgramRates& rates)
    : method_(method), predictor_(std::move(predictor)), rates_(rates) {}

Finder::Finder(const nn::ModelFile& file) {
  const Json* method = file.info.find("melody_method");
  if (method == nullptr) fail("not a melody model");
  method_ = method->string() == name_of(Method::lda) ? Method::lda : Method::trees;
  if (file.info["inputs"].strings() != names_for(method_)) {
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
  file.info.set("inputs", Json::array(names_for(method_)));
  file.extras.add("program_rates", {rates_.size()}, rates_);
  file.add("melody", predictor_);
  return file;
}

std::vector<std::string> Finder::input_names() const {
  std::vector<std::string> names = names_for(method_);
  if (method_ == Method::lda) return names;
  names.insert(names.begin(), lda_feature_names[0]);
  for (const std::string& name : std::vector(names)) names.push_back("lead in " + name);
  return names;
}

std::vector<float> Finder::scores(const nn::Tensor& features) const {
  const nn::Tensor both = predictor_->predict(inputs_of(method_, features, rates_));
  if (both.columns() != 2) fail("expected 2 classes in a melody model, found ", both.columns());
  std::vector<float> result(both.rows());
  for (std::size_t i = 0; i < both.rows(); ++i) result[i] = both(i, 1);
  return result;
}

std::optional<std::size_t> Finder::choose(const nn::Tensor& features,
                                          std::span<const float> scores) const {
  const std::vector<std::size_t> order = largest_first(scores, 3);
  if (order.empty()) return std::nullopt;
  if (method_ == Method::trees) {
    if (scores[order[0]] < least_melody_score) return std::nullopt;
    return order[0];
  }
  // Shlien's rule: the best of the top three that is not a bass and plays for long enough.
  for (const std::size_t i : order) {
    if (features(i, column::pavg) >= 45 && features(i, column::activity) >= 0.3F) return i;
  }
  return std::nullopt;
}

Ranking Finder::rank(const midi::Score& score) const {
  const Measures measures = measure(score);
  if (measures.channels.empty()) return {};
  const std::vector<float> chances = scores(measures.features);
  const std::optional<std::size_t> choice = choose(measures.features, chances);
  Ranking ranking;
  ranking.candidates.reserve(chances.size());
  for (const std::size_t i : largest_first(chances)) {
    if (i == choice) ranking.chosen = ranking.candidates.size();
    ranking.candidates.push_back({measures.channels[i], chances[i]});
  }
  return ranking;
}

Finder load_finder(const std::string& model) {
  const nn::ModelFile file = load_model(model);
  return at_place(model, [&] { return Finder(file); });
}

midi::Score extract(const midi::Score& score, const Channel& part) {
  midi::Score tune = score;
  tune.repairs.clear();
  const bool listed = part.track < std::ssize(score.tracks);
  tune.tracks = {listed ? score.tracks[part.track] : midi::Track{}};
  std::erase_if(tune.notes, [&](const midi::Note& note) {
    return note.track != part.track || note.channel != part.channel;
  });
  // Any track's controllers act on the channel, but the notes already know their programs.
  std::erase_if(tune.controls, [&](const midi::Control& control) {
    return control.channel != part.channel ||
           (control.kind == midi::Control::Kind::program && control.track != part.track);
  });
  std::erase_if(tune.texts, [&](const midi::Text& text) {
    using Kind = midi::Text::Kind;
    return text.track != part.track && (text.kind == Kind::name || text.kind == Kind::instrument);
  });
  for (midi::Note& note : tune.notes) note.track = 0;
  for (midi::Control& control : tune.controls) control.track = 0;
  for (midi::Text& text : tune.texts) text.track = 0;
  midi::sort_by_time(tune.controls);
  midi::sort_by_time(tune.texts);
  return tune;
}

}  // namespace neuma::melody
