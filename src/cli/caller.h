/* caller.h - the state that the process inherited from its caller and then changes for itself: the
 * environment, the limit on open files, and the handling of signals. Threads: the main one. */
#pragma once

/* Call it first of all. */
void caller_save_state(void);

/* Puts the state back, for a program that is about to be executed in the caller's name. */
void caller_restore_state(void);
