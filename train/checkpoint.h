#pragma once

#include <neuma/nn/safetensors.h>

#include <optional>

namespace neuma::train {

/// A file that lets a run go on after a crash or an interruption, to the same bits. A run may call
/// `fit` several times, one after another: on resuming it makes the same calls, and each picks up
/// its own state, finished or not. Set it as the monitor's `checkpoint`.
class Checkpoint {
 public:
  /// `run` is an object that describes the run: its data's hash and its settings. With `resume`, an
  /// existing file is read, and must describe the same run. Without, there must be none. If the run
  /// is not known yet, give null, and `expect` it later.
  Checkpoint(std::string path, Json run, bool resume);

  /// The run that the file describes if another release wrote it, and else null. That release's
  /// features may differ from ours, so its hashes of values are not compared.
  Json run_of_other_release() const { return is_ours_ ? Json() : run_; }
  /// Throws unless the file describes this run.
  void expect(Json run);

  const std::string& path() const { return path_; }
  /// Deletes the file, once the model is safe.
  void remove() const;

  struct State {
    Json facts;
    nn::Arrays arrays;
  };

  // For `fit`.
  /// Moves on to the next fit, and returns what was stored for it, if anything.
  const State* begin_fit(const std::string& fingerprint);
  /// Whether enough time has passed that saving costs about 2% of it.
  bool is_due() const;
  /// Stores the current fit's state; `save` writes all to the file.
  void update(State state);
  void save();

 private:
  struct Fit {
    std::string fingerprint;  // Empty if it is another release's.
    std::optional<State> state;
  };

  void read();

  std::string path_;
  Json run_;
  bool is_ours_ = true;
  std::vector<Fit> fits_;
  std::size_t begun_ = 0;
  double due_at_;
};

}  // namespace neuma::train
