// Finds the strided pieces that a list of elements is made of. Elements whose places are evenly
// spaced form runs, runs of one form that are evenly spaced form matrices, and so on.
#include <neuma/nn/exchange/lowering.h>

#include <algorithm>
#include <map>

namespace neuma::nn::onnx {
namespace {

using strided::Copy;
using strided::Loop;

struct Patch {
  Int source, from, to;
  std::vector<Loop> loops;  // The innermost first.
};

/// A patch, and its repeats so far.
struct Series {
  Patch first;
  Loop repeats;

  bool takes(Int from, Int to) {
    if (repeats.count == 1) repeats = {1, to - first.to, from - first.from};
    if (to != first.to + repeats.count * repeats.y ||
        from != first.from + repeats.count * repeats.a)
      return false;
    ++repeats.count;
    return true;
  }
  Patch whole() const {
    Patch patch = first;
    if (repeats.count > 1) patch.loops.push_back(repeats);
    return patch;
  }
};

std::vector<Patch> with_series_joined(std::vector<Patch> patches) {
  std::ranges::sort(patches, {}, &Patch::to);
  std::map<Ints, Series> open;
  std::vector<Patch> joined;
  for (const Patch& patch : patches) {
    Ints form = {patch.source};
    for (const Loop& loop : patch.loops) form.insert(form.end(), {loop.count, loop.y, loop.a});
    const auto [entry, is_new] = open.try_emplace(form, Series{patch});
    if (is_new || entry->second.takes(patch.from, patch.to)) continue;
    joined.push_back(std::exchange(entry->second, {patch}).whole());
  }
  for (const auto& [form, series] : open) joined.push_back(series.whole());
  return joined;
}

void write_table(Lowering::Step& step, std::vector<Patch> patches, std::vector<float> constants) {
  std::vector<float> table;
  for (Patch& patch : patches) {
    std::ranges::stable_sort(patch.loops, std::ranges::greater(), &Loop::y);
    std::vector<Loop> loops = merged(patch.loops);
    // The kernel is fastest on whole vectors, and otherwise on long loops.
    if (!loops.empty() && loops.back().count < (loops.back().y * loops.back().a == 1 ? 4 : 16))
      std::swap(loops.back(), *std::ranges::max_element(loops, {}, &Loop::count));
    Int input = strided::own_constants;
    if (patch.source >= 0) {
      input = std::ranges::find(step.inputs, patch.source) - step.inputs.begin();
      if (input == std::ssize(step.inputs)) step.inputs.push_back(patch.source);
    }
    Ints entries = {input, patch.from, patch.to, std::ssize(loops)};
    for (const Loop& loop : loops) entries.insert(entries.end(), {loop.count, loop.y, loop.a});
    for (const Int entry : entries) table.push_back(Copy::entry(entry));
  }
  Copy::Settings& s = step.layer.as<Copy>()->settings;
  s.table = table.size();
  s.constants = constants.size();
  step.weights = {std::move(table), std::move(constants)};
  if (step.inputs.empty()) step.inputs = {0};  // Every layer has one.
}

}  // namespace

std::vector<Loop> merged(std::span<const Loop> loops) {
  std::vector<Loop> result;
  for (Loop loop : loops) {
    if (loop.count == 1) continue;
    if (!result.empty() && result.back().y == loop.count * loop.y &&
        result.back().a == loop.count * loop.a && result.back().b == loop.count * loop.b) {
      loop.count *= result.back().count;
      result.pop_back();
    }
    result.push_back(loop);
  }
  return result;
}

void plan_copy(Lowering::Step& step, std::span<const Element> elements) {
  std::vector<Patch> patches;
  std::vector<float> constants;
  std::map<Int, Series> open;
  auto last = open.end();
  for (Int to = 0; to < std::ssize(elements); ++to) {
    const Element element = elements[to];
    if (element == Element(0.0)) {
      step.layer.as<Copy>()->settings.clears = true;
      continue;
    }
    if (element.is_known() && (constants.empty() || constants.back() != stored(element)))
      constants.push_back(stored(element));
    const Int source = element.is_known() ? strided::own_constants : element.source();
    const Int from = element.is_known() ? std::ssize(constants) - 1 : element.offset();
    if (last == open.end() || last->first != source) last = open.find(source);
    if (last == open.end()) {
      last = open.emplace(source, Series{{source, from, to}}).first;
    } else if (!last->second.takes(from, to)) {
      patches.push_back(std::exchange(last->second, {{source, from, to}}).whole());
    }
  }
  for (const auto& [source, series] : open) patches.push_back(series.whole());
  for (int round = 0; round < 6; ++round) patches = with_series_joined(std::move(patches));
  write_table(step, std::move(patches), std::move(constants));
}

void plan_copy(Lowering::Step& step, const Lazy& view, const Ints& steps, Int start) {
  Patch patch = {view.source, view.start, start};
  for (Int axis = 0; axis < view.rank(); ++axis)
    patch.loops.push_back({view.shape[axis], steps[axis], view.steps[axis]});
  write_table(step, {patch}, {});
}

}  // namespace neuma::nn::onnx
