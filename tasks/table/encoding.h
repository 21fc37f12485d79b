// From one float for each column to the inputs of a learner: imputation, one-hot encoding and
// calendar features, fitted on the training part and saved with the model.
#pragma once

#include <neuma/nn/scaler.h>
#include <neuma/tasks/table/column.h>
#include <neuma/train/dataset.h>

namespace neuma::table {

bool has_gap(std::span<const float> values);

class Encoding {
 public:
  /// Fits it to rows whose `features` name their columns.
  explicit Encoding(const train::Dataset& training);
  /// From a model's `info`. A model without an encoding takes numbers as they are, and no gaps.
  explicit Encoding(const Json& info);
  /// Also takes the names of categories that have no input out of the `features` in `info`.
  void save(Json& info) const;

  /// Gives the samples the learner's inputs, each named after its column, and returns the memory
  /// that holds them. Rows of numbers without gaps stay where they are.
  [[nodiscard]] std::vector<float> apply(train::Dataset& data) const;
  /// The same for one sample, which gets `width_for` its data set values.
  void apply(std::span<const float> sample, float* inputs) const;
  std::size_t width_for(const train::Dataset& data) const;
  /// Throws for a gap that it cannot fill.
  void check_gaps(const train::Dataset& data) const;
  /// Whether `apply` would change these samples.
  bool changes(const train::Dataset& data) const;
  /// For encoded samples: it standardises numbers, and only centres the inputs that are 0 or 1,
  /// because a rare category would otherwise lie far from every other row.
  nn::Scaler scaler_for(const train::Dataset& encoded) const;

  bool is_plain() const;
  bool has_categories() const;
  /// Whether a row has a category that the training part had not.
  bool is_unfamiliar(std::span<const float> row) const;
  /// What each of the learner's inputs means.
  std::vector<std::string> names() const;
  /// A line for each column, unless all are plain numbers.
  std::string text() const;

 private:
  /// One input of the learner.
  struct Channel {
    enum class Kind { value, gap, category, rare, weekday, sine, cosine };
    Kind kind;
    std::size_t column;
    double argument = 0;  // The category, the day from Monday, or the period.
  };

  void add_categories(std::size_t column, const std::vector<std::size_t>& counts, std::size_t most);
  void add_calendar(std::size_t column, double days, bool has_hours);
  void encode(const float* row, float* inputs) const;
  std::string name_of(const Channel& channel) const;

  std::vector<Column> columns_;
  std::vector<float> fills_;       // For each column, what stands in for a gap.
  std::vector<Channel> channels_;  // In the order of their columns.
};

}  // namespace neuma::table
