#include <neuma/api/command.h>
#include <neuma/tasks/reproduction.h>

namespace neuma::api {
namespace {

/// The figures that the model recorded, beside those of today.
std::string score_table(const Json& recorded, const Json& measured) {
  std::string text = cat(pad_right("", 22), pad_left("recorded", 12), pad_left("now", 12), '\n');
  for (const auto& [name, was] : recorded.members()) {
    const Json* is = measured.find(name);
    if (was.type() != Json::Type::number || is == nullptr || is->is_null()) continue;
    text += cat(pad_right(printable(name), 22), pad_left(fixed(was.number(), 4), 12),
                pad_left(fixed(is->number(), 4), 12), '\n');
  }
  return text;
}

void run_reproduce(const Call& call) {
  const nn::ModelFile model = call.load_model(call.arguments[0]);
  const Reproduction result = reproduce(model, call.arguments[1], call.flags, call.result);
  const bool identical = result.differences.empty();
  const Json* recorded = model.info.find("score");
  const Json measured = result.evaluation ? result.evaluation->figures : Json();
  std::string text =
      recorded != nullptr && result.evaluation ? score_table(*recorded, measured) : "";
  for (const std::string& line : result.differences) text += printable(line) + '\n';
  call.result.give(Json::object({{"identical", identical},
                                 {"differences", Json::array(result.differences)},
                                 {"recorded", recorded != nullptr ? *recorded : Json()},
                                 {"measured", measured}}),
                   identical ? text + "identical: the new model has the same bits\n" : text);
  if (!identical) fail(call.arguments[0], ": not reproduced");
  if (recorded != nullptr && !result.evaluation)
    call.result.note("to measure the score again too, give the same `folds` or `test` as to train");
}

}  // namespace

Command reproduce_command() {
  return {"reproduce",
          "MODEL DATA",
          "Trains a model again from its record, and compares the bits.",
          "reproduce mlp.safetensors music",
          {Setting::text("labels", "TABLE", "the table of labels, if train was given one"),
           Setting::text("folds", "TABLE", "the table of folds, if train was given one"),
           Setting::text("target", "FILE", "the processed recording, if train was given one"),
           Setting::text("test", "DATA", "the test data, if train was given any")},
          run_reproduce};
}

}  // namespace neuma::api
