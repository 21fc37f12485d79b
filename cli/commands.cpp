#include <neuma/cli/command.h>

namespace neuma::cli {

Command inspect_command();
Command notes_command();
Command render_command();
Command analyze_command();
Command melody_command();
Command features_command();
Command train_command();
Command eval_command();
Command predict_command();
Command explain_command();
Command map_command();
Command harmonize_command();
Command export_command();
Command import_command();
Command reproduce_command();
Command continue_command();

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = {
      inspect_command(),  features_command(), train_command(),   eval_command(),
      predict_command(),  explain_command(),  analyze_command(), map_command(),
      melody_command(),   notes_command(),    render_command(),  harmonize_command(),
      continue_command(), export_command(),   import_command(),  reproduce_command(),
  };
  return commands;
}

}  // namespace neuma::cli
