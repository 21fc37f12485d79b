"""The course's checker: starters fail, solutions pass, and typical mistakes get their own hints."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

SOLUTIONS = {int(file.name.split("-")[0]): file for file in Path("course/solutions").glob("*.cpp")}

# The function, the solution's text, a student's text, and words of the hint.
Mistake = tuple[str, str, str, str]

MISTAKES = {
    1: [
        ("dense", "input * w(i, j)", "input * w(j, i)", "weights are transposed"),
        ("dense_dw", "dw(i, j) +=", "dw(i, j) =", "= for +="),
        ("sigmoid_backward", "dy[i] * y[i]", "y[i]", "Multiply it by dy"),
    ],
    2: [
        ("hann", "n / size)) / 2", "n / (size - 1))) / 2", "divides by N - 1"),
        ("dft", "imaginary -=", "imaginary +=", "imaginary part has the wrong sign"),
        ("onset_strength", "std::max(0.0F, ", "std::abs(", "count as if they rose"),
    ],
    3: [
        ("softmax", "z(n, k) - largest", "z(n, k)", "overflows. Subtract the row's largest"),
        ("cross_entropy_backward", "value /= z.rows", "value /= z.size()", "divides by N K"),
        ("sgd_step", "rate * m[i]", "rate * g[i]", "no momentum"),
    ],
    4: [
        ("lstm_cell", "std::tanh(a[2", "gate(a[2", "g is a sigmoid here"),
        ("lstm_backward", "    dc = dc_before;\n", "", "dc_before is not handed back"),
        ("lstm_backward", "before.h[j] * da", "cells[t].h[j] * da", "each step's own h"),
    ],
    5: [
        ("convolution", "x.rows - w.size() + 1", "x.rows - w.size()", "last window is missing"),
        ("convolution_dx", "dx(t + k, c) +=", "dx(t + k, c) =", "= for +="),
        ("max_pool", "Vector p = y.row(0)", "Vector p(y.columns)", "starts from 0"),
    ],
    6: [
        ("svm_objective", "squares / 2", "squares", "should be halved"),
        ("svm_gradient", "t[n] * f < 1", "t[n] * f < 0", "in the street take part"),
        ("rbf_kernel", "-gamma * squares", "-gamma * std::sqrt(squares)", "with no root"),
    ],
    7: [
        ("grouped_folds", "folds[n] = fold", "folds[n] = n % count", "That is a leak"),
        ("confusion_matrix", "truth[n], answers[n]", "answers[n], truth[n]", "a row is a true"),
        ("f1_scores", "    if (confusion(k, k) == 0) continue;\n", "", "gives 0 / 0"),
    ],
    8: [
        ("with_temperature", "score /=", "score *=", "multiplies by the temperature"),
        ("nucleus", "  for (float& share : kept) share /= mass;\n", "", "do not sum to 1"),
        ("draw", "sum <= u", "sum < u", "on a border"),
    ],
    9: [
        ("adam_step", "m_hat / (std::sqrt(v_hat)", "m[i] / (std::sqrt(v[i])", "There is no bias"),
        ("dropout", "x[i] / (1 - rate)", "x[i]", "The mean shrinks"),
        ("layer_norm", "squares / row.size()", "squares / (row.size() - 1)", "divides by C - 1"),
    ],
    10: [
        ("attention_scores", "score /= std::sqrt(q.columns)", "score /= q.columns", "by its root"),
        ("causal_softmax", "-INFINITY", "0", "score of 0 still counts"),
        ("attention_backward", "(dp(t, s) - mean)", "dp(t, s)", "sum over r is missing"),
    ],
    11: [
        ("tape_multiply", "a, right, b, left", "a, left, b, right", "should be the other's value"),
        ("tape_backward", "d[node.a] +=", "d[node.a] =", "= for +="),
        ("tape_backward", "n = output; n >= 0; --n", "n = 0; n <= output; ++n", "from the end"),
    ],
    12: [
        ("stream_convolution", "joined(x.rows + t, c)", "joined(past.rows + t, c)", "wrong rows"),
        ("int8_scales", "std::abs(w(i, j))", "w(i, j)", "A negative weight"),
        ("quantize", "std::round(", "(", "cuts toward 0"),
    ],
    13: [
        ("train_step", "sigmoid_backward(h, ", "(", "skips the hidden layer's sigmoid"),
        ("dense_fused", "std::fma(x(n, i), w(i, j), sum)", "sum + x(n, i) * w(i, j)", "std::fma"),
        ("multiply", "i < tiled_rows ? tiled_columns : 0", "tiled_columns", "rows below the last"),
    ],
}

DX = "const auto [mean, s] = moments(x.row(n));\n    Vector z"


def own_s(square: str) -> str:
    """DX, with another s for layer_norm_dx alone."""
    return f"auto [mean, s] = moments(x.row(n));\n    s = std::sqrt({square});\n    Vector z"


# Mistakes that only a boundary or an extreme input shows, and those that resemble another.
SUBTLE = {
    1: [
        ("relu", "std::max(value, 0.0F)", "std::clamp(value, 0.0F, 6.0F)", "however large"),
        ("relu_backward", "x[i] > 0", "x[i] >= 0", "At x = 0"),
        ("relu_backward", "x[i] > 0", "x[i] > 0 && dy[i] > 0", "A negative dy is lost"),
    ],
    3: [("softmax", "std::max(largest, z(n, k))", "z(n, 0)", "Search the whole row")],
    4: [
        ("lstm_backward", "cells[t - 1] : Cell(units)", "cells[t - 1] : cells[0]", "follows cells"),
        ("lstm", "cells.push_back(before);", "cells.push_back(before), cells[t].c = {};", "whole"),
    ],
    5: [("max_pool_backward", "y(t, f) > y(winner, f)", "y(t, f) > y(winner, f) + 1e-6", "plain")],
    6: [("svm_gradient", "t[n] * f < 1", "t[n] * f <= 1", "t f = 1 takes no part")],
    7: [("f1_scores", "confusion(k, k) == 0", "confusion(0, k) + confusion(k, k) == 0", "P + R")],
    8: [("nucleus", "mass >= top_p", "mass > top_p", "Exactly top_p")],
    9: [
        ("adam_step", "+ 1e-8", "+ 1e-5", "should be 1e-8"),
        ("adam_step", "0.999, step", "0.999, step + 1", "counted from 1"),
        ("dropout", "u[i] < rate", "u[i] <= rate", "equal to the rate"),
        ("layer_norm_dx", DX, own_s("s * s - 1e-5"), "Add 1e-5"),
        ("layer_norm_dx", DX, own_s("s * s + 9e-5"), "Add 1e-5"),
        ("layer_norm_dx", DX, own_s("s * s * x.columns / (x.columns - 1)"), "divides by C - 1"),
    ],
    10: [
        (
            "causal_softmax",
            "return softmax(masked);",
            "Matrix p = softmax(masked);\n"
            "  for (int t = 0; t < p.rows; ++t) {\n"
            "    const float ends = std::max(scores(t, 0), scores(t, t));\n"
            "    float sum = 0;\n"
            "    for (int s = 0; s <= t; ++s) sum += p(t, s) = std::exp(scores(t, s) - ends);\n"
            "    for (int s = 0; s <= t; ++s) p(t, s) /= sum;\n"
            "  }\n"
            "  return p;",
            "may be anywhere",
        )
    ],
    11: [("tape_backward", "node.b >= 0", "node.b > 0", "operand b too")],
    12: [("quantize", "scales[j] > 0", "scales[j] > 1e-8", "exactly 0")],
}

# Faults in assignment 1 that leave no numbers to compare.
ACCIDENTS = [
    (
        "dense_dx",
        "dy(n, j) * w(i, j)",
        "dy(n, j) * w(i, j + 1)",
        "asks for column 3, but there are 3",
    ),
    ("dense_db", "return db;", "*db.end() = 0;\n  return db;", "wrote outside an array"),
    ("relu", "value = std::max(value, 0.0F)", "(&value)[1 << 30] = 0", "it crashed"),
    ("relu_backward", "x.size(); ++i", "x.size(); i *= 2", "Is a loop endless?"),
    ("sigmoid", "std::exp(-value)", "std::sqrt(value)", "is NaN"),
]

# Right answers, written otherwise.
VARIANTS = {
    1: [
        (
            "int i = 0; i < w.rows; ++i) {\n      const float",
            "int i = w.rows; i-- > 0;) {\n      double",
        )
    ],
    2: [("double real", "float real"), ("List<double>", "Vector")],
}


def run(*command: str) -> tuple[int, str]:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(done.stdout, flush=True)
    return done.returncode, done.stdout


def verdicts(output: str) -> dict[str, str]:
    """What is said of each function, on one line."""
    found = re.findall(r"^  (\w+)  +(.*(?:\n      .*)*)", output, re.MULTILINE)
    return {function: " ".join(text.split()) for function, text in found}


def check_files(lesson: int, files: dict[int, str]) -> tuple[int, str]:
    """As `make check` does once the checker is built."""
    with tempfile.TemporaryDirectory(prefix="a student ") as folder:
        for number, text in files.items():
            (Path(folder) / SOLUTIONS[number].name).write_text(text)
        return run("sh", "course/check/check.sh", "build/course", str(lesson), folder)


def edited(lesson: int, *edits: tuple[str, str]) -> str:
    text = SOLUTIONS[lesson].read_text()
    for old, new in edits:
        assert text.count(old) == 1, f"assignment {lesson} has {old!r} {text.count(old)} times"
        text = text.replace(old, new)
    return text


def faults_of(lesson: int, mistakes: list[Mistake]) -> dict[Mistake, str]:
    """What each mistake is told. They share a file, unless they are in one function or one's
    function waits for another's. No other function may be called wrong."""
    if not mistakes:
        return {}
    chosen = {mistake[0]: mistake for mistake in mistakes}
    text = edited(lesson, *((old, new) for _, old, new, _ in chosen.values()))
    status, output = check_files(lesson, {lesson: text})
    faults = {}
    for function, said in verdicts(output).items():
        if said.removeprefix("waits for ") in chosen:
            continue
        if function not in chosen:
            assert said.startswith("right"), function
            continue
        assert said.startswith("wrong") and said.count("Hint:") == 1, function
        assert chosen[function][3] in said, chosen[function]
        faults[chosen[function]] = said
    assert status == 1 and faults
    return faults | faults_of(lesson, [each for each in mistakes if each not in faults])


os.environ.pop("MAKEFLAGS", None)
functions = re.findall(r"^\w[\w<>]* (\w+)\(", Path("course/course.h").read_text(), re.MULTILINE)
assert sorted(MISTAKES) == sorted(SOLUTIONS) == list(range(1, 14))
for solution in SOLUTIONS.values():
    for file in (solution, Path("course") / solution.name):
        assert re.findall(r"#include (.*)", file.read_text()) == ['"course.h"'], file

status, output = run("make", "-s", "check")
assert status == 0 and output.count("make check LESSON=") == len(SOLUTIONS)
status, output = run("make", "-s", "check", "LESSON=14")
assert status != 0 and 'no lesson "14"' in output and "course/13-speed.cpp" in output

status, output = run("make", "-s", "check", "LESSON=all", "FROM=course/solutions")
assert status == 0 and "warning" not in output and sorted(verdicts(output)) == sorted(functions)
assert all(text.startswith("right") for text in verdicts(output).values())
assert "Of 24 unseen tracks it gets 24 right" in output
assert len(re.findall(r"\d\.\d  (yours|neuma)", output)) >= 2

status, output = run("make", "-s", "check", "LESSON=all")
assert status != 0 and "warning" not in output and "All right: none" in output
assert verdicts(output) == dict.fromkeys(functions, "not written yet")

told: dict[Mistake, str] = {}
for lesson, mistakes in MISTAKES.items():
    told |= faults_of(lesson, mistakes + SUBTLE.get(lesson, []))
    assert len({told[mistake].split("Hint:")[1] for mistake in mistakes}) == 3, lesson
assert verdicts(Path("course/README.md").read_text())["dense_dw"] in told.values()
faults_of(1, ACCIDENTS)
for lesson, edits in VARIANTS.items():
    assert check_files(lesson, {lesson: edited(lesson, *edits)})[0] == 0

status, output = check_files(6, {6: edited(6, ("return sum;", "return sum"))})
assert status == 1 and "6-margins.cpp:" in output and "It does not compile" in output
status, output = check_files(6, {6: edited(6, ("Vector svm_gradient(", "Vector gradient("))})
assert status == 1 and "svm_gradient" in output and "It does not link" in output
for earlier in (Path("course/3-genre-mlp.cpp").read_text(), edited(3, MISTAKES[3][0][1:3])):
    status, output = check_files(8, {8: SOLUTIONS[8].read_text(), 3: earlier})
    assert verdicts(output)["with_temperature"] == "waits for softmax: make check LESSON=3"
