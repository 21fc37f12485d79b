#include "check.h"

namespace course::check {
namespace {

/// Checks the node that an operation adds, for the operands at a and b. `b` is -1 for none.
void check_operation(int a, int b, neuma::FunctionRef<int(Tape&)> operation,
                     neuma::FunctionRef<float(float, float)> function, Slips slips) {
  given(cat("a tape of 0.3, -1.5, 0.8, 0 and 200, a = ", a, b >= 0 ? cat(", b = ", b) : ""));
  Tape tape = {{0.3F}, {-1.5F}, {0.8F}, {0}, {200}};
  Vector operands = {tape[a].value, b >= 0 ? tape[b].value : 0};
  const int place = operation(tape);
  if (tape.size() != 6)
    wrong(cat("the tape now has ", tape.size(), " nodes"), "Add exactly one, with push_back.");
  expect("the returned place", place, 5,
         {{6, "That is past the end. The new node is at tape.size() - 1."},
          {Symptom::any, "Return the node's place, and not its value."}});
  const Node node = tape[5];
  const auto forward = [&] { return function(operands[0], operands[1]); };
  expect(
      "value", node.value, forward(),
      {{function(a, b), "a and b are places. The numbers are tape[a].value and tape[b].value."}});
  if (std::minmax(node.a, node.b) != std::minmax(a, b)) {
    wrong(cat("the node's operands are ", node.a, " and ", node.b),
          "Store the operands' places, and leave -1 where there is none.");
  }
  const Vector numeric = slopes(operands, 1, forward);
  const bool swapped = node.a != a;
  expect_gradient("the slope by a", swapped ? node.slope_b : node.slope_a, numeric[0], slips);
  if (b >= 0)
    expect_gradient("the slope by b", swapped ? node.slope_a : node.slope_b, numeric[1], slips);
}

void check_tape_add() {
  for (const int b : {1, 2, 0}) {
    check_operation(
        2, b, [&](Tape& tape) { return tape_add(tape, 2, b); },
        [](float left, float right) { return left + right; },
        {{Symptom::any, "A sum rises by just as much as either operand does."}});
  }
}

void check_tape_multiply() {
  for (const int b : {1, 2, 0, 3}) {
    check_operation(
        2, b, [&](Tape& tape) { return tape_multiply(tape, 2, b); },
        [](float left, float right) { return left * right; },
        {{Symptom::not_finite,
          "A factor may be 0, so do not divide by it. Take the other's value."},
         {Symptom::any, "The slope by one factor should be the other's value."}});
  }
}

void check_tape_tanh() {
  for (const int place : {2, 1, 0, 4}) {
    check_operation(
        place, -1, [&](Tape& tape) { return tape_tanh(tape, place); },
        [](float a, float /*b*/) { return engine::tanh(as_row({a}))[0]; },
        {{1 - 0.8 * 0.8, "The slope is 1 - y^2 of the result y, and not of the operand."}});
  }
}

/// A tape on which each node is its own start, plus the sum of its operands times their slopes.
void check_linear_tape(const Tape& tape, int output, const char* hint) {
  Vector starts(tape.size());
  const Vector d = slopes(starts, 1, [&] {
    Vector values = starts;
    for (int n = 0; n < tape.size(); ++n) {
      if (tape[n].a >= 0) values[n] += tape[n].slope_a * values[tape[n].a];
      if (tape[n].b >= 0) values[n] += tape[n].slope_b * values[tape[n].b];
    }
    return values[output];
  });
  expect_gradient("d", tape_backward(tape, output), d,
                  {{d * 0, "Nothing starts the walk: d[output] is 1."}, {Symptom::any, hint}});
}

// Each tape adds one difficulty to those before.
void check_tape_backward() {
  given("the tape x0, x1, x2 = 2 x0 - 3 x1");
  check_linear_tape({{}, {}, {0, 0, 2, 1, -3}}, 2,
                    "Each operand gets its own slope, and place 0 is an operand like any other.");
  given("the tape x0, x1 = 2 x0, x2 = 3 x1, x3 = 0.5 x2");
  const Tape chain = {{}, {0, 0, 2}, {0, 1, 3}, {0, 2, 0.5F}};
  check_linear_tape(chain, 3,
                    "The chain breaks. Walk from the end to the start, and hand on d[n] times the "
                    "slope.");
  given("the tape x0, x1 = 2 x0, x2 = 3 x0 + 5 x1, x3 = x2 + 4 x2");
  check_linear_tape({{}, {0, 0, 2}, {0, 0, 3, 1, 5}, {0, 2, 1, 2, 4}}, 3,
                    "A number that is used twice gets both shares. Did you write = for +=?");
  given("the tape x0, x1 = 2 x0, x2 = 3 x1, x3 = 0.5 x2, and output = 2");
  check_linear_tape(chain, 2, "The output need not be the last node. Later ones get 0.");
  given("the tape x0, x1 = 2 x0, x2, x3 = 3 x2 - 4 x1");
  check_linear_tape({{}, {0, 0, 2}, {}, {0, 2, 3, 1, -4}}, 3,
                    "Walk on past an input, and hand on a negative d[n] too.");
  given("the tape x0, x1, x2 = 2 x1 - 3 x0");
  check_linear_tape({{}, {}, {0, 1, 2, 0, -3}}, 2,
                    "Place 0 can be the operand b too. Only -1 means none.");
}

void check_tape_neuron() {
  given("a network of 3 inputs, 2 hidden neurons and 1 output");
  const Matrix x = random_matrix(1, 3), w = random_matrix(3, 2), v = random_matrix(2, 1);
  const Vector b = random_vector(2), c = random_vector(1);
  Tape tape;
  for (const Vector& inputs : List<Vector>{x, w, b, v, c}) {
    for (const float value : inputs) tape.push_back({value});
  }
  const auto value_at = [&](int place) {
    if (place < 0 || place >= tape.size())
      wrong(cat("it returned ", place), "Return the place of the last node that you add.");
    return tape[place].value;
  };
  const Integers h = {tape_neuron(tape, {0, 1, 2}, {3, 5, 7}, 9),
                      tape_neuron(tape, {0, 1, 2}, {4, 6, 8}, 10)};
  const Matrix sums = engine::dense(x, w, b);
  expect("the hidden neurons' values", Vector{value_at(h[0]), value_at(h[1])},
         engine::tanh(sums).row(0),
         {{sums.row(0), "The tanh is missing."},
          {engine::tanh(engine::product(x, w)).row(0), "The bias is missing."},
          {engine::tanh((w.row(2) * x[2] + b).matrix()).row(0),
           "Only the last input counts. Add each product to the sum so far."}});
  const int y = tape_neuron(tape, h, {11, 12}, 13);
  const std::string layers = "dense 2, tanh, dense 1, tanh";
  expect("the output", value_at(y), engine::forward(layers, x, {w, b, v, c})[0]);
  Vector expected;
  for (const Vector& gradient : engine::backward(layers, x, {w, b, v, c}, {1})) {
    for (const float value : gradient) expected.push_back(value);
  }
  const Vector d = tape_backward(tape, y);
  expect("d", Vector(d.begin(), d.begin() + std::min(d.size(), expected.size())), expected,
         {{Symptom::any,
           "The value is right, but the tape has not seen how it was made. Use only "
           "your three operations."}});
}

const Assignment assignment_11(11, {{"tape_add", check_tape_add},
                                    {"tape_multiply", check_tape_multiply},
                                    {"tape_tanh", check_tape_tanh},
                                    {"tape_backward", check_tape_backward},
                                    {"tape_neuron", check_tape_neuron,
                                     "tape_add tape_multiply tape_tanh tape_backward"}});

}  // namespace
}  // namespace course::check
