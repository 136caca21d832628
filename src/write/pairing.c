/* The rules by which rows are paired, each as one SQL statement. */
#include "write/pairing.h"

#include <stddef.h>
#include <xxhash.h>

static const char pairing_sql[] = {
#embed "pairing.sql"
    , 0};

/* The unpaired rows, each with a digest of all those of its object: `high` and `low`. A join
 * would do too, but SQLite 3.40 runs that in quadratic time. */
#define WITH_OBJECT_DIGEST                                                               \
    "(SELECT *, sum(mix >> 32) OVER own AS high, sum(mix & 0xffffffff) OVER own AS low " \
    "FROM rowfs_unpaired WHERE is_wanted WINDOW own AS (PARTITION BY object))"

#define NAMED "(number IS NULL OR is_named)"

/* Two rows are a pair if they alone, of the `rows`, agree in the `fields`. */
typedef struct {
    const char *rows, *fields;
} Rule;

/* The strongest proof comes first, and each rule sees only the rows that are still unpaired. */
static const Rule rules[] = {
    /* The whole object is unchanged, under its own name or under another. */
    {WITH_OBJECT_DIGEST, "identity, high, low, first_input"},
    {WITH_OBJECT_DIGEST, "identity, high, low"},

    /* The row has a key, a path or a stable id, in the same object or in another. */
    {"rowfs_unpaired WHERE " NAMED, "identity, first_input"},
    {"rowfs_unpaired WHERE " NAMED, "identity"},

    /* Several rows have that name: their cells tell them apart, or else their order does. */
    {"rowfs_unpaired WHERE " NAMED, "identity, content"},
    {"(SELECT *, row_number() OVER (PARTITION BY object, identity ORDER BY row, number) AS nth "
     "FROM " WITH_OBJECT_DIGEST " WHERE " NAMED " AND "
     "identity IN (SELECT identity FROM rowfs_unpaired WHERE is_named))",
     "identity, high, low, first_input, nth"},

    /* The row has no name, but no other has its cells. */
    {"rowfs_unpaired WHERE NOT is_named", "content"},
};

/* An absent row meets every row that ever arrives, so it takes more proof than a name or cells. */
static const Rule absent_rules[] = {
    {"rowfs_unpaired WHERE uri NOT NULL", "identity, content, uri"},
    {"rowfs_unpaired WHERE uri NOT NULL AND " NAMED, "identity, uri"},
    {"rowfs_unpaired WHERE uri NOT NULL AND " NAMED, "identity, content"},
    {"rowfs_unpaired WHERE uri NOT NULL AND NOT is_named", "content, uri"},
};

bool pairing_begin(Catalog *catalog, GError **error)
{
    return query_execute(catalog, error, "%s", pairing_sql);
}

static Arg mix(RowTraits traits)
{
    return arg_int((int64_t)XXH3_64bits(&traits, offsetof(RowTraits, sizes)));
}

/* Old objects have negative numbers, to keep them apart from new ones. */
bool pairing_add_old(Catalog *catalog, const OldRow *row, RowTraits traits, GError **error)
{
    return query_run(
        catalog,
        "INSERT INTO rowfs_unpaired (row, version, state, object, first_input, is_named, "
        "is_wanted, identity, content, mix, sizes) "
        "VALUES (?2, ?3, ?4, -?5, ?5, 0, 1, ?6, ?7, ?8, ?9)",
        ARGS(arg_int(row->id), arg_int(row->version), arg_int(row->state),
             arg_int(row->first_input), arg_int(traits.identity), arg_int((int64_t)traits.content),
             mix(traits), arg_int((int64_t)traits.sizes)),
        error);
}

bool pairing_add_absent(Catalog *catalog, const OldRow *row, RowTraits traits, uint64_t uri,
                        GError **error)
{
    return query_run(
        catalog,
        "INSERT INTO rowfs_unpaired (row, version, state, object, first_input, is_named, "
        "is_wanted, identity, content, uri) VALUES (?2, 0, ?3, -?4, ?4, 0, 0, ?5, ?6, ?7)",
        ARGS(arg_int(row->id), arg_int(row->state), arg_int(row->first_input),
             arg_int(traits.identity), arg_int((int64_t)traits.content), arg_int((int64_t)uri)),
        error);
}

bool pairing_add_new(Catalog *catalog, const NewRow *row, RowTraits traits, GError **error)
{
    return query_run(
        catalog,
        "INSERT INTO rowfs_unpaired (number, object, first_input, is_named, is_wanted, "
        "identity, content, mix, sizes, is_path, uri) "
        "VALUES (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)",
        ARGS(arg_int(row->number), arg_int(row->object), arg_int(row->first_input),
             arg_int(row->is_named), arg_int(row->is_wanted), arg_int(traits.identity),
             arg_int((int64_t)traits.content), mix(traits), arg_int((int64_t)traits.sizes),
             arg_int(row->is_path), arg_int((int64_t)row->uri)),
        error);
}

static bool apply(Catalog *catalog, const Rule *rule, GError **error)
{
    if (!query_execute(catalog, error,
                       "INSERT INTO rowfs_pairs SELECT sum(number), sum(row), sum(version), "
                       "-min(object), sum(state) FROM %s GROUP BY %s "
                       "HAVING count(number) = 1 AND count(row) = 1 ORDER BY 1",
                       rule->rows, rule->fields))
        return false;
    return query_count_changes(catalog) == 0 ||
           query_execute(catalog, error,
                         "DELETE FROM rowfs_unpaired WHERE row IN (SELECT row FROM rowfs_pairs) "
                         "OR number IN (SELECT number FROM rowfs_pairs)");
}

static bool apply_all(Catalog *catalog, const Rule *all, size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (!apply(catalog, &all[i], error))
            return false;
    return true;
}

bool pairing_run(Catalog *catalog, int64_t table, GError **error)
{
    return query_run(catalog,
                     "UPDATE rowfs_unpaired SET state = ?3 WHERE NOT state AND row IN (" VIEWED_ROWS
                     ")",
                     ARGS(arg_int(table), arg_int(ROW_VIEWED)), error) &&
           apply_all(catalog, rules, G_N_ELEMENTS(rules), error);
}

bool pairing_run_absent(Catalog *catalog, GError **error)
{
    return apply_all(catalog, absent_rules, G_N_ELEMENTS(absent_rules), error);
}

bool pairing_has_arrivals(Catalog *catalog, int64_t *has, GError **error)
{
    return query_one(catalog, "SELECT 1 FROM rowfs_unpaired WHERE number NOT NULL AND is_wanted",
                     NULL, has, error);
}

static OldRow read_old(const Query *query)
{
    return (OldRow){query_int(query, 0), query_int(query, 1), query_int(query, 2),
                    (RowState)query_int(query, 3)};
}

bool pairing_find(Catalog *catalog, int64_t number, OldRow *row, GError **error)
{
    g_auto(Query) query = query_start(
        catalog, "SELECT row, version, first_input, state FROM rowfs_pairs WHERE number = ?2",
        ARGS(arg_int(number)));
    *row = query_next(&query) ? read_old(&query) : (OldRow){.id = -1};
    return query_ok(&query, error);
}

#define NEW_NAMES "FROM rowfs_unpaired WHERE is_named AND is_wanted"
#define NO_PAIR_IN_OBJECT "first_input NOT IN (SELECT first_input FROM rowfs_pairs)"

/* The conditions under which a new row could be an old one. */
static const char unpaired_sql[] =
    "SELECT row, version, first_input, state, " NO_PAIR_IN_OBJECT ", "
    /* It has the same name, or no name and the same cells. */
    "identity IN (SELECT identity FROM rowfs_unpaired WHERE is_named) OR "
    "content IN (SELECT content FROM rowfs_unpaired WHERE number NOT NULL AND NOT is_named) OR "
    /* The rest is too weak for a row that was already absent. */
    "uri IS NULL AND ("
    /* It has no name, and cells that no old row accounts for. */
    "EXISTS (SELECT 1 FROM rowfs_unpaired WHERE is_wanted AND NOT is_named "
    "GROUP BY content HAVING count(number) > count(row)) OR "
    /* It is a file of the same size, which may have been renamed. */
    "sizes IN (SELECT sizes " NEW_NAMES " AND is_path) OR "
    /* Every name in the object may have changed. */
    NO_PAIR_IN_OBJECT " AND (first_input IN (SELECT first_input " NEW_NAMES ") OR "
    "sizes IN (SELECT sizes " NEW_NAMES " AND sizes))) "
    "FROM rowfs_unpaired WHERE state ORDER BY row";

Query pairing_query_unpaired(Catalog *catalog)
{
    return query_start(catalog, unpaired_sql, NULL);
}

OldRow pairing_read_unpaired(const Query *query, Fate *fate)
{
    *fate = query_int(query, 5)   ? FATE_UNKNOWN
            : query_int(query, 4) ? FATE_OBJECT_GONE
                                  : FATE_ROW_GONE;
    return read_old(query);
}

bool pairing_claim_retired(Catalog *catalog, int64_t table, GError **error)
{
    return query_run(catalog,
                     "DELETE FROM rowfs_retired WHERE tab = ?2 AND row NOT IN "
                     "(SELECT row FROM rowfs_unpaired WHERE NOT state)",
                     ARGS(arg_int(table)), error);
}
