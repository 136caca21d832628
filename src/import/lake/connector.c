#include "import/lake/connector.h"

#include "base/error.h"
#include "base/io.h"
#include "base/lock.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define SHOWN_OUTPUT_SIZE 600

/* How long a connector has to end, which is enough for it to stop a JVM. */
#define MILLISECONDS_TO_END 30000

struct Connector {
    char *program;
    pid_t pid;
    Fd control;
    Fd output; /* what it and its libraries print, which matters only if it dies */
};

void connector_free(Connector *connector)
{
    if (connector->pid) {
        shutdown(connector->control, SHUT_WR);
        if (poll(&(struct pollfd){connector->control, POLLRDHUP}, 1, MILLISECONDS_TO_END) != 1)
            kill(connector->pid, SIGKILL);
        waitpid(connector->pid, NULL, 0);
    }
    if (connector->control >= 0)
        close(connector->control);
    if (connector->output >= 0)
        close(connector->output);
    g_free(connector->program);
    g_free(connector);
}

/* Returns our end, or -1. */
static int open_channel(Fd *theirs, GError **error)
{
    int ends[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        fail_errno(error, "a socket for the connector");
    *theirs = ends[1];
    return ends[0];
}

static bool spawn(Connector *connector, GError **error)
{
    g_auto(Fd) theirs = -1;
    connector->control = open_channel(&theirs, error);
    if (connector->control < 0)
        return false;
    connector->output = memfd_create("connector", MFD_CLOEXEC);
    if (connector->output < 0)
        return fail_errno(error, "a file for the connector's messages");

    char *argv[] = {connector->program, NULL};
    g_autoptr(GError) cause = NULL;
    return g_spawn_async_with_fds(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, unblock_signals,
                                  NULL, &connector->pid, theirs, connector->output,
                                  connector->output, &cause) ||
           fail(error, ERROR_FAILED, "%s", cause->message);
}

Connector *connector_start(const char *format, const json_t *request, Message *answer,
                           GError **error)
{
    g_autofree char *name = g_strconcat(PACKAGE_NAME "-", format, NULL);
    g_autoptr(Connector) connector = g_new(Connector, 1);
    *connector = (Connector){g_find_program_in_path(name), .control = -1, .output = -1};
    if (!connector->program) {
        fail(error, ERROR_UNSUPPORTED,
             "indexing this table takes %s, which comes with the Python package rowfs[%s] and is "
             "not on PATH; in rowfs's source tree, run: pip install './contrib/python[%s]'",
             name, format, format);
        return NULL;
    }
    if (!spawn(connector, error))
        return NULL;
    wire_send(connector->control, request);
    return connector_receive(connector, connector->control, answer, error)
               ? g_steal_pointer(&connector)
               : NULL;
}

int connector_ask(Connector *connector, uint64_t fragment, GError **error)
{
    g_auto(Fd) theirs = -1;
    int channel = open_channel(&theirs, error);
    if (channel >= 0)
        wire_send_channel(connector->control, fragment, theirs);
    return channel;
}

static char *last_words(const Connector *connector)
{
    struct stat status = {};
    fstat(connector->output, &status);
    char words[SHOWN_OUTPUT_SIZE];
    size_t count = MIN(sizeof words, (size_t)status.st_size);
    if (!read_at(connector->output, status.st_size - count, count, words))
        count = 0;
    return g_strstrip(g_strdelimit(g_utf8_make_valid(words, (gssize)count), "\n", ' '));
}

bool connector_receive(Connector *connector, int channel, Message *message, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (wire_receive(channel, message, &cause))
        return true;
    if (!error_is(cause, ERROR_UNAVAILABLE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    g_autofree char *words = last_words(connector);
    return fail(error, ERROR_FAILED, "%s %s%s%s", connector->program, cause->message,
                *words ? ", after saying: " : "", words);
}
