#include "read.h"

#include "base/error.h"
#include "base/io.h"
#include "base/units.h"

#include <fcntl.h>
#include <inttypes.h>
#include <xxhash.h>

#define BUFFER_SIZE MIB

struct Worker {
    const Settings *settings;
    atomic_uint_fast64_t *bytes;
    atomic_bool *stop;
    char *buffer;
    XXH3_state_t *hash;
    CURL *curl; /* made by the first fetch */
    int saved;  /* the file that a fetch writes to, or -1 */
};

Worker *worker_new(const Settings *settings, atomic_uint_fast64_t *bytes, atomic_bool *stop)
{
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){settings, bytes, stop, g_malloc(BUFFER_SIZE), XXH3_createState()};
    return worker;
}

void worker_free(Worker *worker)
{
    curl_easy_cleanup(worker->curl);
    XXH3_freeState(worker->hash);
    g_free(worker->buffer);
    g_free(worker);
}

static bool check_size(const Job *job, uint64_t size, GError **error)
{
    return size == job->size || fail(error, ERROR_INVALID, "%s: %" PRIu64 " bytes, not %" PRIu64,
                                     job->name, size, job->size);
}

bool worker_read_file(Worker *worker, const Job *job, GError **error)
{
    g_auto(Fd) file = open(job->name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail_errno(error, "%s", job->name);

    bool hashing = !worker->settings->sizes_only;
    XXH3_64bits_reset(worker->hash);
    uint64_t size = 0;
    for (ssize_t got; (got = read(file, worker->buffer, BUFFER_SIZE)) != 0;) {
        if (got < 0)
            return fail_errno(error, "%s", job->name);
        if (hashing)
            XXH3_64bits_update(worker->hash, worker->buffer, got);
        size += got;
        *worker->bytes += got;
        if (*worker->stop && size < job->size)
            return true;
    }
    if (!check_size(job, size, error))
        return false;
    if (hashing && XXH3_64bits_digest(worker->hash) != job->detail)
        return fail(error, ERROR_INVALID, "%s: wrong bytes", job->name);
    return true;
}

static size_t receive(char *bytes, size_t size, size_t count, void *data)
{
    Worker *worker = data;
    size_t total = size * count;
    *worker->bytes += total;
    return worker->saved < 0 || write_all(worker->saved, bytes, total) ? total : 0;
}

static CURL *connection_of(Worker *worker)
{
    if (worker->curl)
        return worker->curl;

    CURL *curl = worker->curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)BUFFER_SIZE);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, worker);
    if (g_getenv("CURL_CA_BUNDLE"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, g_getenv("CURL_CA_BUNDLE"));
    return curl;
}

/* Opens the copy of a job's object, at the job's offset. */
static int open_copy(const char *directory, const Job *job, GError **error)
{
    g_autofree char *name = g_path_get_basename(job->name);
    g_autofree char *path = g_build_filename(directory, name, NULL);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (file < 0)
        fail_errno(error, "%s", path);
    else
        lseek(file, (off_t)job->detail, SEEK_SET);
    return file;
}

bool worker_fetch_range(Worker *worker, const Job *job, GError **error)
{
    const char *directory = worker->settings->save;
    g_auto(Fd) saved = directory ? open_copy(directory, job, error) : -1;
    if (directory && saved < 0)
        return false;
    worker->saved = saved;

    CURL *curl = connection_of(worker);
    g_autofree char *range =
        g_strdup_printf("%" PRIu64 "-%" PRIu64, job->detail, job->detail + job->size - 1);
    curl_easy_setopt(curl, CURLOPT_URL, job->name);
    curl_easy_setopt(curl, CURLOPT_RANGE, range);
    CURLcode code = curl_easy_perform(curl);
    if (code != CURLE_OK)
        return fail(error, ERROR_FAILED, "%s: %s", job->name, curl_easy_strerror(code));

    curl_off_t size = 0;
    curl_easy_getinfo(curl, CURLINFO_SIZE_DOWNLOAD_T, &size);
    return check_size(job, size, error);
}
