#include "common/stream/curl.h"

#include <dlfcn.h>
#include <pthread.h>

static struct curl calls;
static bool usable;

static void load(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library)
        library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
    if (!library)
        return;
    bool complete = true;
#define FIND(name)                                                                                 \
    calls.name = dlsym(library, "curl_" #name);                                                    \
    complete &= calls.name != NULL;
    CURL_CALLS(FIND)
    if (complete)
        usable = calls.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

bool curl_load(const struct curl **curl, struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *curl = &calls;
    if (usable)
        return true;
    return error_fail(err, ERROR_SYSTEM, CAUSE("a URL needs libcurl.so.4, which did not load"),
                      HINT("install libcurl, or use the self-contained release, which brings it"));
}
