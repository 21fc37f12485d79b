#include <neuma/api/commands.h>

namespace neuma::api {

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = {
      inspect_command(), features_command(),  train_command(),     eval_command(),
      compare_command(), predict_command(),   explain_command(),   analyze_command(),
      map_command(),     melody_command(),    notes_command(),     render_command(),
      beats_command(),   harmonize_command(), continue_command(),  run_command(),
      export_command(),  import_command(),    reproduce_command(),
  };
  return commands;
}

const std::vector<Command>& memory_commands() {
  static const std::vector<Command> commands = {
      commands_command(), load_command(),       describe_command(), save_command(),
      forward_command(),  decode_command(),     write_command(),    play_command(),
      score_command(),    synthesize_command(),
  };
  return commands;
}

}  // namespace neuma::api
