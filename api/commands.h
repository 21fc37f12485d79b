// Every command. commands.cpp lists them all. A program that wants fewer, such as the web page,
// links its own `all_commands` and `memory_commands` in place of that file.
#pragma once

#include <neuma/api/command.h>

namespace neuma::api {

Command analyze_command(), beats_command(), compare_command(), continue_command(), eval_command(),
    explain_command(), export_command(), features_command(), harmonize_command(), import_command(),
    inspect_command(), map_command(), melody_command(), notes_command(), predict_command(),
    render_command(), reproduce_command(), run_command(), train_command();

Command commands_command(), decode_command(), describe_command(), forward_command(), load_command(),
    play_command(), save_command(), score_command(), synthesize_command(), write_command();

}  // namespace neuma::api
