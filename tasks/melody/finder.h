// Finds the part of a piece that carries the melody.
//
//     const melody::Finder finder = melody::load_finder();
//     const melody::Ranking ranking = finder.rank(score);
//     if (ranking.melody()) midi::write("tune.mid", melody::extract(score, *ranking.melody()));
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
nn::Tensor inputs_of(Method method, const nn::Tensor& features, const ProgramRates& rates);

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
  Method method() const { return method_; }
  const nn::Predictor& predictor() const { return *predictor_; }
  const ProgramRates& program_rates() const { return rates_; }

 private:
  Method method_;
  std::shared_ptr<const nn::Predictor> predictor_;
  ProgramRates rates_{};
};

/// From a model file, or from the shipped model of that name.
Finder load_finder(const std::string& model = "melody");

/// One part alone, with its channel's controls and the piece's tempos, signatures and lyrics.
midi::Score extract(const midi::Score& score, const Channel& part);

}  // namespace neuma::melody
