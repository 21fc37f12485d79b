// Text and bytes as they stand in HTML and XML.
#pragma once

#include <string>
#include <string_view>

namespace neuma {

/// Safe as an element's text or a quoted attribute. Control characters are spelled out.
std::string escape_markup(std::string_view text);
std::string base64(std::string_view bytes);

}  // namespace neuma
