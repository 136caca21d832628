/* Derives a label from its name, or the name from its label. */
#include "write/label_edit.h"

#include "write/classes.h"

#include <string.h>

static bool same_name(const Value *a, const Value *b)
{
    return a->type == b->type &&
           (a->type != VALUE_TEXT || (a->size == b->size && !memcmp(a->bytes, b->bytes, a->size)));
}

bool label_edit_agree(TableColumn *label, const Value *number, const Value *name)
{
    Value derived = classes_name(label, number);
    return same_name(&derived, name);
}

int64_t label_edit_find_class(const TableColumn *label, const Value *name)
{
    int64_t found = -1;
    for (size_t i = 0; name->type == VALUE_TEXT && i < json_array_size(label->classes); i++) {
        Value known = text_or_null(json_string_value(json_array_get(label->classes, i)));
        if (!same_name(&known, name))
            continue;
        if (found >= 0)
            return -1;
        found = (int64_t)i;
    }
    return found;
}

bool label_edit_find_name_column(const ColumnSet *columns, const TableColumn *label, guint *index)
{
    return label->name_column && g_ptr_array_find(columns->all, label->name_column, index);
}

static bool derive_label(const TableColumn *label, Assignment *number, const Value *name,
                         GError **error)
{
    const char *label_column = label->column.name, *name_column = label->name_column->column.name;
    if (name->type != VALUE_TEXT || label->column.type == COLUMN_TEXT)
        return fail(error, ERROR_INVALID, "%s follows %s; set that instead", name_column,
                    label_column);
    *number = (Assignment){true, value_integer(label_edit_find_class(label, name))};
    return number->value.integer >= 0 ||
           fail(error, ERROR_INVALID,
                "%s: '%.*s' is not the name of exactly one class; set %s to a class's number, or "
                "add a column for names of your own",
                name_column, (int)MIN(name->size, NAME_MAX), (const char *)name->bytes,
                label_column);
}

/* In a whole row, as INSERT gives it, null stands for a cell that was left out. */
static bool complete_pair(TableColumn *label, Assignment *number, Assignment *name, bool is_whole,
                          GError **error)
{
    const char *label_column = label->column.name, *name_column = label->name_column->column.name;
    bool has_name = name->is_given && !(is_whole && name->value.type == VALUE_NULL);
    bool has_number = number->is_given && !(is_whole && number->value.type == VALUE_NULL);
    if (!has_number)
        return !has_name || derive_label(label, number, &name->value, error);
    if (number->value.type == VALUE_TEXT && label->column.type != COLUMN_TEXT)
        return fail(error, ERROR_INVALID, "%s takes a class's number; give its name to %s",
                    label_column, name_column);

    if (has_name && !label_edit_agree(label, &number->value, &name->value))
        return fail(error, ERROR_INVALID,
                    "%s and %s name different classes; set only one, and the other follows",
                    label_column, name_column);
    size_t count = json_array_size(label->classes);
    if (number->value.type == VALUE_INTEGER && count > 0 &&
        (number->value.integer < -1 || number->value.integer >= (int64_t)count))
        return fail(error, ERROR_INVALID, "%s has the classes 0 to %zu, and -1 for none",
                    label_column, count - 1);
    *name = (Assignment){true, classes_name(label, &number->value)};
    return true;
}

/* Where a source brought both columns, or the catalog is from before it kept class names, the name
 * of a number is not known. */
static bool check_both_are_set(const ColumnSet *columns, guint index, const Assignment *row,
                               GError **error)
{
    const TableColumn *label = column_set_at(columns, index);
    const char *label_column = label->column.name;
    if (label->column.is_own || !(label->classes || g_str_has_suffix(label_column, "label")))
        return true;
    g_autofree char *name_column = g_strconcat(label_column, "_name", NULL);
    guint name;
    return !column_set_find(columns, name_column, &name, NULL) ||
           row[name].is_given == row[index].is_given ||
           column_set_at(columns, name)->column.is_own ||
           fail(error, ERROR_INVALID,
                "%s and %s would name different classes; set both, as in SET %s = 1, %s = 'dog'",
                label_column, name_column, label_column, name_column);
}

static bool is_key(const TableColumn *column, const char *key)
{
    return key && g_ascii_strcasecmp(column->column.name, key) == 0;
}

static bool complete_label(const ColumnSet *columns, const char *key, guint index, Assignment *row,
                           bool is_whole, GError **error)
{
    TableColumn *label = column_set_at(columns, index);
    guint name;
    if (!label_edit_find_name_column(columns, label, &name))
        return check_both_are_set(columns, index, row, error);

    /* The caller has tested the key for uniqueness as it was given. */
    if ((is_key(label, key) && !row[index].is_given && row[name].is_given) ||
        (is_key(label->name_column, key) && !row[name].is_given && row[index].is_given))
        return fail(error, ERROR_INVALID, "the key %s would change too; set that instead", key);
    return complete_pair(label, &row[index], &row[name], is_whole, error);
}

bool label_edit_complete(const ColumnSet *columns, const char *key, Assignment *row, GError **error)
{
    bool is_whole = true;
    for (guint i = 0; i < columns->all->len; i++)
        is_whole &= row[i].is_given;
    for (guint i = 0; i < columns->all->len; i++)
        if (!complete_label(columns, key, i, row, is_whole, error))
            return false;
    return true;
}
