/* What the binary cannot be made to show, against a loopback socket that each test opens. */
#include "base/error.h"
#include "base/io.h"
#include "store/http/document.h"
#include "store/store.h"
#include "store/web/web.h"

#include <netinet/in.h>
#include <poll.h>
#include <string.h>

typedef struct {
    int fd;
    unsigned port;
} Listener;

static struct curl_slist *made_up_names;

static Listener listen_on_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    g_assert_no_errno(bind(fd, (struct sockaddr *)&address, size));
    g_assert_no_errno(listen(fd, STORE_MAX_REQUESTS));
    g_assert_no_errno(getsockname(fd, (struct sockaddr *)&address, &size));
    return (Listener){fd, ntohs(address.sin_port)};
}

static bool has_caller(const Listener *listener, int milliseconds)
{
    return poll(&(struct pollfd){.fd = listener->fd, .events = POLLIN}, 1, milliseconds) == 1;
}

/* Answers all that one connection asks, and returns how much that was. */
static void *serve_one_connection(void *data)
{
    static const char answer[] = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
    g_auto(Fd) fd = accept(((Listener *)data)->fd, NULL, NULL);
    size_t count = 0;
    for (char question[4096]; read(fd, question, sizeof question) > 0; count++)
        g_assert_true(write_all(fd, answer, strlen(answer)));
    return GSIZE_TO_POINTER(count);
}

static void use_made_up_names(Service *, Request *request)
{
    curl_easy_setopt(request->transfer.easy, CURLOPT_RESOLVE, made_up_names);
}

static void assert_denied(Service *service, const Object *object)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(document_get(service, object, NULL, NULL, &error));
    g_assert_error(error, ROWFS_ERROR, ERROR_DENIED);
    g_assert_nonnull(strstr(error->message, "the private address 127.0.0.1"));
}

static void test_a_confined_name_cannot_lead_to_a_private_address(void)
{
    Listener listener = listen_on_loopback();
    g_autofree char *entry = g_strdup_printf("public.test:%u:127.0.0.1", listener.port);
    g_autofree char *uri = g_strdup_printf("http://public.test:%u/a", listener.port);
    made_up_names = curl_slist_append(NULL, entry);
    Client client;
    client_init(&client, NULL, 1);
    Service *web = web_new(&client);
    web->authorize = use_made_up_names;

    assert_denied(web, &(Object){.uri = uri, .confined = true});
    g_assert_false(has_caller(&listener, 0));

    /* Nor can it use a connection that is open already. */
    pthread_t server = thread_start("server", serve_one_connection, &listener);
    g_autoptr(GString) body = document_get(web, &(Object){.uri = uri}, NULL, NULL, NULL);
    g_assert_nonnull(body);
    assert_denied(web, &(Object){.uri = uri, .confined = true});
    client_clear(&client);
    web_free(web);
    void *questions;
    pthread_join(server, &questions);
    g_assert_cmpuint(GPOINTER_TO_SIZE(questions), ==, 1);

    curl_slist_free_all(made_up_names);
    close(listener.fd);
}

static void count_cancelled(void *data, const GError *error)
{
    g_assert_error(error, ROWFS_ERROR, ERROR_UNAVAILABLE);
    ++*(atomic_uint *)data;
}

static void test_stopping_fails_running_waiting_and_later_fetches(void)
{
    Listener listener = listen_on_loopback();
    g_autofree char *uri = g_strdup_printf("http://127.0.0.1:%u/a", listener.port);
    g_autoptr(Object) object = object_new(&(Object){.uri = uri, .size = 1});
    g_autoptr(Store) store = store_new(NULL);
    atomic_uint cancelled = 0;
    for (int i = 0; i < 2 * STORE_MAX_REQUESTS; i++)
        store_fetch(store, object, 0, 1, (Sink){.done = {count_cancelled, &cancelled}});
    g_assert_true(has_caller(&listener, -1));
    store_stop(store);
    g_assert_cmpuint(cancelled, ==, 2 * STORE_MAX_REQUESTS);

    Latch latch = LATCH_INIT;
    store_fetch(store, object, 0, 1, (Sink){.done = latch_add(&latch)});
    g_assert_false(latch_wait(&latch, NULL));
    g_assert_cmpuint(store_stats(store).requests, <=, STORE_MAX_REQUESTS);
    close(listener.fd);
}

static void test_a_stored_etag_cannot_add_a_header(void)
{
    Listener listener = listen_on_loopback();
    g_autofree char *uri = g_strdup_printf("http://127.0.0.1:%u/a", listener.port);
    g_autoptr(Object) object = object_new(&(Object){.uri = uri, .etag = "\"\"\r\nX: y", .size = 1});
    g_autoptr(Store) store = store_new(NULL);
    g_autoptr(GError) error = NULL;
    Latch latch = LATCH_INIT;
    store_fetch(store, object, 0, 1, (Sink){.done = latch_add(&latch)});
    g_assert_false(latch_wait(&latch, &error));
    g_assert_error(error, ROWFS_ERROR, ERROR_INVALID);
    g_assert_false(has_caller(&listener, 0));
    close(listener.fd);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_setenv("no_proxy", "*", true);
    g_setenv("ROWFS_CREDENTIALS_FILE", "/dev/null", true);
    g_test_add_func("/request/confined", test_a_confined_name_cannot_lead_to_a_private_address);
    g_test_add_func("/request/stop", test_stopping_fails_running_waiting_and_later_fetches);
    g_test_add_func("/request/header", test_a_stored_etag_cannot_add_a_header);
    return g_test_run();
}
