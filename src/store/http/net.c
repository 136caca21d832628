#include "store/http/net.h"

#include "base/lock.h"
#include "base/units.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define NEVER INT64_MAX
#define SWEEP_INTERVAL (100 * MILLISECOND)
#define BUFFER_SIZE (256 * KIB)

struct Net {
    unsigned max_transfers;
    atomic_bool stopped;

    pthread_mutex_t mutex; /* guards this group; innermost */
    pthread_cond_t drained;
    GQueue submitted;
    size_t unfinished;
    bool started, closing, releasing;

    pthread_t thread;
    int epoll, wakeup;

    /* Only the network thread uses these. */
    CURLM *multi;
    CURLSH *sessions; /* TLS sessions, which each handle would otherwise keep to itself */
    GPtrArray *spare_handles;
    GSequence *delayed; /* by not_before */
    GQueue ready, running;
    int64_t curl_due, sweep_due;
    int64_t listened_at; /* timeouts count up to this last poll, as this thread may stall */
};

Net *net_new(unsigned max_transfers)
{
    Net *net = g_new(Net, 1);
    *net = (Net){
        .max_transfers = max_transfers,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .drained = PTHREAD_COND_INITIALIZER,
        .curl_due = NEVER,
    };
    return net;
}

static int watch_socket(CURL *, curl_socket_t fd, int what, void *data, void *watched)
{
    Net *net = data;
    if (what == CURL_POLL_REMOVE) {
        epoll_ctl(net->epoll, EPOLL_CTL_DEL, fd, NULL);
        return 0;
    }
    struct epoll_event event = {
        .events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0),
        .data.fd = fd,
    };
    /* curl may have closed a watched socket, and got its number again. */
    if (!watched || epoll_ctl(net->epoll, EPOLL_CTL_MOD, fd, &event) != 0)
        epoll_ctl(net->epoll, EPOLL_CTL_ADD, fd, &event);
    curl_multi_assign(net->multi, fd, net);
    return 0;
}

static int set_timer(CURLM *, long milliseconds, void *data)
{
    Net *net = data;
    net->curl_due = milliseconds < 0 ? NEVER : g_get_monotonic_time() + milliseconds * MILLISECOND;
    return 0;
}

static CURL *take_handle(Net *net)
{
    if (net->spare_handles->len > 0)
        return g_ptr_array_steal_index(net->spare_handles, net->spare_handles->len - 1);

    CURL *easy = curl_easy_init();
    curl_easy_setopt(easy, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    /* HTTP/2 would put every range on one connection, and so at one connection's speed. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)BUFFER_SIZE);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_SIZE);
    curl_easy_setopt(easy, CURLOPT_SHARE, net->sessions);
    /* A large store has many addresses, and asks its clients to use them all. curl shuffles
     * them only when it looks them up, so each new connection does that. */
    curl_easy_setopt(easy, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    curl_easy_setopt(easy, CURLOPT_DNS_SHUFFLE_ADDRESSES, 1L);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* never wait for a hung name lookup */
    /* With a CA directory set, curl parses the whole bundle again for each connection. */
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, NULL);
    return easy;
}

static void end(Net *net, Transfer *transfer, CURLcode result)
{
    CURL *easy = transfer->easy;
    transfer->end(transfer, result);
    if (easy)
        g_ptr_array_add(net->spare_handles, easy);

    g_autoptr(Lock) held = lock(&net->mutex);
    if (--net->unfinished == 0)
        pthread_cond_broadcast(&net->drained);
}

static void end_running(Net *net, Transfer *transfer, CURLcode result)
{
    g_queue_unlink(&net->running, &transfer->link);
    curl_multi_remove_handle(net->multi, transfer->easy);
    end(net, transfer, result);
}

static void begin(Net *net, Transfer *transfer)
{
    transfer->easy = net->stopped ? NULL : take_handle(net);
    if (!transfer->easy || !transfer->begin(transfer)) {
        end(net, transfer, CURLE_FAILED_INIT);
        return;
    }
    curl_easy_setopt(transfer->easy, CURLOPT_PRIVATE, transfer);
    g_queue_push_tail_link(&net->running, &transfer->link);
    if (curl_multi_add_handle(net->multi, transfer->easy) != CURLM_OK)
        end_running(net, transfer, CURLE_FAILED_INIT);
}

static int compare_start(const void *a, const void *b, void *)
{
    return compare_numbers(((const Transfer *)a)->not_before, ((const Transfer *)b)->not_before);
}

static void release_held(Net *net)
{
    for (GSequenceIter *at = g_sequence_get_begin_iter(net->delayed), *next;
         !g_sequence_iter_is_end(at); at = next) {
        next = g_sequence_iter_next(at);
        Transfer *transfer = g_sequence_get(at);
        if (transfer->is_held) {
            g_sequence_remove(at);
            g_queue_push_tail_link(&net->ready, &transfer->link);
        }
    }
}

/* Returns false when the thread is to end. */
static bool take_submitted(Net *net)
{
    g_autoptr(Lock) held = lock(&net->mutex);
    for (GList *link; (link = g_queue_pop_head_link(&net->submitted));) {
        Transfer *transfer = link->data;
        if (transfer->not_before)
            g_sequence_insert_sorted(net->delayed, transfer, compare_start, NULL);
        else
            g_queue_push_tail_link(&net->ready, link);
    }
    if (net->releasing)
        release_held(net);
    net->releasing = false;
    return !net->closing;
}

/* Starts the due transfers, up to the limit. Returns when the next delayed one is due. */
static int64_t begin_due(Net *net, int64_t now)
{
    int64_t next = NEVER;
    while (next == NEVER && !g_sequence_is_empty(net->delayed)) {
        GSequenceIter *first = g_sequence_get_begin_iter(net->delayed);
        Transfer *transfer = g_sequence_get(first);
        if (transfer->not_before > now && !net->stopped) {
            next = transfer->not_before;
        } else {
            g_sequence_remove(first);
            g_queue_push_head_link(&net->ready, &transfer->link); /* it has waited already */
        }
    }
    while (net->ready.length > 0 && net->running.length < net->max_transfers)
        begin(net, g_queue_pop_head_link(&net->ready)->data);
    return next;
}

static void end_expired(Net *net, int64_t now)
{
    for (GList *link = net->running.head, *next; link; link = next) {
        next = link->next;
        Transfer *transfer = link->data;
        if (transfer->expires <= net->listened_at || net->stopped)
            end_running(net, transfer, CURLE_OPERATION_TIMEDOUT);
    }
    net->sweep_due = now + SWEEP_INTERVAL;
}

static void act(Net *net, curl_socket_t fd, int events)
{
    int count;
    curl_multi_socket_action(net->multi, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(net->multi, &count));) {
        char *transfer;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        end_running(net, (Transfer *)transfer, message->data.result);
    }
}

static void wait_and_act(Net *net, int64_t until)
{
    int64_t wait = until - g_get_monotonic_time();
    int milliseconds = until == NEVER ? -1 : (int)((MAX(wait, 0) + MILLISECOND - 1) / MILLISECOND);
    struct epoll_event events[512];
    int count = epoll_wait(net->epoll, events, G_N_ELEMENTS(events), milliseconds);
    if (count >= 0)
        net->listened_at = g_get_monotonic_time();
    for (int i = 0; i < count; i++) {
        uint32_t happened = events[i].events;
        eventfd_t ignored;
        if (events[i].data.fd == net->wakeup)
            eventfd_read(net->wakeup, &ignored);
        else
            act(net, events[i].data.fd,
                (happened & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
                    (happened & EPOLLOUT ? CURL_CSELECT_OUT : 0));
    }
}

static void *run(void *data)
{
    Net *net = data;
    while (take_submitted(net)) {
        int64_t now = g_get_monotonic_time();
        if (net->sweep_due <= now || net->stopped)
            end_expired(net, now);
        int64_t until = begin_due(net, now);
        if (net->curl_due <= g_get_monotonic_time()) {
            net->curl_due = NEVER;
            act(net, CURL_SOCKET_TIMEOUT, 0);
        }
        if (net->running.length > 0)
            until = MIN(until, net->sweep_due);
        if (net->ready.length > 0 && net->running.length < net->max_transfers)
            until = now;
        wait_and_act(net, MIN(until, net->curl_due));
    }
    return NULL;
}

static void start(Net *net)
{
    CURLcode result = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (result != CURLE_OK)
        g_error("cannot set up libcurl: %s", curl_easy_strerror(result));
    net->epoll = epoll_create1(EPOLL_CLOEXEC);
    net->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct epoll_event event = {.events = EPOLLIN, .data.fd = net->wakeup};
    if (epoll_ctl(net->epoll, EPOLL_CTL_ADD, net->wakeup, &event) != 0 ||
        !(net->multi = curl_multi_init()) || !(net->sessions = curl_share_init()))
        g_error("cannot set up the network: %s", g_strerror(errno));

    curl_share_setopt(net->sessions, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    curl_multi_setopt(net->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(net->multi, CURLMOPT_SOCKETDATA, net);
    curl_multi_setopt(net->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(net->multi, CURLMOPT_TIMERDATA, net);
    /* curl's default shrinks with the running transfers, and so closes connections in pauses. */
    curl_multi_setopt(net->multi, CURLMOPT_MAXCONNECTS, (long)net->max_transfers * 3 / 2);
    net->spare_handles = g_ptr_array_new_with_free_func(curl_easy_cleanup);
    net->delayed = g_sequence_new(NULL);
    net->thread = thread_start("rowfs-net", run, net);
    net->started = true;
}

void net_submit(Net *net, Transfer *transfer)
{
    transfer->link = (GList){.data = transfer};
    lock(&net->mutex);
    if (!net->started)
        start(net);
    bool is_first = net->submitted.length == 0;
    g_queue_push_tail_link(&net->submitted, &transfer->link);
    net->unfinished++;
    unlock(&net->mutex);
    if (is_first)
        eventfd_write(net->wakeup, 1);
}

void net_release(Net *net)
{
    g_autoptr(Lock) held = lock(&net->mutex);
    net->releasing = true;
    if (net->started)
        eventfd_write(net->wakeup, 1);
}

void net_stop(Net *net)
{
    g_autoptr(Lock) held = lock(&net->mutex);
    net->stopped = true;
    if (net->started)
        eventfd_write(net->wakeup, 1);
    while (net->unfinished > 0)
        pthread_cond_wait(&net->drained, &net->mutex);
}

bool net_is_stopped(Net *net)
{
    return net->stopped;
}

void net_free(Net *net)
{
    net_stop(net);
    if (net->started) {
        lock(&net->mutex);
        net->closing = true;
        unlock(&net->mutex);
        eventfd_write(net->wakeup, 1);
        pthread_join(net->thread, NULL);

        g_ptr_array_unref(net->spare_handles);
        g_sequence_free(net->delayed);
        curl_multi_cleanup(net->multi);
        curl_share_cleanup(net->sessions);
        close(net->wakeup);
        close(net->epoll);
    }
    g_free(net);
}
