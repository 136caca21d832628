/* shell.h - SQL typed on a terminal, with line editing and history. */
#pragma once

#include "sql/engine.h"

/* Runs each statement as soon as it is whole, until the input ends. A mistake does not end it. */
void shell_run(Engine *engine);
