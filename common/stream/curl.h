/* libcurl, loaded on first use. With its TLS, LDAP and Kerberos libraries it would otherwise
 * double the start-up time of every command, on servers that mostly never use a URL. */
#pragma once
#include "common/base/error.h"

#define CURL_DISABLE_TYPECHECK
#define CURL_DISABLE_DEPRECATION /* what replaces those options is too new for RHEL 8 */
#include <curl/curl.h>

#define CURL_CALLS(X)                                                                              \
    X(global_init)                                                                                 \
    X(easy_init)                                                                                   \
    X(easy_setopt)                                                                                 \
    X(easy_getinfo)                                                                                \
    X(easy_pause)                                                                                  \
    X(easy_strerror)                                                                               \
    X(easy_cleanup)                                                                                \
    X(multi_init)                                                                                  \
    X(multi_add_handle)                                                                            \
    X(multi_remove_handle) X(multi_perform) X(multi_wait) X(multi_info_read) X(multi_cleanup)

struct curl {
#define MEMBER(name) __typeof__(curl_##name) *(name);
    CURL_CALLS(MEMBER)
#undef MEMBER
};

MUST_CHECK bool curl_load(const struct curl **curl, struct error *err);
