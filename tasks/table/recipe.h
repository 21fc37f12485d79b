// The recipe `table`: the user's own numbers, from a table or a .npy array.
#pragma once

#include <neuma/tasks/recipe.h>

namespace neuma::table {

const Recipe& recipe();

}  // namespace neuma::table
