#include "read/ahead/order.h"

#include "base/units.h"
#include "catalog/tree/tree.h"

/* The detector remembers what would follow recent reads in each order. It keeps few enough for a
 * shuffled read to match only one time in thirty, and trusts an order once most reads match it:
 * at the third file, for a reader that starts in order. */
#define FOLLOWERS 2
#define MAX_GUESSES 128
#define BLOBS_PER_GUESS 64
#define FIRST_SCORE 0.3
#define TRUSTED_SCORE 0.5
#define NEWEST_WEIGHT 0.25

/* Guessing costs queries, so while nothing matches only a sample of reads is guessed from. */
#define EAGER_GUESSES 96
#define SAMPLE_ONE_IN 16
#define FRESH_START_AFTER (2 * SECOND)

typedef struct {
    int64_t blobs[ORDERS][FOLLOWERS];
} Guess;

struct Detector {
    Guess guesses[MAX_GUESSES];
    size_t capacity, made;
    double scores[ORDERS];
    uint64_t reads; /* since the last success or pause */
    int64_t last_read_at;
    ReadEvent last_expected; /* a blob of 0: none */
};

static OrderCursor cursor_after(const ReadEvent *event, Order order)
{
    uint64_t after = order == ORDER_STORED ? (uint64_t)event->blob : event->entry;
    return (OrderCursor){order, event->column, after, .ended = after == 0};
}

void cursor_next(OrderCursor *cursor, Catalog *catalog, size_t limit, GArray *blobs)
{
    if (cursor->ended)
        return;
    g_autoptr(GArray) found = blob_array_new();
    if (cursor->order != ORDER_STORED)
        tree_walk(catalog, TREE_SAME_TOP, cursor->order == ORDER_NAME ? TREE_BY_NAME : TREE_BY_ID,
                  &cursor->after, limit, found, NULL);
    else if (blob_list(catalog, cursor->column, (int64_t)cursor->after, limit, found, NULL) &&
             found->len > 0)
        cursor->after = g_array_index(found, Blob, found->len - 1).id;

    unsigned before = blobs->len;
    for (unsigned i = 0; i < found->len; i++) {
        Blob *blob = &g_array_index(found, Blob, i);
        if (blob->column == cursor->column) {
            g_array_append_val(blobs, *blob);
            *blob = (Blob){};
        }
    }
    cursor->ended = found->len < limit || blobs->len == before;
}

Detector *detector_new(uint64_t blob_count)
{
    Detector *detector = g_new0(Detector, 1);
    detector->capacity = CLAMP(blob_count / BLOBS_PER_GUESS, 2, MAX_GUESSES);
    for (Order order = 0; order < ORDERS; order++)
        detector->scores[order] = FIRST_SCORE;
    return detector;
}

void detector_free(Detector *detector)
{
    g_free(detector);
}

static void guess_from(Detector *detector, Catalog *catalog, const ReadEvent *event)
{
    Guess guess = {};
    for (Order order = 0; order < ORDERS; order++) {
        /* A walk also meets the files of other columns. */
        OrderCursor cursor = cursor_after(event, order);
        g_autoptr(GArray) blobs = blob_array_new();
        cursor_next(&cursor, catalog, order == ORDER_STORED ? FOLLOWERS : 2 * FOLLOWERS, blobs);
        for (unsigned i = 0; i < MIN(blobs->len, FOLLOWERS); i++)
            guess.blobs[order][i] = g_array_index(blobs, Blob, i).id;
    }
    detector->guesses[detector->made++ % detector->capacity] = guess;
}

static bool was_guessed(const Detector *detector, Order order, int64_t blob)
{
    for (size_t i = 0; i < detector->capacity; i++)
        for (size_t follower = 0; follower < FOLLOWERS; follower++)
            if (detector->guesses[i].blobs[order][follower] == blob)
                return true;
    return false;
}

/* Scores the orders, and returns the best of those that match, or ORDERS. */
static Order score(Detector *detector, int64_t blob)
{
    Order best = ORDERS;
    for (Order order = 0; order < ORDERS; order++) {
        bool matches = was_guessed(detector, order, blob);
        detector->scores[order] += NEWEST_WEIGHT * (matches - detector->scores[order]);
        if (matches && (best == ORDERS || detector->scores[order] > detector->scores[best]))
            best = order;
    }
    return best;
}

void detector_expected(Detector *detector, const ReadEvent *event)
{
    detector->last_expected = *event;
}

bool detector_unexpected(Detector *detector, Catalog *catalog, const ReadEvent *event,
                         OrderCursor *cursor)
{
    /* Orders often agree for a while. Where a reader leaves its stream, the one that foresaw the
     * jump pulls ahead. */
    if (detector->last_expected.blob)
        guess_from(detector, catalog, &detector->last_expected);
    detector->last_expected.blob = 0;

    int64_t now = g_get_monotonic_time();
    detector->reads = now - detector->last_read_at > FRESH_START_AFTER ? 0 : detector->reads + 1;
    detector->last_read_at = now;

    Order order = score(detector, event->blob);
    if (order != ORDERS && detector->scores[order] > TRUSTED_SCORE) {
        detector->reads = 0;
        *cursor = cursor_after(event, order);
        return true;
    }
    if (order != ORDERS || detector->reads < EAGER_GUESSES || detector->reads % SAMPLE_ONE_IN == 0)
        guess_from(detector, catalog, event);
    return false;
}
