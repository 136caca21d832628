/* bench-link: serves a directory on loopback, with a delay to each reply's first byte and a rate
 * for each connection. It prints its port, answers each line of standard input with its counts of
 * requests and of body bytes sent, and exits when that input ends. */
#include "link.h"

#include "base/error.h"
#include "base/io.h"
#include "base/lock.h"
#include "base/units.h"

#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>

/* A body is paced in pieces of this size: few wake-ups, yet a client soon has something. */
#define PIECE (256 * KIB)
#define MAX_REQUEST (16 * KIB)

typedef struct {
    Bucket *bucket;
    SSL_CTX *tls;  /* or NULL */
    char *uploads; /* a directory for the bodies of PUTs */
    int listener;
    int delay_ms;
    int rate; /* in MB/s, which is bytes a microsecond; 0: no limit */
    atomic_uint_fast64_t requests, bytes;
} Server;

typedef struct {
    Server *server;
    int socket;
    SSL *tls;    /* or NULL */
    char *piece; /* for TLS, which cannot use sendfile() */
    char request[MAX_REQUEST];
    const char *body, *end; /* what came after the headers */
} Connection;

static ssize_t receive(Connection *connection, char *out, size_t room)
{
    return connection->tls ? SSL_read(connection->tls, out, (int)room)
                           : read(connection->socket, out, room);
}

/* Clients wait for each reply, so no more than one request arrives. */
static bool receive_request(Connection *connection)
{
    for (size_t used = 0; used < MAX_REQUEST - 1;) {
        ssize_t got = receive(connection, connection->request + used, MAX_REQUEST - 1 - used);
        if (got <= 0)
            return false;
        used += got;
        connection->request[used] = '\0';
        char *blank_line = strstr(connection->request, "\r\n\r\n");
        if (blank_line) {
            blank_line[2] = '\0';
            connection->body = blank_line + 4;
            connection->end = connection->request + used;
            return true;
        }
    }
    return false;
}

static bool send_bytes(Connection *connection, const char *bytes, size_t count)
{
    return connection->tls ? SSL_write(connection->tls, bytes, (int)count) > 0
                           : write_all(connection->socket, bytes, count);
}

static bool send_range(Connection *connection, int file, uint64_t offset, size_t count)
{
    if (connection->tls)
        return read_at(file, offset, count, connection->piece) &&
               send_bytes(connection, connection->piece, count);

    for (off_t at = (off_t)offset, end = at + (off_t)count; at < end;) {
        if (sendfile(connection->socket, file, &at, end - at) <= 0)
            return false;
    }
    return true;
}

static bool keep_upload(Connection *connection, const Reply *reply)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    g_autofree char *path = g_build_filename(connection->server->uploads, reply->upload, NULL);
    g_auto(Fd) file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    uint64_t kept = connection->end - connection->body;
    if (file < 0 || !write_all(file, connection->body, kept) ||
        (reply->awaits_continue && !send_bytes(connection, go_on, strlen(go_on))))
        return false;
    for (ssize_t got; kept < reply->upload_length; kept += got) {
        got = receive(connection, connection->request, MAX_REQUEST);
        if (got <= 0 || !write_all(file, connection->request, got))
            return false;
    }
    return true;
}

static void sleep_until(int64_t time)
{
    int64_t wait = time - g_get_monotonic_time();
    if (wait > 0)
        g_usleep(wait);
}

static bool answer(Connection *connection)
{
    Server *server = connection->server;
    int64_t due = g_get_monotonic_time() + server->delay_ms * MILLISECOND;
    server->requests++;
    g_auto(Reply) reply = reply_to(server->bucket, connection->request);
    g_auto(Fd) file = reply.item ? open(reply.item->path, O_RDONLY | O_CLOEXEC) : -1;
    if (reply.upload && !keep_upload(connection, &reply))
        return false;
    if (server->rate > 0)
        due += (int64_t)reply.upload_length / server->rate;

    sleep_until(due);
    if (!send_bytes(connection, reply.head, strlen(reply.head)))
        return false;

    for (uint64_t sent = 0; sent < reply.length; sent += PIECE) {
        size_t count = MIN(PIECE, reply.length - sent);
        if (server->rate > 0) {
            /* A piece leaves when its last byte would arrive. A client that has paused gets no
             * more than a socket buffer's worth of credit for it. */
            due = MAX(due, g_get_monotonic_time() - (int64_t)(4 * MIB / server->rate));
            due += (int64_t)count / server->rate;
            sleep_until(due);
        }
        server->bytes += count;
        if (!(reply.text ? send_bytes(connection, reply.text->str + sent, count)
                         : send_range(connection, file, reply.offset + sent, count)))
            return false;
    }
    return true;
}

static void *serve(void *data)
{
    g_autofree Connection *connection = data;
    setsockopt(connection->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));

    bool open = true;
    if (connection->server->tls) {
        connection->tls = SSL_new(connection->server->tls);
        connection->piece = g_malloc(PIECE);
        open = SSL_set_fd(connection->tls, connection->socket) && SSL_accept(connection->tls) > 0;
    }
    while (open)
        open = receive_request(connection) && answer(connection);

    SSL_free(connection->tls);
    g_free(connection->piece);
    close(connection->socket);
    return NULL;
}

static void *accept_connections(void *data)
{
    Server *server = data;
    for (int socket; (socket = accept(server->listener, NULL, NULL)) >= 0;) {
        Connection *connection = g_new(Connection, 1);
        *connection = (Connection){.server = server, .socket = socket};
        pthread_detach(thread_start("connection", serve, connection));
    }
    perror("bench-link: accept");
    _exit(1);
}

static bool start_tls(Server *server, const char *pem, GError **error)
{
    server->tls = SSL_CTX_new(TLS_server_method());
    /* What S3 picks, and the cheapest for a server that shares the client's cores. */
    SSL_CTX_set_ciphersuites(server->tls, "TLS_AES_128_GCM_SHA256");
    if (SSL_CTX_use_certificate_chain_file(server->tls, pem) != 1 ||
        SSL_CTX_use_PrivateKey_file(server->tls, pem, SSL_FILETYPE_PEM) != 1)
        return fail(error, ERROR_INVALID, "%s: not a certificate with its key", pem);
    return true;
}

static bool start_listening(Server *server, GError **error)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    server->listener = socket(AF_INET, SOCK_STREAM, 0);
    if (server->listener < 0 || bind(server->listener, (struct sockaddr *)&address, size) < 0 ||
        listen(server->listener, SOMAXCONN) < 0 ||
        getsockname(server->listener, (struct sockaddr *)&address, &size) < 0)
        return fail_errno(error, "cannot listen on loopback");

    pthread_detach(thread_start("accept", accept_connections, server));
    printf("%d\n", ntohs(address.sin_port));
    return true;
}

static bool start(Server *server, int argc, char **argv, GError **error)
{
    g_autofree char *pem = NULL;
    const GOptionEntry entries[] = {
        {"delay", 0, 0, G_OPTION_ARG_INT, &server->delay_ms, "Time to the first byte", "MS"},
        {"rate", 0, 0, G_OPTION_ARG_INT, &server->rate, "Limit for each connection", "MB/S"},
        {"tls", 0, 0, G_OPTION_ARG_FILENAME, &pem, "Certificate and key", "PEM"},
        {"uploads", 0, 0, G_OPTION_ARG_FILENAME, &server->uploads, "Where PUTs go", "DIRECTORY"},
        {0},
    };
    g_autoptr(GOptionContext) options = g_option_context_new("DIRECTORY");
    g_option_context_add_main_entries(options, entries, NULL);
    if (!g_option_context_parse(options, &argc, &argv, error))
        return false;
    if (argc != 2 || !server->uploads)
        return fail(error, ERROR_USAGE, "give one directory to serve, and --uploads");

    server->bucket = bucket_load(argv[1], error);
    return server->bucket && (!pem || start_tls(server, pem, error)) &&
           start_listening(server, error);
}

int main(int argc, char **argv)
{
    static Server server;
    signal(SIGPIPE, SIG_IGN);
    setlinebuf(stdout);

    g_autoptr(GError) error = NULL;
    if (!start(&server, argc, argv, &error)) {
        g_printerr("bench-link: %s\n", error->message);
        return 1;
    }
    for (int byte; (byte = getchar()) != EOF;) {
        if (byte == '\n')
            printf("%" PRIuFAST64 " %" PRIuFAST64 "\n", server.requests, server.bytes);
    }
    _exit(0); /* exit() would tear OpenSSL down under the threads that still serve */
}
