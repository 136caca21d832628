/* cell_type.h - which type the cells of a CSV column have. They are numbers only if nothing is
 * lost by that: "007", "+49" and an id of 20 digits are text. */
#pragma once

#include "write/row.h"

/* What the cells of a column have been so far. Starts as zeros. */
typedef struct {
    unsigned shapes; /* 0 while all are blank */
    uint64_t cells, numbers;
    uint64_t odd_line; /* of the first that is no plain number, or 0 */
    char odd_text[40];
} Survey;

bool cell_is_blank(const char *text);

/* Blank, or how R, pandas, Excel and database dumps write a missing number. */
bool cell_is_missing(const char *text);

void survey_add(Survey *survey, const char *text, uint64_t line);

/* `decimal_comma`: "0,5" may be a number in this file. */
ColumnType survey_type(const Survey *survey, bool decimal_comma);

/* The value of a cell in a column that is not text. It may change `text`. */
Value cell_number(char *text, ColumnType type);
