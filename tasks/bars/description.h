// The network's input: what the events so far determine, and a small network would be slow to work
// out. See pianist/describer.h for facts and pointers.
#pragma once

#include <neuma/tasks/bars/form.h>
#include <neuma/tasks/pianist/describer.h>

namespace neuma::bars {

pianist::Vocabulary vocabulary();

/// After one of the memory's steps, whose bar has this cue. Nothing later is read.
void describe(const Memory& memory, std::size_t step, const Cue& cue, float* facts,
              float* pointers);

}  // namespace neuma::bars
