#include "store/http/document.h"

#include "base/async.h"

typedef struct {
    Request request;
    char **links;
    Done done;
} Document;

static void finish(Request *request, const GError *error)
{
    Document *document = (Document *)request;
    if (!error && document->links)
        *document->links = g_strdup(request_header(request, "Link"));
    done_call(document->done, error);
}

GString *document_get(Service *service, const Object *about, const char *api, char **links,
                      GError **error)
{
    static const RequestHandler handler = {.accept = request_accept_all, .finish = finish};
    Latch latch = LATCH_INIT;
    Document document = {
        .request = {.service = service, .handler = &handler, .object = about, .api = api},
        .links = links,
        .done = latch_add(&latch),
    };
    return request_wait(&document.request, &latch, error);
}
