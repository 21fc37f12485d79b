// `train --seeds`: how much of a score is luck.
#pragma once

#include <neuma/cli/command.h>
#include <neuma/tasks/experiment.h>

namespace neuma::cli {

/// Repeats the training that gave `first` with the seeds that follow its own, and prints the mean
/// and the standard deviation of each figure.
void print_spread(const Call& call, const Recipe& recipe, const Outcome& first);

}  // namespace neuma::cli
