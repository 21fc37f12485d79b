#include <neuma/base/text.h>
#include <neuma/tasks/table/times.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

namespace neuma::table {
namespace {

constexpr std::string_view digits = "0123456789";

/// Takes the leading characters that are among these off `text`.
std::string_view take(std::string_view& text, std::string_view among) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(among));
  text.remove_prefix(taken.size());
  return taken;
}

struct Sexagesimal {
  double value;  // In units of the last part.
  int parts;
};

/// Takes 3:45 or 1:02:03.5 off `text`.
std::optional<Sexagesimal> take_sexagesimal(std::string_view& text) {
  const std::optional<double> first = parse_number(take(text, digits));
  if (!first || !text.starts_with(':')) return std::nullopt;
  Sexagesimal result{*first, 1};
  for (; text.starts_with(':'); ++result.parts) {
    text.remove_prefix(1);
    std::string part(take(text, "0123456789.,"));
    std::replace(part.begin(), part.end(), ',', '.');
    const double value = parse_number(part).value_or(60);
    if (value >= 60 || std::min(part.find('.'), part.size()) != 2) return std::nullopt;
    result.value = 60 * result.value + value;
  }
  return result.parts <= 3 ? std::optional(result) : std::nullopt;
}

/// Takes a time of day off `text`, which is in lower case.
std::optional<double> take_clock(std::string_view& text) {
  constexpr double hour = 3600;
  const std::optional<Sexagesimal> time = take_sexagesimal(text);
  if (!time) return std::nullopt;
  double seconds = time->parts == 2 ? 60 * time->value : time->value;
  take(text, " \u202F");
  if (text.starts_with("am") || text.starts_with("pm")) {
    if (seconds >= 13 * hour) return std::nullopt;
    seconds += (text[0] == 'p' ? 12 * hour : 0) - (seconds >= 12 * hour ? 12 * hour : 0);
    text.remove_prefix(2);
  }
  return seconds <= seconds_in_day ? std::optional(seconds) : std::nullopt;
}

/// Seconds ahead of UTC: nothing, z, utc, +01, +0100 or -05:30.
std::optional<double> parse_offset(std::string_view text) {
  if (text.starts_with("utc") || text.starts_with("gmt")) text.remove_prefix(3);
  if (text.empty() || text == "z") return 0;
  std::string number(text.substr(1));
  std::erase(number, ':');
  if (number.size() == 2) number += "00";
  const std::optional<std::int64_t> value = parse_integer(number);
  if ((text[0] != '+' && text[0] != '-') || number.size() != 4 || !value) return std::nullopt;
  const std::int64_t minutes = *value / 100 * 60 + *value % 100;
  return (text[0] == '-' ? -60 : 60) * minutes;
}

/// From 1; or 0 if it is no month's name or short name.
int month_named(std::string_view word) {
  constexpr std::string_view names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
  for (int month = 0; month < 12 && word.size() >= 3; ++month) {
    if (names[month].starts_with(word)) return month + 1;
  }
  return 0;
}

/// Of a date without a time, in lower case.
std::optional<double> parse_day(std::string_view text, DayOrder order) {
  const bool has_points = text.find('.') != std::string_view::npos,
             has_dashes = text.find('-') != std::string_view::npos;
  std::array<std::string_view, 3> parts;
  std::size_t count = 0;
  int named = 0;
  for (; !text.empty(); take(text, " ,./-")) {
    if (const std::string_view number = take(text, digits); !number.empty()) {
      if (count == parts.size() || number.size() > 4) return std::nullopt;
      parts[count++] = number;
    } else if (named != 0 || (named = month_named(take(text, "abcdefghijlmnoprstuvy"))) == 0) {
      return std::nullopt;
    }
  }
  const bool year_first = parts[0].size() == 4;
  std::string_view year = parts[0], month = parts[1], day = "1";
  if (named != 0 && count == 2) {
    year = parts[year_first ? 0 : 1];
    day = parts[year_first ? 1 : 0];
  } else if (named == 0 && count == 3) {
    const bool day_first = has_points || order == DayOrder::day_first;
    year = parts[year_first ? 0 : 2];
    month = parts[year_first || day_first ? 1 : 0];
    day = parts[year_first ? 2 : day_first ? 0 : 1];
  } else if (!year_first || (named != 0 ? count != 1 : !has_dashes || month.size() != 2)) {
    return std::nullopt;
  }
  if ((year.size() != 2 && year.size() != 4) || day.size() > 2 || month.size() > 4)
    return std::nullopt;
  const auto value = [](std::string_view part) { return static_cast<int>(*parse_integer(part)); };
  // Two digits stand for 1969 to 2068, as in POSIX.
  const int century = year.size() == 4 ? 0 : value(year) < 69 ? 2000 : 1900;
  const std::chrono::year_month_day date = std::chrono::year(century + value(year)) /
                                           (named != 0 ? named : std::min(value(month), 13)) /
                                           value(day);
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

}  // namespace

std::optional<double> parse_date(std::string_view text, DayOrder order) {
  constexpr std::size_t shortest = 6, longest = 48;
  if (text.size() < shortest || text.size() > longest) return std::nullopt;
  const std::string lowered = lower(text);
  const std::string_view all = lowered;
  const std::size_t colon = all.find(':');
  if (colon == std::string_view::npos) return parse_day(all, order);
  const std::size_t gap = all.find_last_of(" t", colon);
  if (gap == std::string_view::npos) return std::nullopt;
  std::string_view rest = all.substr(gap + 1);
  const std::optional<double> day = parse_day(all.substr(0, gap), order), time = take_clock(rest),
                              offset = parse_offset(trim(rest));
  if (!day || !time || !offset) return std::nullopt;
  return *day + (*time - *offset) / seconds_in_day;
}

std::optional<double> date_of_number(double number) {
  constexpr double serial_of_1970 = 25569;
  if (number >= 1e4 && number < 8e4) return number - serial_of_1970;
  if (number != std::floor(number) || number < 1000 || number > 3e7) return std::nullopt;
  const int whole = static_cast<int>(number < 3000 ? 10000 * number + 101 : number);
  return parse_day(cat(whole / 10000, '-', whole / 100 % 100, '-', whole % 100), {});
}

std::optional<double> parse_clock(std::string_view text) {
  const std::string lowered = lower(text);
  std::string_view rest = lowered;
  const std::optional<double> seconds = take_clock(rest);
  return rest.empty() ? seconds : std::nullopt;
}

std::optional<double> parse_duration(std::string_view text) {
  const std::optional<Sexagesimal> time = take_sexagesimal(text);
  return time && text.empty() ? std::optional(time->value) : std::nullopt;
}

}  // namespace neuma::table
