#include <neuma/nn/exchange/onnx_inputs.h>

#include <algorithm>
#include <map>
#include <set>

namespace neuma::nn {
namespace onnx {
namespace {

Lazy values_in(const Array& array, Budget& budget) {
  const StoredTensor tensor{.shape = {array.shape.begin(), array.shape.end()},
                            .type = type_number(array.type),
                            .raw = array.bytes};
  return values_of(tensor, "", budget);
}

bool is_batch_name(std::string_view name) { return lower(name).find("batch") != std::string::npos; }

bool is_time_name(std::string_view any_case) {
  const std::string name = lower(any_case);
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  return name == "t" || has("time") || has("seq") || has("len");
}

/// Whether the names say [time, batch, ...], which is the default of PyTorch's recurrent layers.
bool is_named_time_first(const Declaration& d) {
  return d.shape.size() > 1 && !is_batch_name(d.size_names[0]) &&
         (is_time_name(d.size_names[0]) || is_batch_name(d.size_names[1]));
}

class InputFixer {
 public:
  InputFixer(const StoredGraph& graph, const OnnxOptions& options, Budget& budget, bool time_first)
      : free_size_(static_cast<Int>(options.free_size)), time_first_(time_first) {
    std::set<std::string_view> initialized;
    for (const StoredTensor& tensor : graph.initializers) initialized.insert(tensor.name);
    for (const auto& [name, value] : options.constants) initialized.erase(name);
    for (const Array& array : options.example.all()) initialized.erase(array.name);
    for (const Declaration& d : graph.inputs) {
      if (initialized.contains(d.name)) continue;
      if (declared_.size() == 1024) fail("it has more than 1024 inputs");
      if (d.type == 0) fail("input ", printable(d.name), " is not a tensor");
      declared_.push_back(&d);
      inputs_.push_back({d.name, type_of(d.type), d.shape});
      has_shape_.push_back(false);
    }
    for (const auto& [name, value] : options.constants) {
      FixedInput& input = inputs_[number_of(name)];
      if (input.type != Type::real && value != std::floor(value))
        fail("input ", printable(name), " takes whole numbers, not ", value);
      input.values = value;
      input.is_constant = true;
    }
    for (const Array& array : options.example.all()) take_example(array, budget);
    for (const auto& [name, shape] : options.shapes) take_shape(name, {shape.begin(), shape.end()});
  }

  std::vector<FixedInput> fixed() {
    if (const std::string advice = fill_or_advise(); !advice.empty()) fail(advice);
    return inputs_;
  }

  std::string fill_or_advise() {
    std::vector<std::string> open;
    std::string example;
    for (std::size_t n = 0; n < inputs_.size(); ++n) {
      FixedInput& input = inputs_[n];
      if (has_shape_[n] || fill_free_sizes(n)) {
        if (input.values) input.values = input.values->broadcast_to(input.shape);
        continue;
      }
      open.push_back(cat(printable(input.name), ' ', declared_shape(*declared_[n])));
      example += cat(example.empty() ? "" : ",", printable(input.name), '=');
      if (input.is_guessed) input.shape = declared_[n]->shape;
      for (std::size_t axis = 0; axis < std::max<std::size_t>(input.shape.size(), 1); ++axis)
        example += cat(axis > 0 ? "x" : "",
                       input.shape.empty() || input.shape[axis] < 0 ? "N" : cat(input.shape[axis]));
    }
    if (open.empty()) return "";
    return cat("the size of input ", join(open, " and "), " is free; fix it with `shape=", example,
               '`');
  }

 private:
  /// Whether either of the first two axes may be time, for all that their names say.
  bool is_ambiguous(std::size_t n) const {
    const Declaration& d = *declared_[n];
    return n == 0 && d.shape.size() > 2 && d.shape[0] < 0 && d.shape[1] < 0 &&
           !inputs_[n].is_constant && !is_named_time_first(d) && !is_batch_name(d.size_names[0]) &&
           !is_time_name(d.size_names[1]);
  }

  bool is_time_first(std::size_t n) const {
    return is_ambiguous(n) ? time_first_ : is_named_time_first(*declared_[n]);
  }

  std::size_t number_of(std::string_view name) const {
    std::vector<std::string> names;
    for (const FixedInput& input : inputs_) {
      if (input.name == name || (name.empty() && !input.is_constant)) return names.size();
      names.push_back(printable(input.name));
    }
    fail("it has no input \"", printable(name), "\"; ",
         names.empty() ? "it has none" : "its inputs are ", join(names, ", "));
  }

  void take_example(const Array& array, Budget& budget) {
    const std::size_t n = number_of(array.name);
    FixedInput& input = inputs_[n];
    if (input.is_constant) return;
    Lazy values = values_in(array, budget);
    // An array may do without axes of size 1, as a plain list of samples does.
    if (declared_[n]->has_shape && values.rank() < std::ssize(input.shape)) {
      input.is_guessed = is_ambiguous(n);
      for (Int axis = 0; values.rank() < std::ssize(input.shape); ++axis) {
        const bool is_batch = axis == (is_time_first(n) ? 1 : 0) && input.shape[axis] < 0;
        if (axis >= values.rank() || input.shape[axis] == 1 || is_batch)
          values = values.with_axis(std::min(axis, values.rank()));
      }
    }
    if (declared_[n]->has_shape && input.shape.empty() && values.shape == Ints{1})
      values = values.picked(0, 0);
    take_shape(input.name, values.shape);
    input.is_constant = input.type != Type::real && values.size() == 1;
    input.values = values;
  }

  void take_shape(std::string_view name, const Ints& shape) {
    const auto has_size = [&](const Declaration* d) {
      return std::ranges::count(d->size_names, name) > 0;
    };
    if (shape.size() == 1 && std::ranges::count(inputs_, name, &FixedInput::name) == 0 &&
        std::ranges::any_of(declared_, has_size)) {
      sizes_[name] = shape[0];
      return;
    }
    const std::size_t n = number_of(name);
    const Declaration& d = *declared_[n];
    bool fits = !d.has_shape || d.shape.size() == shape.size();
    for (std::size_t axis = 0; fits && axis < d.shape.size(); ++axis) {
      fits = d.shape[axis] < 0 || d.shape[axis] == shape[axis];
      if (!d.size_names[axis].empty()) sizes_.emplace(d.size_names[axis], shape[axis]);
    }
    if (!fits) fail("input ", printable(name), " is ", declared_shape(d), ", not ", text_of(shape));
    inputs_[n].shape = shape;
    has_shape_[n] = true;
  }

  /// A lone input that would have but one value for each sample loses nothing if the first axis is
  /// taken for time, whatever it is called.
  std::size_t batch_axis(std::size_t n) const {
    const Declaration& d = *declared_[n];
    const bool is_sound = free_size_ > 0 && inputs_.size() == 1 &&
                          std::ranges::count(d.shape, 1) + 1 == std::ssize(d.shape);
    return is_time_first(n) || (is_sound && d.shape[0] < 0) ? 1 : 0;
  }

  /// A free axis in the middle of a later input, as of a state, is the batch too.
  bool fill_free_sizes(std::size_t n) {
    Ints& shape = inputs_[n].shape;
    bool is_fixed = declared_[n]->has_shape || inputs_[n].is_constant;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] >= 0) continue;
      const std::string_view name = declared_[n]->size_names[axis];
      const Ints& first = inputs_[0].shape;
      const bool is_batch =
          is_batch_name(name) || inputs_[n].is_constant ||
          (axis + 1 < shape.size() && (axis == batch_axis(n) || (n > 0 && name.empty())));
      if (sizes_.contains(name)) {
        shape[axis] = sizes_[name];
      } else if (is_batch) {
        inputs_[n].is_guessed = is_ambiguous(n);
        shape[axis] = n > 0 && first.size() > 1 && declared_[0]->has_shape &&
                              declared_[0]->shape[batch_axis(0)] < 0
                          ? first[batch_axis(0)]
                          : 1;
        if (!name.empty()) sizes_[name] = shape[axis];
      } else if (free_size_ > 0) {
        shape[axis] = free_size_;
      }
      is_fixed = is_fixed && shape[axis] >= 0;
    }
    return is_fixed;
  }

  Int free_size_;
  bool time_first_;
  std::vector<const Declaration*> declared_;
  std::vector<FixedInput> inputs_;
  std::vector<bool> has_shape_;
  std::map<std::string_view, Int> sizes_;  // Of the free sizes that have names.
};

}  // namespace

std::vector<FixedInput> fix_inputs(const StoredGraph& graph, const OnnxOptions& options,
                                   Budget& budget, bool time_first) {
  return InputFixer(graph, options, budget, time_first).fixed();
}

std::string advice_on_sizes(const StoredGraph& graph, const OnnxOptions& options) {
  Budget budget(options.most_values);
  return InputFixer(graph, options, budget, false).fill_or_advise();
}

std::string declared_shape(const Declaration& d) {
  std::vector<std::string> sizes;
  for (std::size_t i = 0; i < d.shape.size(); ++i)
    sizes.push_back(d.shape[i] >= 0           ? cat(d.shape[i])
                    : d.size_names[i].empty() ? "?"
                                              : printable(d.size_names[i]));
  return d.has_shape ? cat('[', join(sizes, ", "), ']') : "of any shape";
}

}  // namespace onnx

std::vector<float> floats_of(const Array& array) {
  onnx::Budget budget(1 << 28);
  const onnx::Lazy x = onnx::values_in(array, budget);
  std::vector<float> values;
  for (const onnx::Element element : *x.elements)
    values.push_back(static_cast<float>(element.number()));
  return values;
}

}  // namespace neuma::nn
