/* cell_type.h - which type the cells of a CSV column have. They are numbers only if nothing is
 * lost by that: "007", "+49" and an id of 20 digits are text. */
#pragma once

#include "write/row.h"

/* One cell, for a message. */
typedef struct {
    uint64_t line; /* 0 if there is no such cell */
    char text[40];
} Example;

/* What the cells of a column have been so far. Starts as zeros. */
typedef struct {
    unsigned shapes; /* 0 while all are blank */
    uint64_t cells, numbers;
    Example odd;     /* the first that is no plain number */
    Example grouped; /* the first whose points may set off thousands, as in "1.200" */
} Survey;

/* What a whole file shows of how it writes numbers. */
typedef struct {
    bool has_semicolons; /* as its separator, which spreadsheets use beside decimal commas */
    bool has_decimal_comma, has_decimal_point; /* in a cell that can mean nothing else */
} Notation;

bool cell_is_blank(const char *text);

/* Blank, or how R, pandas, Excel and database dumps write a missing number. */
bool cell_is_missing(const char *text);

void survey_add(Survey *survey, const char *text, uint64_t line);

/* Call it for every column before survey_type(). */
void notation_add(Notation *notation, const Survey *survey);

/* Whether "1.200" is twelve hundred in this file. */
bool notation_groups_by_points(const Notation *notation);

ColumnType survey_type(const Survey *survey, const Notation *notation);

/* The value of a cell in a column that is not text. It may change `text`. */
Value cell_number(char *text, ColumnType type, const Notation *notation);
