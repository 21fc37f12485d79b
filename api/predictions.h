// What `train` and `eval` do with their predictions.
#pragma once

#include <neuma/api/command.h>
#include <neuma/tasks/experiment.h>

namespace neuma::api {

inline constexpr Setting predictions_flag = Setting::text(
    "predictions", "TABLE", "write the truth, answer and scores of each tested file, for compare");

class PredictionsOutput {
 public:
  /// Checks the flag's path, so make it before any work.
  explicit PredictionsOutput(const Call& call);

  /// Throws now if a table is asked for, and this data has no truths to put in it.
  void check(const Recipe& recipe, const train::Dataset& data) const;
  /// Gives them to the result, and writes the table.
  void save(const Recipe& recipe, const Outcome& outcome) const;

 private:
  const Call& call_;
  std::string path_;
};

}  // namespace neuma::api
