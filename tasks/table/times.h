// Dates, times of day and durations, as people write them in cells.
#pragma once

#include <optional>
#include <string_view>

namespace neuma::table {

inline constexpr double seconds_in_day = 86400;

/// Of 01/02/2024. With the year first, the month's name or points between the parts, it is plain.
enum class DayOrder { day_first, month_first };

/// Days since 1970 began: 2024-01-31, 2024-01, 31/01/24, 31.01.2024, 31 Jan 2024, January 31, 2024,
/// each perhaps with a time of day and an offset from UTC, which is taken off.
std::optional<double> parse_date(std::string_view text, DayOrder order);
/// The same for a number: a year, 20240131, or a spreadsheet's serial number from 1927 on.
std::optional<double> date_of_number(double number);
/// Seconds since midnight: 14:30, 14:30:15.5, 2:30 PM.
std::optional<double> parse_clock(std::string_view text);
/// Seconds: 3:45, 3:45.5, 1:02:03.
std::optional<double> parse_duration(std::string_view text);

}  // namespace neuma::table
