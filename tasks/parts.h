// Data that comes divided into a training, a validation and a test part.
#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma {

/// For `Recipe::load`, where files have no labels: reads them, and gives each source its `part`.
/// The parts are the folders train/, validation/ and test/, or come from MAESTRO's table in the
/// folder. Without either, no source has one. To score a model on divided data, only the test part
/// is read. To mix corpora, the path is a folder of them, or several with commas between.
train::Dataset load_parts(const Recipe& recipe, const DataRequest& request, const Run& run);
/// The same, with another function in place of the recipe's `read`.
using ReadClips =
    FunctionRef<std::vector<train::Clip>(const std::string& path, const Json& features)>;
train::Dataset load_parts(const Recipe& recipe, const DataRequest& request, const Run& run,
                          ReadClips read);

/// Throws if `classes` or `labels` is given, as `load_parts` does.
void refuse_labels(const Recipe& recipe, const DataRequest& request, const Run& run);

/// Whether `load_parts` would take a folder for the validation part, in the data around it.
bool is_validation_folder(std::string_view path);

/// For `Recipe::learn`: the validation part as `test`, which may be empty, and all else.
train::Split split_off_validation(const train::Dataset& data);

}  // namespace neuma
