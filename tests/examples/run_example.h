// Running an example program.
#pragma once

#include "run_command.h"

/// `command` is an example's name and its arguments, for the shell.
inline Outcome run_example(const std::string& command) {
  return run_command("'" EBB_EXAMPLES "'/" + command);
}
