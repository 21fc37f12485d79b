#include <neuma/base/bytes.h>
#include <neuma/base/denormals.h>
#include <neuma/base/error.h>
#include <neuma/base/host.h>
#include <neuma/base/math.h>
#include <neuma/base/threads.h>
#include <neuma/nn/kernels/vector.h>
#include <neuma/tasks/chorale/context.h>
#include <neuma/tasks/chorale/deepbach.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace neuma::chorale {
namespace {

constexpr std::size_t batch = 64;
constexpr std::size_t most_slots = 1 << 14;  // Of the cache, which then takes 8 MB.
constexpr std::size_t most_inputs = 3;
constexpr std::size_t most_classes = symbol_count + 1;

Ranges ranges_in(const nn::ModelFile& file) {
  const Json* stored = file.info.find("ranges");
  if (stored == nullptr) fail("expected a model of the recipe chorale or deepbach");
  Ranges ranges;
  for (int voice = 0; voice < voice_count; ++voice) {
    const Json& range = (*stored)[voice_names[voice]];
    const std::size_t high = range["high"].count(127);
    ranges[voice] = {static_cast<int>(range["low"].count(high)), static_cast<int>(high)};
  }
  return ranges;
}

std::unique_ptr<const Design> design_of(const nn::ModelFile& file, const Ranges& ranges) {
  const Json* window = file.info.find("window");
  if (window == nullptr) return std::make_unique<ContextDesign>();
  return std::make_unique<WindowDesign>(ranges, static_cast<int>(window->count(Excerpt::reach)));
}

void check_fit(const nn::Model& model, const Design& design, int voice) {
  const std::vector<nn::Shape> inputs = design.inputs();
  bool fits = model.graph().input_count() == inputs.size() &&
              model.output_shape() == nn::Shape{design.classes(voice)};
  for (std::size_t n = 0; fits && n < inputs.size(); ++n)
    fits = model.graph().shape(n) == inputs[n];
  if (!fits) fail("the model's network does not have the inputs and outputs of its recipe");
}

}  // namespace

Questions::Questions(const Design& design, std::size_t most) : design_(design) {
  for (const nn::Shape& shape : design.inputs()) tensors_.emplace_back(shape.batched(most));
  inputs_.assign(tensors_.begin(), tensors_.end());
}

int Questions::write(std::size_t row, const Excerpt& excerpt) {
  float* rows[most_inputs];
  for (std::size_t n = 0; n < tensors_.size(); ++n) rows[n] = tensors_[n].row(row).data();
  return design_.write(excerpt, {rows, tensors_.size()});
}

std::span<const nn::Input> Questions::first(std::size_t rows) {
  for (nn::Input& input : inputs_) input.batch = rows;
  return inputs_;
}

Network::Network(const nn::ModelFile& file)
    : ranges_(ranges_in(file)), design_(design_of(file, ranges_)) {
  const bool shared = file.info.find("window") == nullptr;
  for (int voice = 0; voice < (shared ? 1 : voice_count); ++voice) {
    models_.push_back(&file.part_as<nn::Model>(shared ? "network" : voice_names[voice]));
    check_fit(*models_.back(), *design_, voice);
  }
}

std::span<const Distribution> Network::predict(const Grid& grid, std::span<const Place> places) {
  constexpr std::size_t worth_a_thread = 4;
  check_stop();
  const std::size_t shares =
      std::min<std::size_t>(available_threads(), nn::divide_up(places.size(), worth_a_thread));
  while (workspaces_.size() < shares) {
    workspaces_.push_back({Questions(*design_, batch)});
    for (const nn::Model* model : models_) workspaces_.back().sessions.emplace_back(*model, batch);
  }
  answers_.resize(places.size());
  keys_.assign(places.size(), 0);
  const std::size_t slots = std::bit_ceil(std::min<std::size_t>(16 * grid.steps(), most_slots));
  if (fills_gaps() && cache_.size() < slots) cache_.assign(slots, {});
  parallel_for(shares, [&](std::size_t share) {
    const FlushDenormals flush;
    const std::size_t end = places.size() * (share + 1) / shares;
    for (std::size_t first = places.size() * share / shares; first < end; first += batch)
      answer(workspaces_[share], grid, places.subspan(first, std::min(batch, end - first)), first);
  });
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (keys_[i] != 0) cache_[keys_[i] & (cache_.size() - 1)] = {keys_[i], answers_[i]};
  }
  return answers_;
}

void Network::answer(Workspace& workspace, const Grid& grid, std::span<const Place> places,
                     std::size_t first) {
  const std::span<Distribution> answers = std::span(answers_).subspan(first);
  for (std::size_t model = 0; model < models_.size(); ++model) {
    std::size_t chosen[batch];
    int anchors[batch];
    std::size_t rows = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i].voice % models_.size() != model) continue;
      anchors[rows] = workspace.questions.write(rows, Excerpt(grid, places[i]));
      if (!cache_.empty()) {
        const std::uint64_t key = hash(bytes_of(workspace.questions.row(rows)),
                                       anchors[rows] * voice_count + places[i].voice);
        if (const CacheEntry& old = cache_[key & (cache_.size() - 1)]; old.key == key) {
          answers[i] = old.answer;
          continue;
        }
        keys_[first + i] = key;
      }
      chosen[rows++] = i;
    }
    if (rows == 0) continue;
    const nn::Values& logits = workspace.sessions[model].run(workspace.questions.first(rows));
    for (std::size_t row = 0; row < rows; ++row) {
      answers[chosen[row]] = distribution({logits.at(row, 0), logits.channels},
                                          places[chosen[row]].voice, anchors[row]);
    }
  }
}

Distribution Network::distribution(std::span<const float> logits, int voice, int anchor) const {
  // ln p = logit - ln sum e^logit. That sum follows from the likeliest class, whose p is exact.
  float p[most_classes];
  nn::softmax(nn::row_major(p, 1, logits.size()), nn::row_major(logits.data(), 1, logits.size()));
  const std::size_t top = nn::argmax(logits);
  const float log_sum = logits[top] - static_cast<float>(math::log(p[top]));
  if (!std::isfinite(log_sum)) fail("the model's scores are not finite");

  int classes[symbol_count];
  int sharing[most_classes] = {};
  for (int symbol = 0; symbol < symbol_count; ++symbol) {
    classes[symbol] = design_->class_of(symbol, voice, anchor);
    ++sharing[classes[symbol]];
  }
  Distribution log_p;
  for (int symbol = 0; symbol < symbol_count; ++symbol) {
    const int among = sharing[classes[symbol]];
    log_p[symbol] =
        logits[classes[symbol]] - log_sum - (among > 1 ? static_cast<float>(math::log(among)) : 0);
  }
  return log_p;
}

Json to_json(const Ranges& ranges) {
  Json result = Json::object();
  for (int voice = 0; voice < voice_count; ++voice) {
    result.set(voice_names[voice],
               Json::object({{"low", ranges[voice].low}, {"high", ranges[voice].high}}));
  }
  return result;
}

}  // namespace neuma::chorale
