#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace neuma::train {

class Checkpoint;

/// One pass through the training data. What was not measured is NaN.
struct Epoch {
  static constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
  double loss = unknown, accuracy = unknown;  // Over the epoch's steps, as they were taken.
  double validation_loss = unknown, validation_accuracy = unknown;
  double learning_rate = unknown;  // Of its last step.
};

/// The learning curves of one `fit`.
struct History {
  std::vector<Epoch> epochs;
  std::size_t best_epoch = 0;  // The epoch, from 1, whose weights the model has.

  /// A table of at most `rows` evenly spaced epochs, with a bar for the loss.
  std::string text(std::size_t rows = 10) const;
};

/// The samples in each class, around SMOTE.
struct Oversampling {
  std::vector<std::size_t> before, after;
};

/// How the library tells its caller what it is doing; it never prints. This one ignores it all.
/// Calls come from the caller's own thread.
class Monitor {
 public:
  virtual ~Monitor() = default;

  /// Long work is `done` of `total` through a stage, such as "reading". `detail` may be empty.
  virtual void progress(std::string_view /*stage*/, std::size_t /*done*/, std::size_t /*total*/,
                        std::string_view /*detail*/) {}
  /// Something that the user should know.
  virtual void note(std::string_view /*text*/) {}
  /// An input that is left out. `message` starts with the path.
  virtual void failed(const std::string& /*path*/, std::string_view /*message*/) {}

  virtual void oversampled(const Oversampling& /*counts*/) {}

  /// Around each `fit`. `fit_ended` gets null if the fit threw.
  virtual void fit_began() {}
  /// The last epoch of the history is new.
  virtual void epoch_ended(const History& /*so_far*/) {}
  virtual void fit_ended(const History* /*history*/) {}
  /// Asked after each training step. If true, `fit` saves the checkpoint and throws `Interrupted`.
  virtual bool should_stop() { return false; }

  /// Where `fit` keeps its state, if anywhere.
  Checkpoint* checkpoint = nullptr;

  static Monitor& silent();
};

}  // namespace neuma::train
