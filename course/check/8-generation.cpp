#include "check.h"

namespace course::check {
namespace {

Vector tempered(const Vector& z, float temperature) {
  return engine::softmax((z / temperature).matrix());
}

void check_with_temperature() {
  const Vector z = {1, -0.5F, 2, 0, 1.5F};
  for (const float temperature : {0.5F, 3.0F, 0.001F}) {
    given(cat("z = [1, -0.5, 2, 0, 1.5], temperature = ", temperature));
    expect(
        "p", with_temperature(z, temperature), tempered(z, temperature),
        {{Symptom::not_finite, "e^(z / temperature) overflows. Subtract the largest score first."},
         {tempered(z, 1 / temperature), "This multiplies by the temperature. Divide."},
         {tempered(z, 1), "The temperature has no effect. Divide z by it, before e^z."},
         {tempered(z, 1) / temperature, "This divides the probabilities. Divide the scores."}});
  }
  for (const float step : {2.0F, -2.0F}) {
    const Vector low = {-7 - step, -7, -7 + step};
    given(cat("z = [", low[0], ", -7, ", low[2], "], temperature = 0.001"));
    expect("p", with_temperature(low, 0.001F), tempered(low, 0.001F),
           {{Symptom::any, "Search all of z for its largest score, which may be below 0."}});
  }
  given("z = [1e-7, 0, 2e-7], temperature = 1e-7");
  expect("p", with_temperature({1e-7F, 0, 2e-7F}, 1e-7F), tempered({1, 0, 2}, 1),
         {{Symptom::any, "A tiny temperature is used as it is, with no floor and nothing added."}});
}

/// The events that are at least so likely, and 0 for the others.
Numbers down_to(const Vector& p, float least) {
  return each(p, [&](float share) { return share >= least ? share : 0; });
}

void check_nucleus() {
  const Vector p = {0.1F, 0.4F, 0.05F, 0.25F, 0.2F};
  const Vector logits = each(p, [](float share) { return std::log(share); }).values;
  for (const float top_p : {0.7F, 0.9F, 0.3F, 0.0F, 1.0F}) {
    given(cat("p = [0.1, 0.4, 0.05, 0.25, 0.2], top_p = ", top_p));
    const float least = p[engine::last_of_nucleus(logits, top_p)];
    const Numbers kept = down_to(p, least), fewer = down_to(p, least + 0.01F);
    Numbers sorted = kept / sum(kept);
    std::sort(sorted.values.begin(), sorted.values.end(), std::greater());
    Vector in_place(p.size());
    for (int k = 0; k < p.size() && sum(in_place) < top_p; ++k) in_place[k] = p[k];
    expect("result", nucleus(p, top_p), kept / sum(kept),
           {{Symptom::not_finite, "No event was taken. The likeliest always is."},
            {kept, "These do not sum to 1. Divide by what they have between them."},
            {kept / top_p, "Divide by what was taken, which may be more than top_p."},
            {fewer / sum(fewer), "One event too few: take the one that passes top_p as well."},
            {sorted, "The events are sorted. Put each back in its own place."},
            {in_place / sum(in_place), "These are the first events. Start from the likeliest."},
            {p, "Nothing is left out. Does the search start from the likeliest event?"}});
  }
  given("p = [0.1875, 0.5, 0.0625, 0.25], top_p = 0.75");
  expect("result", nucleus({0.1875F, 0.5F, 0.0625F, 0.25F}, 0.75F), Vector{0, 2, 0, 1} / 3,
         {{Symptom::any, "Exactly top_p is enough: the test is >=, not >."}});
  given("p = [0.25, 0.25, 0.25, 0.25], top_p = 0.4");
  Vector equals = nucleus(Vector(4, 0.25F), 0.4F);
  std::sort(equals.begin(), equals.end());
  expect("the result, sorted,", equals, Vector{0, 0, 0.5F, 0.5F},
         {{Symptom::any, "Of equally likely events, take one at a time, in any order."}});
  given("p = [0.49999, 0, 0.5], top_p = 1");
  expect("result", nucleus({0.49999F, 0, 0.5F}, 1), Vector{0.49999F, 0, 0.5F},
         {{Symptom::any, "The sum never reaches top_p. Then every event is taken."}});
}

void check_draw() {
  const Vector p = {0, 0.25F, 0.5F, 0, 0.125F, 0.125F, 0};
  const std::pair<float, int> cases[] = {{0.8F, 4}, {0.3F, 2}, {0.1F, 1}, {0.9F, 5}};
  for (const auto& [u, event] : cases) {
    given(cat("p = [0, 0.25, 0.5, 0, 0.125, 0.125, 0], u = ", u));
    const char* const off = "It is off by one. Return the k whose p[k] takes the sum past u.";
    expect(
        "the event", draw(p, u), event,
        {{event + 1.0, off},
         {event - 1.0, off},
         {Symptom::any, "Compare u with the running sum of p, and stop once that has passed it."}});
  }
  for (const auto& [u, event] : {std::pair(0.0F, 1), {0.75F, 4}}) {
    given(cat("p = [0, 0.25, 0.5, 0, 0.125, 0.125, 0], u = ", u));
    expect("the event", draw(p, u), event,
           {{Symptom::any, "A u on a border belongs to the later event: the test is <, not <=."}});
  }
  for (const auto& [u, event] : {std::pair(0.1F, 0), {0.9F, 2}}) {
    given(cat("p = [0.5, 0.25, 0.25], u = ", u));
    expect("the event", draw({0.5F, 0.25F, 0.25F}, u), event,
           {{Symptom::any, "The first and the last event can be drawn too."}});
  }
  given("p = [0.5, 0, 0.49999, 0, 0], u = 0.999999");
  expect("the event", draw({0.5F, 0, 0.49999F, 0, 0}, 0.999999F), 2,
         {{Symptom::any, "The sum never passes u. Then take the last event whose p is above 0."}});
}

const Assignment assignment_8(8, {{"with_temperature", check_with_temperature, "softmax"},
                                  {"nucleus", check_nucleus},
                                  {"draw", check_draw}});

}  // namespace
}  // namespace course::check
