/* stats.c - `rowfs stats`, which prints a mount's counters. */
#include "base/units.h"
#include "cli/cli.h"
#include "mount/control_client.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define WATCH_EVERY (1 * SECOND)
#define CLEAR_SCREEN "\033[H\033[2J"

typedef struct {
    const char *name;
    bool is_counter; /* it only ever rises */
    Value value;
    const char *meaning;
} Metric;

static Value count(uint64_t number)
{
    return value_integer((int64_t)number);
}

static Value seconds(uint64_t microseconds)
{
    return value_real((double)microseconds / SECOND);
}

/* The values borrow from `stats`. */
static GArray *metrics_of(const MountStats *stats)
{
    uint64_t permille = stats->reads ? 1000 * stats->hits / stats->reads : 0;
    const Metric metrics[] = {
        {"reads", true, count(stats->reads), "Reads that the kernel's own cache did not answer"},
        {"hit_rate", false, value_real((double)permille / 1000),
         "Share of reads that did not wait"},
        {"waited_seconds", true, seconds(stats->waited_microseconds), "Time that reads took"},
        {"served_bytes", true, count(stats->served_bytes), "Bytes given to readers"},
        {"fetched_bytes", true, count(stats->store.bytes), "Bytes received from stores"},
        {"requests", true, count(stats->store.requests), "Requests sent to stores"},
        {"retries", true, count(stats->store.retries), "Requests that repeated a failed one"},
        {"link_delay_seconds", false, seconds(stats->cache.delay_microseconds),
         "Time to a request's first byte"},
        {"prefetched_bytes", true, count(stats->cache.guessed_bytes), "Bytes fetched unasked"},
        {"unused_prefetch_bytes", false, count(stats->cache.unused_bytes),
         "Prefetched bytes that have not been read"},
        {"plan_paths", false, count(stats->plans.paths), "Paths in the current plans"},
        {"plan_passed", false, count(stats->plans.passed),
         "Planned paths that readers have passed"},
        {"plan_unknown", false, count(stats->plans.unknown), "Planned paths that name no file"},
        {"cache_bytes", false, count(stats->cache.disk_bytes), "Disk space that the cache takes"},
        {"cache_limit_bytes", false, count(stats->cache.disk_limit), "Disk space that it may take"},
        {"memory_bytes", false, count(stats->cache.memory_bytes), "Data held in memory"},
        {"commit", false, count(stats->commit), "The commit that the mount shows"},
        {"last_refresh_timestamp_seconds", false, count(stats->refreshed_at / SECOND),
         "When a refresh last succeeded, or 0 if none has"},
        {"errors", true, count(stats->failures),
         "Calls that failed with EIO, and failed refreshes"},
        {"last_error", false, value_text(stats->last_error, strlen(stats->last_error))},
    };
    return g_array_append_vals(g_array_new(false, false, sizeof(Metric)), metrics,
                               G_N_ELEMENTS(metrics));
}

static char *prometheus_label(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *label = g_string_new(valid);
    g_string_replace(label, "\\", "\\\\", 0);
    g_string_replace(label, "\"", "\\\"", 0);
    g_string_replace(label, "\n", "\\n", 0);
    return g_string_free(label, false);
}

static bool print_for_prometheus(const GArray *metrics, const char *point, GError **error)
{
    g_autofree char *label = prometheus_label(point);
    for (unsigned i = 0; i < metrics->len; i++) {
        const Metric *metric = &g_array_index(metrics, Metric, i);
        Value value = metric->value;
        if (value.type == VALUE_TEXT)
            continue;
        g_autofree char *name =
            g_strconcat("rowfs_", metric->name, metric->is_counter ? "_total" : "", NULL);
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(number, sizeof number, "%.16g",
                        value.type == VALUE_REAL ? value.real : (double)value.integer);
        printf("# HELP %s %s.\n# TYPE %s %s\n%s{mount=\"%s\"} %s\n", name, metric->meaning, name,
               metric->is_counter ? "counter" : "gauge", name, label, number);
    }
    return flush_output(error);
}

static bool print_as_record(const GArray *metrics, OutputFormat format, GError **error)
{
    g_autofree const char **names = g_new(const char *, metrics->len);
    g_autofree Value *values = g_new(Value, metrics->len);
    for (unsigned i = 0; i < metrics->len; i++) {
        names[i] = g_array_index(metrics, Metric, i).name;
        values[i] = g_array_index(metrics, Metric, i).value;
    }
    return print_record(format, names, values, metrics->len, error);
}

/* Opens the mount anew each time, so that a watcher does not keep it busy. */
static bool print_stats(const char *path, OutputFormat format, GError **error)
{
    MountStats stats;
    g_autoptr(Control) control = control_open(path, error);
    if (!control || !control_stats(control, &stats, error))
        return false;
    g_autoptr(GArray) metrics = metrics_of(&stats);
    if (format == OUTPUT_PROMETHEUS)
        return print_for_prometheus(metrics, control_mountpoint(control), error);
    return print_as_record(metrics, format, error);
}

static bool run(const Command *command, char **argv, GError **error)
{
    gboolean watch = false;
    const GOptionEntry entries[] = {
        {"watch", 0, 0, G_OPTION_ARG_NONE, &watch, "Print them again every second", NULL},
        {0},
    };
    g_autoptr(Cli) cli = cli_new(command, entries);
    const OutputFormat *format = cli_metrics_format_option(cli);
    char **arguments = cli_parse(cli, argv, error);
    if (!arguments)
        return false;

    for (;; g_usleep(WATCH_EVERY)) {
        if (watch && *format == OUTPUT_TABLE && isatty(STDOUT_FILENO)) {
            fputs(CLEAR_SCREEN, stdout);
            fflush(stdout);
        }
        if (!print_stats(arguments[0], *format, error))
            return false;
        if (!watch)
            return true;
    }
}

const Command command_stats = {
    .name = "stats",
    .arguments = "MOUNTPOINT",
    .summary = "Show what a mount has read, fetched and waited for",
    .run = run,
    .example = "rowfs stats mnt --watch\n"
               "rowfs stats mnt --format prometheus > /var/lib/node_exporter/rowfs.prom",
};
