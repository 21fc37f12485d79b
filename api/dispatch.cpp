// From a command's name and settings to its work.
#include <neuma/api/command.h>
#include <neuma/base/isa.h>
#include <neuma/base/missing_path.h>
#include <neuma/tasks/grid_search.h>

#include <algorithm>

namespace neuma::api {
namespace {

template <class Item>
const Item& named(std::string_view what, std::string_view typed, const std::vector<Item>& items) {
  std::vector<std::string> names;
  for (const Item& item : items) {
    if (item.name == typed) return item;
    names.emplace_back(item.name);
  }
  const std::string hint = suggestion(typed, names);
  misuse("there is no ", what, " \"", typed, '"',
         hint.empty() ? "; there are " + join(names, ", ") : hint);
}

void check_arguments(const Command& command, std::span<const std::string> arguments) {
  const std::vector<std::string> names = split(command.arguments, ' ');
  const std::size_t least =
      std::count_if(names.begin(), names.end(), [](auto& name) { return name[0] != '['; });
  if (arguments.size() < least) {
    misuse(command.name, " takes ", command.arguments, ", not ",
           counted(arguments.size(), "argument"), "; for example: neuma ", command.example);
  }
  if (arguments.size() > names.size() && !command.arguments.ends_with("...")) {
    const bool is_pair = command.name == "train" && arguments[0] == "effect";
    misuse(command.name, " takes ", command.arguments, ", so \"", arguments[names.size()],
           "\" is one too many; ",
           is_pair ? "give the processed recording as `target=FILE`"
                   : "a name or list with spaces needs quotes");
  }
  if (std::count(arguments.begin(), arguments.end(), "") > 0)
    misuse("an argument is empty, as from a shell variable that is not set");
}

}  // namespace

const Command& command_named(std::string_view name) {
  return named("command", name, all_commands());
}

Variant Command::variant_named(std::string_view typed) const {
  return named(lower(split(arguments, ' ')[0]), typed, all_variants());
}

Call call_of(std::string_view command, std::vector<std::string> arguments, const Json& flags,
             Result& result) {
  return call_of(command_named(command), std::move(arguments), flags, result);
}

Call call_of(const Command& command, std::vector<std::string> arguments, const Json& flags,
             Result& result) {
  const bool has_variant = command.variants != nullptr && !arguments.empty();
  Call call{std::move(arguments), Settings(command.flags), result, has_variant, command.name};
  if (has_variant) call.flags.declare(command.variant_named(call.arguments[0]).flags);
  for (const Json::Member& flag : flags.members()) {
    const Setting* const setting = call.flags.find(flag.key);
    if (setting != nullptr && flag.value.type() == Json::Type::boolean) {
      if (setting->kind != Setting::Kind::flag)
        misuse('`', flag.key, "` takes ", setting->value, ", not true or false");
      if (!flag.value.boolean()) continue;
    }
    if (!flag.value.is_null()) as_misuse([&] { call.flags.set(flag.key, as_typed(flag.value)); });
  }
  return call;
}

void run(const Call& call) { run(command_named(call.command), call); }

void run(const Command& command, const Call& call) {
  check_arguments(command, call.arguments);
  active_isa();  // A wrong NEUMA_ISA fails here once, not for each file.
  try {
    command.work(call);
  } catch (const MissingPath& error) {
    fail(error.what(), error.hint());
  }
}

Result run(std::string_view command, std::vector<std::string> arguments, const Json& flags) {
  Result result;
  run(call_of(command, std::move(arguments), flags, result));
  return result;
}

}  // namespace neuma::api
