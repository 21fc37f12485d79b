// Ranks the parts of a piece by how likely they are to carry the melody. tune.h gives its notes.
#pragma once

#include <neuma/nn/model_file.h>
#include <neuma/tasks/melody/features.h>

#include <array>
#include <optional>

namespace neuma::melody {

enum class Method {
  lda,   // Shlien's discriminant on six features.
  trees  // Boosted trees on all the features, and on each one's lead over the other parts.
};

/// The scale that a method is trained on.
constexpr Scale scale_for(Method method) {
  return method == Method::lda ? Scale::absolute : Scale::relative;
}

struct Candidate : Channel {
  float score = 0;  // The model's probability that this part is a melody.
};

struct Ranking {
  std::vector<Candidate> candidates;  // Every pitched part, best first.
  std::optional<std::size_t> chosen;

  /// Null if the piece seems to have none.
  const Candidate* melody() const { return chosen ? &candidates[*chosen] : nullptr; }
};

/// prgP: for each program, the percentage of its parts that were melodies in training.
using ProgramRates = std::array<float, 128>;

inline constexpr const char* lda_feature_names[] = {"prgP",  "rpat",  "zeros",
                                                    "steps", "jumps", "pavg"};

/// A model's input, from the features of all the parts of one piece.
nn::Tensor inputs_of(Method method, Scale scale, const nn::Tensor& features,
                     const ProgramRates& rates);

class Finder {
 public:
  Finder(Method method, std::shared_ptr<const nn::Predictor> predictor, const ProgramRates& rates);
  /// Throws if the file is not a melody model.
  explicit Finder(const nn::ModelFile& file);
  nn::ModelFile to_file() const;

  /// Many threads may call these at once.
  Ranking rank(const midi::Score& score) const;
  /// The steps of `rank`, on the features of a piece's parts: a score for each, and the choice.
  std::vector<float> scores(const nn::Tensor& features) const;
  std::optional<std::size_t> choose(const nn::Tensor& features,
                                    std::span<const float> scores) const;

  /// Of the columns of `inputs_of`.
  std::vector<std::string> input_names() const;
  Scale scale() const { return scale_; }
  Method method() const { return method_; }
  const nn::Predictor& predictor() const { return *predictor_; }
  const ProgramRates& program_rates() const { return rates_; }

 private:
  Method method_;
  Scale scale_;
  std::shared_ptr<const nn::Predictor> predictor_;
  ProgramRates rates_{};
};

/// From a model file, or from the shipped model of that name.
Finder load_finder(const std::string& model = "melody");

}  // namespace neuma::melody
