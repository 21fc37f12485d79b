#include <neuma/base/error.h>
#include <neuma/midi/order.h>
#include <neuma/tasks/melody/finder.h>

#include <algorithm>
#include <bit>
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

/// Shlien's rule: the best of the top three that is not a bass and plays for long enough.
std::optional<std::size_t> choose_by_rule(const std::vector<Candidate>& candidates) {
  for (std::size_t i = 0; i < candidates.size() && i < 3; ++i) {
    if (candidates[i].pavg >= 45 && candidates[i].activity >= 0.3) return i;
  }
  return std::nullopt;
}

std::vector<std::string> names_for(Method method) {
  if (method == Method::trees) return feature_names();
  return {std::begin(lda_feature_names), std::end(lda_feature_names)};
}

const char* name_of(Method method) { return method == Method::lda ? "lda" : "trees"; }

}  // namespace

nn::Tensor inputs_of(Method method, const Measures& measures, const ProgramRates& rates) {
  const std::size_t count = measures.features.names.size();
  const std::size_t width = method == Method::lda ? std::size(lda_feature_names) : 2 * (1 + count);
  nn::Tensor x({measures.channels.size(), width});
  for (std::size_t i = 0; i < x.rows(); ++i) {
    const Channel& channel = measures.channels[i];
    x(i, 0) = rates[channel.program];
    if (method == Method::trees) {
      std::copy_n(&measures.features.values[i * count], count, &x(i, 1));
    } else {
      x(i, 1) = channel.rpat;
      x(i, 2) = channel.zeros;
      x(i, 3) = channel.steps;
      x(i, 4) = channel.jumps;
      x(i, 5) = channel.pavg;
    }
  }
  if (method == Method::trees) add_leads(x);
  return x;
}

Finder::Finder(Method method, std::shared_ptr<const nn::Predictor> predictor,
               const ProgramRates& rates)
    : method_(method), predictor_(std::move(predictor)), rates_(rates) {}

Finder::Finder(const nn::ModelFile& file) {
  const Json* method = file.info.find("melody_method");
  if (method == nullptr) fail("not a melody model");
  method_ = method->string() == name_of(Method::lda) ? Method::lda : Method::trees;
  if (file.info["feature_names"].strings() != names_for(method_)) {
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
  file.info.set("feature_names", Json::array(names_for(method_)));
  file.extras.add("program_rates", {rates_.size()}, rates_);
  file.add("melody", predictor_);
  return file;
}

Ranking Finder::rank(const Measures& measures) const {
  Ranking ranking;
  if (measures.channels.empty()) return ranking;
  const nn::Tensor scores = predictor_->predict(inputs_of(method_, measures, rates_));
  if (scores.columns() != 2) fail("expected 2 classes in a melody model, found ", scores.columns());
  ranking.candidates.reserve(scores.rows());
  for (std::size_t i = 0; i < scores.rows(); ++i) {
    ranking.candidates.push_back({measures.channels[i], scores(i, 1)});
  }
  // The bits of a probability rise with it.
  midi::sort_by(ranking.candidates, [](const Candidate& candidate) {
    return -std::int64_t{std::bit_cast<std::uint32_t>(candidate.score)};
  });
  if (method_ == Method::lda) {
    ranking.chosen = choose_by_rule(ranking.candidates);
  } else if (ranking.candidates[0].score >= least_melody_score) {
    ranking.chosen = 0;
  }
  return ranking;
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
