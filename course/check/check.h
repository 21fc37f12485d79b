// What the check of an assignment is written with. It knows a student's code only by its results.
#pragma once

#include <neuma/base/text.h>

#include "engine.h"
#include "numbers.h"
#include <optional>

namespace course::check {

using neuma::cat;

struct Exercise {
  const char* function;
  /// Runs in a process of its own, and returns only if all is right.
  void (*check)();
  /// Functions that it may call. While one of those is wrong, its own faults get no hint.
  const char* builds_on = "";
};

/// Constructing one makes it known to the checker.
struct Assignment {
  Assignment(int lesson, std::initializer_list<Exercise> exercises);
};

enum class Symptom { not_finite, any };

/// What a known mistake gives, and the hint for it. The first that matches counts.
struct Slip {
  Slip(Numbers its_result, const char* its_hint) : result(std::move(its_result)), hint(its_hint) {}
  Slip(Symptom its_symptom, const char* its_hint) : symptom(its_symptom), hint(its_hint) {}

  Numbers result = 0;
  std::optional<Symptom> symptom;
  const char* hint;
};
using Slips = std::initializer_list<Slip>;

/// Describes the inputs of the calls that follow, for any message about them: "x [3, 4]".
void given(const std::string& inputs);
/// These end the check with a message, unless `got` is as expected but for rounding.
void expect(const std::string& name, const Numbers& got, const Numbers& expected, Slips slips = {});
void expect_gradient(const std::string& name, const Numbers& got, const Numbers& numeric,
                     Slips slips = {});
[[noreturn]] void wrong(const std::string& finding, const std::string& hint);
/// Adds a line under the verdict.
void remark(const std::string& line);
/// Gives the rest of this check more CPU time before it counts as an endless loop.
void allow_seconds(int seconds);

}  // namespace course::check
