#include <neuma/base/accents.h>

namespace neuma {
namespace {

/// The nth of `letters`, followed by the mark, is the nth of `accented`. From the canonical
/// decompositions of the Unicode Character Database.
constexpr struct {
  std::string_view mark, letters, accented;
} accents[] = {
    {"\u0300", "AEIOUaeiouЕИеи", "ÀÈÌÒÙàèìòùЀЍѐѝ"},
    {"\u0301", "AEIOUYaeiouyCcLlNnRrSsZzΑΕΗΙΟΥΩαεηιουωГК",
     "ÁÉÍÓÚÝáéíóúýĆćĹĺŃńŔŕŚśŹźΆΈΉΊΌΎΏάέήίόύώЃЌ"},
    {"\u0301", "гк", "ѓќ"},
    {"\u0302", "AEIOUaeiouCcGgHhJjSsWwYy", "ÂÊÎÔÛâêîôûĈĉĜĝĤĥĴĵŜŝŴŵŶŷ"},
    {"\u0303", "ANOanoIiUu", "ÃÑÕãñõĨĩŨũ"},
    {"\u0304", "AaEeIiOoUu", "ĀāĒēĪīŌōŪū"},
    {"\u0306", "AaEeGgIiOoUuУИиу", "ĂăĔĕĞğĬĭŎŏŬŭЎЙйў"},
    {"\u0307", "CcEeGgIZz", "ĊċĖėĠġİŻż"},
    {"\u0308", "AEIOUaeiouyYΙΥιυЕІеі", "ÄËÏÖÜäëïöüÿŸΪΫϊϋЁЇёї"},
    {"\u030A", "AaUu", "ÅåŮů"},
    {"\u030B", "OoUu", "ŐőŰű"},
    {"\u030C", "CcDdEeLlNnRrSsTtZz", "ČčĎďĚěĽľŇňŘřŠšŤťŽž"},
    {"\u0326", "SsTt", "ȘșȚț"},
    {"\u0327", "CcGgKkLlNnRrSsTt", "ÇçĢģĶķĻļŅņŖŗŞşŢţ"},
    {"\u0328", "AaEeIiUu", "ĄąĘęĮįŲų"},
    {"\u3099", "かきくけこさしすせそたちつてとはひふへほ",
     "がぎぐげござじずぜぞだぢづでどばびぶべぼ"},
    {"\u3099", "うゝカキクケコサシスセソタチツテトハヒフ",
     "ゔゞガギグゲゴザジズゼゾダヂヅデドバビブ"},
    {"\u3099", "ヘホウ", "ベボヴ"},
    {"\u309A", "はひふへほハヒフヘホ", "ぱぴぷぺぽパピプペポ"},
};

std::string_view take_character(std::string_view& text) {
  std::size_t length = 1;
  while (length < text.size() && (text[length] & 0xC0) == 0x80) ++length;
  const std::string_view character = text.substr(0, length);
  text.remove_prefix(length);
  return character;
}

/// The character of `to` that stands where `character` does in `from`, or nothing.
std::string_view counterpart(std::string_view character, std::string_view from,
                             std::string_view to) {
  while (!from.empty()) {
    const std::string_view other = take_character(to);
    if (take_character(from) == character) return other;
  }
  return {};
}

}  // namespace

std::string composed(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    std::string_view character = take_character(text);
    for (const auto& [mark, letters, accented] : accents) {
      if (text.empty() || (text[0] & 0x80) == 0) break;
      const std::string_view whole =
          text.starts_with(mark) ? counterpart(character, letters, accented) : "";
      if (whole.empty()) continue;
      character = whole;
      text.remove_prefix(mark.size());
    }
    result += character;
  }
  return result;
}

std::string decomposed(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    std::string character(take_character(text));
    for (const auto& [mark, letters, accented] : accents) {
      const std::string_view letter = counterpart(character, accented, letters);
      if (!letter.empty()) character = std::string(letter).append(mark);
    }
    result += character;
  }
  return result;
}

}  // namespace neuma
