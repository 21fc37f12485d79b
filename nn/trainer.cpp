// One step of training: run the layers forward and take the loss; run them backward, last first,
// each turning the gradient of its output into those of its inputs and weights (backpropagation);
// and move the weights as kernels/update.h says.
#include <neuma/base/bytes.h>
#include <neuma/base/error.h>
#include <neuma/base/math.h>
#include <neuma/nn/finite.h>
#include <neuma/nn/kernels/autocast.h>
#include <neuma/nn/kernels/gemm.h>
#include <neuma/nn/layers.h>
#include <neuma/nn/trainer.h>

#include <algorithm>
#include <cmath>

namespace neuma::nn {
namespace {

void check_optimizer(const Optimizer& optimizer) {
  if (!(optimizer.learning_rate > 0))
    fail("the learning rate must be above 0, not ", optimizer.learning_rate);
  check_rate("the momentum", static_cast<float>(optimizer.beta1));
  check_rate("beta2", static_cast<float>(optimizer.beta2));
}

Model& widened(Model& model) {
  model.widen();
  return model;
}

template <class Kind>
void backward_as(const AnyLayer& layer, const Pass& pass, Backward& gradients) {
  if constexpr (std::derived_from<Kind, Operation>) {
    static_cast<const Kind&>(*layer).backward(pass, gradients);
  } else if (const auto* own = layer.as<Kind>()) {
    own->backward(pass, gradients);
  } else {
    fail("the layer ", layer->kind(), " has no backward pass, so it cannot be trained");
  }
}

auto backward_pass_of(const AnyLayer& layer) {
  auto found = backward_as<Differentiable>;
  if (!layer.is<Differentiable>())
    visit_built_in(layer, [&]<class Kind>(const Kind&) { found = backward_as<Kind>; });
  return found;
}

}  // namespace

Trainer::Trainer(Model& model, const Options& options)
    : model_(widened(model)),
      options_(options),
      program_(model, {.purpose = {options.batch, options.time, true, options.carry_state},
                       .loss = &*options_.loss,
                       .rewrites = rewrite_for_training}) {
  check_optimizer(options.optimizer);
  const Graph& graph = model.graph();
  for (std::size_t n = 0; n < graph.nodes().size(); ++n)
    shares_weights_ |= graph.nodes()[n].owner != n;

  for (const Draft::Node& node : program_.draft().nodes)
    backward_passes_.push_back(backward_pass_of(node.layer));

  program_.use_arena({});
  gradients_.resize(graph.stored_size());
  moments_.resize(graph.stored_size() * (options.optimizer.kind == Optimizer::Kind::adam ? 2 : 1));
  has_gradient_.resize(graph.parameters().size());
  std::size_t rows = 0;
  for (const Program::Call& call : program_.calls())
    rows = std::max({rows, call.pass.input().rows(), call.pass.output.rows()});
  partial_sums_.resize(memory_for_sums(rows));
  pending_.reserve(graph.parameters().size());
}

MeanLoss Trainer::loss(std::span<const Input> x, const Targets& targets, bool as_in_training) {
  const Autocast autocast(as_in_training ? options_.precision : ComputePrecision::f32);
  program_.run(x, as_in_training ? std::optional(mix(mix(options_.seed) + steps)) : std::nullopt);
  return program_.loss(targets);
}

std::span<const float> Trainer::gradient(std::span<const Input> x, const Targets& targets) {
  const Autocast autocast(options_.precision);
  loss(x, targets, true);
  clear(gradients_.data(), gradients_.size());
  run_backward(false, false);
  return gradients_;
}

MeanLoss Trainer::step(std::span<const Input> x, const Targets& targets, double rate_scale) {
  const Autocast autocast(options_.precision);
  const MeanLoss result = loss(x, targets, true);
  const auto check_finite = [&](std::string_view what, double value) {
    if (std::isfinite(value)) return;
    fail("the ", what, " became ", std::isnan(value) ? "NaN" : "infinite", " at step ", steps + 1,
         ": lower the learning rate, or look for extreme values in the data");
  };
  check_finite("loss", result.mean);
  // A tanh or sigmoid hides an infinite input from the loss, but not from the weights' gradient.
  // The sum is the fastest way to look.
  for (const Input& each : x) {
    if (!std::isfinite(sum_of_squares(each.data, each.size())))
      check_finite_input({each.data, each.size()});
  }

  // Without clipping or sharing, a layer's weights can change as soon as its gradient is known.
  const bool fused = options_.clip <= 0 && !shares_weights_;
  prepare_update(rate_scale);
  run_backward(true, fused);
  if (options_.clip > 0) {
    const double norm = std::sqrt(sum_of_squares(gradients_.data(), gradients_.size()));
    check_finite("gradient", norm);
    update_.gradient_scale = static_cast<float>(std::min(1.0, options_.clip / (norm + 1e-6)));
  }
  for (std::size_t p = 0; !fused && p < has_gradient_.size(); ++p) apply_update(p);
  ++steps;
  return result;
}

void Trainer::prepare_update(double rate_scale) {
  const Optimizer& o = options_.optimizer;
  const bool adam = o.kind == Optimizer::Kind::adam;
  // Adam's averages start at zero. The correction for that is folded into the rate and epsilon.
  const auto t = static_cast<double>(steps + 1);
  const double first = adam ? 1 - math::pow(o.beta1, t) : 1;
  const double second = adam ? std::sqrt(1 - math::pow(o.beta2, t)) : 1;
  update_ = {.w = model_.weights().data(),
             .m = moments_.data(),
             .v = adam ? moments_.data() + gradients_.size() : nullptr,
             .rate = static_cast<float>(rate_scale * o.learning_rate * second / first),
             .beta1 = static_cast<float>(o.beta1),
             .beta2 = static_cast<float>(o.beta2),
             .epsilon = static_cast<float>(o.epsilon * second),
             .gradient_scale = 1,
             .l2 = static_cast<float>(o.l2),
             .keep = static_cast<float>(1 - rate_scale * o.learning_rate * o.weight_decay)};
}

void Trainer::run_backward(bool learn, bool fused) {
  const Draft& draft = program_.draft();
  learning_ = learn;
  pending_.clear();
  std::fill(has_gradient_.begin(), has_gradient_.end(), false);
  for (std::size_t n = draft.nodes.size(); n-- > 0;) {
    Program::Call& call = program_.calls()[n];
    if (!call.has_backward) continue;
    node_ = &draft.nodes[n];
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      float* const buffer = call.input_gradients[i].data;
      call.input_gradients[i] = call.inputs[i];
      call.input_gradients[i].data = buffer;
    }
    output = program_.gradient(draft.inputs + n);
    inputs = call.input_gradients;
    scratch = call.scratch;
    backward_passes_[n](node_->layer, call.pass, *this);
    finish_layer(fused);

    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const Values total = program_.gradient(node_->inputs[i]);
      const float* const part = call.input_gradients[i].data;
      if (part != total.data) add(total.data, total.data, part, total.size());
    }
  }
}

void Trainer::finish_layer(bool fused) {
  const Graph& graph = model_.graph();
  for (const auto& [p, x, dy] : pending_) {
    const std::size_t offset = graph.offset(p);
    float* const bias = gradient(p + 1 - node_->first_parameter);
    if (fused && !has_gradient_[p] && x.rows <= block_depth) {
      Update update = update_;
      update.w += offset;
      update.m += offset;
      if (update.v != nullptr) update.v += offset;
      update_by_product(update, x, dy);
      add_column_sums(bias, dy);
    } else {
      sum_over_rows(packed(gradients_.data() + offset, x.columns, dy.columns), x, dy,
                    has_gradient_[p], bias, partial_sums_.empty() ? nullptr : partial_sums_.data());
      has_gradient_[p] = true;
    }
  }
  pending_.clear();
  for (std::size_t n = 0; fused && n < node_->parameter_count; ++n)
    apply_update(node_->first_parameter + n);
}

void Trainer::apply_update(std::size_t parameter) {
  const Graph& graph = model_.graph();
  if (!has_gradient_[parameter]) return;
  const std::size_t first = graph.offset(parameter);
  update_by_gradient(update_, gradients_.data(), first, graph.offset(parameter + 1) - first);
}

float* Trainer::gradient(std::size_t n) {
  const Graph& graph = model_.graph();
  const std::size_t p = node_->first_parameter + n;
  float* const sum = gradients_.data() + graph.offset(p);
  if (!has_gradient_[p]) clear(sum, graph.offset(p + 1) - graph.offset(p));
  has_gradient_[p] = true;
  return sum;
}

void Trainer::affine(std::size_t n, ConstMatrix x, ConstMatrix dy) {
  const std::size_t p = node_->first_parameter + n;
  // A parameter with several products has their sum stored.
  for (const PendingProduct& earlier : pending_) {
    if (earlier.parameter == p) gradient(n);
  }
  pending_.push_back({p, x, dy});
}

float* Trainer::buffer(std::size_t n) {
  return learning_ ? model_.weights().data() + model_.graph().offset(node_->first_parameter + n)
                   : nullptr;
}

}  // namespace neuma::nn
