// Scores as rows of text, for a terminal or a page.
#pragma once

#include <neuma/train/metrics.h>

namespace neuma {

using TextTable = std::vector<std::vector<std::string>>;  // The first row is the header.

/// Of an evaluation's `folds`, and of an outcome's `search`.
TextTable fold_table(const train::Evaluation& evaluation);
TextTable search_table(const Json& search);
/// Lines for a terminal, with the first column set to the left and the others to the right.
std::string aligned(const TextTable& rows);

/// Three decimals, or more for a small number. "0.581 to 0.690". "cost=10; gamma=0.1".
std::string figure_text(double value);
std::string interval_text(const Json& ends);
std::string settings_text(const Json& settings);

}  // namespace neuma
