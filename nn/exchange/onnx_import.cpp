// Walks an ONNX graph in order, and gives each node to its operator.
#include <neuma/base/files.h>
#include <neuma/nn/exchange/onnx_inputs.h>
#include <neuma/nn/exchange/onnx_operators.h>
#include <neuma/nn/model_file.h>
#include <neuma/nn/named_session.h>

#include <algorithm>
#include <map>
#include <set>

namespace neuma::nn {
namespace onnx {
namespace {

constexpr Int oldest_opset = 7, newest_opset = 29, deepest_call = 64;
/// What a node costs beside its values, so that functions cannot call each other for ever.
constexpr Int node_cost = 512;

const std::map<std::string, Lazy (*)(Call&), std::less<>>& translations() {
  static const auto all = [] {
    std::map<std::string, Lazy (*)(Call&), std::less<>> found = {{"If", nullptr}};
    for (const auto table : {movement_operators(), value_operators(), reduction_operators(),
                             window_operators(), resize_operators(), signal_operators()}) {
      for (const Translation& each : table) {
        for (const std::string& name : split(each.names, ' ')) found[name] = each.translate;
      }
    }
    return found;
  }();
  return all;
}

/// The values of a graph or a function, by name. A subgraph also sees those around it.
struct Scope {
  Scope* outer = nullptr;
  std::vector<const Attribute*> attributes;  // Of the call of a function.
  Int depth = 0;
  std::map<std::string_view, std::optional<Lazy>> values;  // A function's input may be left out.
  std::map<std::string_view, const StoredTensor*> unread;
};

/// Thrown where the graph shows that the axis which was taken for the batch is time.
struct WrongAxis : std::exception {};

class Importer {
 public:
  Importer(const StoredModel& stored, const OnnxOptions& options, const std::string& folder,
           bool time_first)
      : stored_(stored),
        options_(options),
        folder_(folder),
        g_(options.most_values),
        time_first_(time_first) {
    for (const StoredFunction& f : stored.functions) functions_[{f.head.domain, f.head.type}] = &f;
  }

  Model model() {
    if (!std::ranges::all_of(stored_.graph.nodes, [&](const Node& node) { return knows(node); }))
      refuse_operators();
    // Functions of one input and no attribute have been the same from the start.
    const auto is_plain = [](const Node& n) {
      return n.inputs.size() == 1 && n.attributes.empty();
    };
    const bool is_too_old =
        stored_.opset < oldest_opset && !std::ranges::all_of(stored_.graph.nodes, is_plain);
    if (is_too_old || stored_.opset > newest_opset)
      fail("its opset is ", stored_.opset, "; those from ", oldest_opset, " to ", newest_opset,
           " are supported");
    Scope scope;
    Json inputs = Json::array(), outputs = Json::array(), constants = Json::object();
    for (const FixedInput& input : fix_inputs(stored_.graph, options_, g_, time_first_)) {
      if (input.is_guessed) doubted_ = input.name;
      const bool is_constant = input.is_constant || size_of(input.shape) == 0;
      Lazy x = is_constant ? input.values.value_or(0.0).broadcast_to(input.shape)
                           : g_.input(input.shape);
      x.type = input.type;
      scope.values[input.name] = x;
      if (is_constant) {
        constants.set(valid_utf8(input.name), x.size() == 1 ? x.at(x.start).number() : Json());
        continue;
      }
      inputs.push(port_of(input.name, x));
      inputs_.push_back(input);
    }
    if (inputs_.empty()) g_.input({1});  // A graph needs one.
    const std::vector<Lazy> results = run(stored_.graph, scope);
    if (doubted_) refuse_guess();
    if (results.empty() || results.size() > 1024) fail("it must have from 1 to 1024 outputs");
    for (std::size_t n = 0; n < results.size(); ++n)
      outputs.push(port_of(stored_.graph.outputs[n].name, results[n]));
    Model model = g_.finish(results);
    model.info = Json::object(
        {{"onnx",
          Json::object({{"opset", stored_.opset}, {"producer", valid_utf8(stored_.producer)}})},
         {"ports",
          Json::object({{"inputs", inputs}, {"outputs", outputs}, {"constants", constants}})}});
    if (const double rate = parse_number(stored_.sample_rate).value_or(0); rate >= 1 && rate < 1e9)
      model.info.set("sample_rate", static_cast<Int>(rate));
    for (const auto& [output, input] : options_.ties) tie_state(model, output, input);
    return model;
  }

 private:
  static Json port_of(std::string_view name, const Lazy& x) {
    if (x.shape.size() > Shape::most_dimensions)
      fail(printable(name), " has more than ", Shape::most_dimensions, " axes");
    constexpr std::string_view types[] = {"real", "whole", "truth"};
    return Json::object({{"name", valid_utf8(name)},
                         {"shape", Json::array(x.shape)},
                         {"type", types[static_cast<int>(x.type)]}});
  }

  bool knows(const Node& node) const {
    return functions_.contains({node.domain, node.type}) ||
           (node.domain.empty() && translations().contains(node.type));
  }

  void list_unknown(std::span<const Node> nodes, std::set<std::string>& names) const {
    for (const Node& node : nodes) {
      if (!knows(node))
        names.insert(printable(cat(node.domain, node.domain.empty() ? "" : ".", node.type)));
      for (const Attribute& attribute : node.attributes) {
        for (const StoredGraph& graph : attribute.graphs) list_unknown(graph.nodes, names);
      }
    }
  }

  /// Names all, once one is met. One in a branch that is never taken does no harm.
  [[noreturn]] void refuse_operators() const {
    std::set<std::string> names;
    list_unknown(stored_.graph.nodes, names);
    for (const StoredFunction& f : stored_.functions) list_unknown(f.nodes, names);
    fail("it uses ",
         names.size() == 1 ? "an operator that is" : cat(names.size(), " operators that are"),
         " not supported: ", join(std::vector(names.begin(), names.end()), ", "));
  }

  [[noreturn]] void refuse_guess() const {
    const Declaration& d = *std::ranges::find(stored_.graph.inputs, *doubted_, &Declaration::name);
    std::vector<std::string> sizes;
    for (const Int size : d.shape) sizes.push_back(size < 0 ? "N" : cat(size));
    fail("neither names nor layers show which axis of input ", printable(d.name), ' ',
         declared_shape(d),
         " is time and which the batch; give both with `shape=", printable(d.name), '=',
         join(sizes, "x"), '`');
  }

  /// A recurrence or a convolution runs along time, and the batch was taken to be 1.
  void test_guess(const Call& c) {
    const bool recurs = c.name == "LSTM" || c.name == "GRU" || c.name == "RNN";
    const bool slides = c.name.starts_with("Conv") || c.name.ends_with("Pool");
    if (!(recurs || slides) || c[0].is_known || c[0].rank() < 3) return;
    const Ints& shape = c[0].shape;
    const std::size_t batch_axis = recurs && c.integer("layout", 0) == 0 ? 1 : 0;
    const Int batch = shape[batch_axis];
    const Int steps = recurs ? shape[1 - batch_axis] : size_of(part(shape, 2, c[0].rank()));
    if (steps > 1 && batch == 1) doubted_.reset();
    if (steps != 1 || batch == 1) return;
    if (time_first_) refuse_guess();
    throw WrongAxis();
  }

  std::optional<Lazy> value_of(std::string_view name, Scope& scope) {
    if (name.empty()) return std::nullopt;
    if (const auto found = scope.values.find(name); found != scope.values.end())
      return found->second;
    if (const auto found = scope.unread.find(name); found != scope.unread.end()) {
      return scope.values[name] = at_place(cat("tensor ", printable(name)),
                                           [&] { return values_of(*found->second, folder_, g_); });
    }
    if (scope.outer == nullptr) fail("no node before it makes \"", printable(name), '"');
    return value_of(name, *scope.outer);
  }

  Lazy result_of(std::string_view name, Scope& scope) {
    const std::optional<Lazy> value = value_of(name, scope);
    if (!value) fail("an output has no value");
    return *value;
  }

  /// Takes from the example what is not known otherwise.
  Lazy settled(const Lazy& any) {
    Lazy x = g_.simplified(any);
    if (x.is_known) return x;
    const std::vector<Element> elements = g_.flat(x);
    std::map<Int, std::vector<Element>> examples;
    return g_.generated(x.shape, [&](Int i) {
      const Element e = elements[i];
      if (e.is_known()) return e;
      if (e.source() >= std::ssize(inputs_) || !inputs_[e.source()].values)
        fail("it must be a constant, but depends on the model's inputs", advice());
      if (!examples.contains(e.source()))
        examples[e.source()] = g_.flat(*inputs_[e.source()].values);
      return examples[e.source()][e.offset()];
    });
  }

  /// Empty unless an input is a single whole number, which is most often a setting.
  std::string advice() const {
    for (const FixedInput& input : inputs_) {
      if (input.type != Type::real && size_of(input.shape) == 1)
        return cat("; give ", printable(input.name), " a value with `set=", printable(input.name),
                   "=N`");
    }
    return "";
  }

  std::vector<Lazy> run(const StoredGraph& graph, Scope& scope) {
    g_.take(node_cost * (std::ssize(graph.initializers) + std::ssize(graph.outputs)));
    for (const StoredTensor& tensor : graph.initializers) scope.unread[tensor.name] = &tensor;
    run(graph.nodes, scope);
    std::vector<Lazy> results;
    for (const Declaration& output : graph.outputs)
      results.push_back(result_of(output.name, scope));
    return results;
  }

  void run(std::span<const Node> nodes, Scope& scope) {
    if (scope.depth > deepest_call)
      fail("its functions and branches nest more than ", deepest_call, " deep");
    for (const Node& node : nodes) {
      if (!knows(node)) refuse_operators();
      const std::string_view name =
          node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
      at_place(cat(printable(node.type), " \"", printable(name.substr(0, 100)), '"'), [&] {
        const std::vector<Lazy> results = run(node, scope);
        for (std::size_t n = 0; n < node.outputs.size(); ++n) {
          if (node.outputs[n].empty()) continue;
          if (n >= results.size()) fail("it has no output ", n + 1);
          scope.values[node.outputs[n]] = results[n];
        }
      });
    }
  }

  std::vector<Lazy> run(const Node& node, Scope& scope) {
    const std::size_t operands = node.inputs.size() + node.outputs.size() + node.attributes.size();
    g_.take(node_cost + 32 * static_cast<Int>(operands));
    if (node.attributes.size() > 64) fail("it has more than 64 attributes");
    const auto settle = [&](const Lazy& x) { return settled(x); };
    const auto read = [&](const StoredTensor& tensor) { return values_of(tensor, folder_, g_); };
    Call c{g_, stored_.opset, node.type, {}, {}, node.outputs, settle, read};
    std::vector<Attribute> passed;  // From the call of the function that this is in.
    passed.reserve(node.attributes.size());
    for (const Attribute& attribute : node.attributes) {
      const auto given = std::ranges::find(scope.attributes, attribute.refers_to, &Attribute::name);
      if (attribute.refers_to.empty()) {
        c.attributes.push_back(&attribute);
      } else if (given != scope.attributes.end()) {
        if (!(*given)->graphs.empty()) fail("a graph as a function's attribute is not supported");
        g_.take(std::ssize((*given)->integers) + std::ssize((*given)->reals));
        c.attributes.push_back(&passed.emplace_back(**given));
        passed.back().name = attribute.name;
      }
    }
    for (const std::string_view input : node.inputs) c.inputs.push_back(value_of(input, scope));
    if (const auto own = functions_.find({node.domain, node.type}); own != functions_.end())
      return call(*own->second, c, scope.depth);
    if (node.type == "If") return choose(c, scope);
    if (doubted_) test_guess(c);

    std::vector<Lazy> results = {translations().find(node.type)->second(c)};
    const Type type = c.type ? *c.type : c[0].type;
    results.insert(results.end(), c.more.begin(), c.more.end());
    const bool have_own_types = node.type == "Dropout" || node.type == "MaxPool";
    for (Lazy& y : std::span(results).first(have_own_types ? 1 : results.size())) y.type = type;
    return results;
  }

  std::vector<Lazy> call(const StoredFunction& f, const Call& c, Int depth) {
    Scope scope{nullptr, c.attributes, depth + 1};
    g_.take(32 * static_cast<Int>(f.head.inputs.size() + f.head.outputs.size() +
                                  f.head.attributes.size()));
    for (const Attribute& fallback : f.head.attributes) scope.attributes.push_back(&fallback);
    for (std::size_t n = 0; n < f.head.inputs.size(); ++n)
      scope.values[f.head.inputs[n]] = c.has(n) ? c.inputs[n] : std::nullopt;
    run(f.nodes, scope);
    std::vector<Lazy> results;
    for (const std::string_view output : f.head.outputs)
      results.push_back(result_of(output, scope));
    return results;
  }

  /// Unless the condition is known, both branches run.
  std::vector<Lazy> choose(const Call& c, Scope& scope) {
    const auto branch = [&](std::string_view name) {
      const Attribute* found = c.find(name);
      if (found == nullptr || found->graphs.empty()) fail("it lacks its ", name);
      Scope inner{&scope, scope.attributes, scope.depth + 1};
      return run(found->graphs[0], inner);
    };
    const Lazy condition = g_.simplified(g_.reshaped(c[0], {}));
    if (condition.is_known) return branch(c.number(0) != 0 ? "then_branch" : "else_branch");
    if (!advice().empty()) fail("its condition depends on the model's inputs", advice());
    std::vector<Lazy> yes = branch("then_branch");
    const std::vector<Lazy> no = branch("else_branch");
    for (std::size_t n = 0; n < yes.size(); ++n) {
      if (no.size() != yes.size() || no[n].shape != yes[n].shape)
        fail("its condition depends on the model's inputs, and its branches differ in shape");
      yes[n] = g_.where(condition, yes[n], no[n]);
      yes[n].type = no[n].type;
    }
    return yes;
  }

  const StoredModel& stored_;
  const OnnxOptions& options_;
  const std::string& folder_;
  Lowering g_;
  bool time_first_;
  std::optional<std::string_view> doubted_;  // An input, until a layer confirms its axes.
  std::vector<FixedInput> inputs_;           // Those of the network.
  std::map<std::pair<std::string_view, std::string_view>, const StoredFunction*> functions_;
};

}  // namespace
}  // namespace onnx

Model from_onnx(std::string_view bytes, const OnnxOptions& options, const std::string& folder) {
  const onnx::StoredModel stored = onnx::read_model(bytes);
  try {
    return onnx::Importer(stored, options, folder, false).model();
  } catch (const onnx::WrongAxis&) {
    return onnx::Importer(stored, options, folder, true).model();
  }
}

Model load_onnx(const std::string& path, const OnnxOptions& options) {
  const std::string bytes = read_file(path, ModelFile::largest);
  const std::string folder = folder_above(path);
  return at_place(path, [&] { return from_onnx(bytes, options, folder.empty() ? "." : folder); });
}

std::vector<std::string> onnx_operators() {
  std::vector<std::string> names;
  for (const auto& [name, translate] : onnx::translations()) names.push_back(name);
  return names;
}

}  // namespace neuma::nn
