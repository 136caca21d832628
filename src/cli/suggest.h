/* suggest.h - finds the word that a mistyped one was meant to be. It borrows all its strings. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *typed;
    const char *best; /* NULL while no word is near enough */
    size_t distance;
} Suggestion;

void suggestion_consider(Suggestion *suggestion, const char *word);
