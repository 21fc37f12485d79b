#include <neuma/nn/exchange/onnx_operators.h>

#include <algorithm>

namespace neuma::nn::onnx {
namespace {

Int held(double number) {
  return std::isnan(number) ? 0 : static_cast<Int>(std::clamp(number, -0x1p31, 0x1p31));
}

}  // namespace

const Lazy& Call::operator[](std::size_t input) const {
  if (!has(input)) fail("it lacks input ", input + 1);
  return *inputs[input];
}

std::vector<Lazy> Call::all() const {
  std::vector<Lazy> each = {(*this)[0]};
  while (each.size() < inputs.size()) each.push_back((*this)[each.size()]);
  return each;
}

std::vector<double> Call::numbers(std::size_t input) const {
  const Lazy& x = (*this)[input];
  const Lazy known = at_place(cat("input ", input + 1), [&] { return settle(x); });
  std::vector<double> values;
  for (const Element element : g.flat(known)) values.push_back(element.number());
  return values;
}

Ints Call::wholes(std::size_t input) const {
  Ints values;
  for (const double value : numbers(input)) values.push_back(held(value));
  return values;
}

double Call::number(std::size_t input) const {
  const Lazy& x = (*this)[input];
  if (x.size() != 1) fail("input ", input + 1, " must be one number, not ", text_of(x.shape));
  return numbers(input)[0];
}

Int Call::whole(std::size_t input) const { return held(number(input)); }

const Attribute* Call::find(std::string_view attribute) const {
  for (const Attribute* each : attributes) {
    if (each->name == attribute) return each;
  }
  return nullptr;
}

Int Call::integer(std::string_view attribute, Int fallback) const {
  const std::optional<Ints> values = list(attribute);
  return !values ? fallback : values->empty() ? 0 : values->front();
}

double Call::real(std::string_view attribute, double fallback) const {
  const Attribute* found = find(attribute);
  return found == nullptr ? fallback : found->reals.empty() ? 0 : found->reals[0];
}

std::string_view Call::word(std::string_view attribute,
                            std::initializer_list<std::string_view> words) const {
  const Attribute* found = find(attribute);
  if (found == nullptr || found->texts.empty() || found->texts[0].empty()) return *words.begin();
  if (std::ranges::count(words, found->texts[0]) == 0)
    fail(attribute, " \"", printable(found->texts[0]), "\" is not supported");
  return found->texts[0];
}

std::optional<Ints> Call::list(std::string_view attribute, std::size_t input) const {
  const Attribute* found = find(attribute);
  if (found == nullptr) return has(input) ? std::optional(wholes(input)) : std::nullopt;
  g.take(std::ssize(found->integers));
  Ints values;
  for (const Int value : found->integers) values.push_back(held(static_cast<double>(value)));
  return values;
}

std::optional<Ints> Call::axes(const Lazy& x, std::size_t input) const {
  const std::optional<Ints> given = list("axes", input);
  if (!given) return std::nullopt;
  Ints distinct;
  for (const Int axis : *given) {
    if (std::ranges::count(distinct, x.checked(axis)) > 0) fail("it names axis ", axis, " twice");
    distinct.push_back(x.checked(axis));
  }
  return distinct;
}

}  // namespace neuma::nn::onnx
