// The settings that `search` names, to be tried in every combination.
#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma {

/// An object of values for each combination, the last setting changing fastest. The text is like
/// "cost=1,10;gamma=0.1,1", where `|` parts values that have commas in them, or is a JSON object of
/// lists. Settings that change the features are refused, since those are computed once.
std::vector<Json> grid_of(const Recipe& recipe, const Settings& settings, std::string_view text);

/// The settings with the values of an object in place of their own.
Settings with_values(Settings settings, const Json& values);

/// A setting's value as a user would type it. A list has commas between its items.
std::string as_typed(const Json& value);

}  // namespace neuma
