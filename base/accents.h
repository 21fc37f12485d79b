// An accented letter can be stored as one character, as keyboards type it, or as a letter and a
// mark, as in many file names from macOS. These cover European alphabets and Japanese kana.
#pragma once

#include <string>
#include <string_view>

namespace neuma {

/// With each letter and its mark as one character: the spelling in which names are compared.
std::string composed(std::string_view text);
std::string decomposed(std::string_view text);

}  // namespace neuma
