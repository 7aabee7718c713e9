/* A server as its profile describes it, and the host packages that it would need. */
#pragma once

#include "repo-builder/repository/repo.h"
#include "solver/driver/route.h"

struct server {
    struct arena *arena;
    const struct tables *tables;
    json_t *profile; /* NULL when none was given; nothing is then known */
    struct machine machine;
    struct host_system system;
    struct world world;
};

void server_close(struct server *server);
#define AUTO_SERVER(name) CLEANUP(server_close) struct server name = {0}

/* `path` may be NULL. `ignored` is of enum machine_field. */
MUST_CHECK bool server_read(struct server *server, const struct repo *repo, const char *path,
                            unsigned ignored, struct error *err);

/* The same from JSON, which the server then owns. */
MUST_CHECK bool server_take_profile(struct server *server, const struct repo *repo, json_t *profile,
                                    unsigned ignored, struct error *err);

/* Whether a pkgtool wrote its profile, which no one types that field into. */
static inline bool server_has_pkgtool(const struct server *server)
{
    return json_object_get(server->profile, "installed") != NULL;
}

struct host_order {
    struct strings names;     /* for host_add_names() */
    struct strings updated;   /* as in struct driver_question */
    bool replaces_banned;     /* likewise */
    const struct pin *driver; /* or NULL */
    const char *packaging;    /* likewise */
    struct strings toolkits;  /* that the compiler is for */
    struct packages packages; /* the repository's own */
    struct artifact_list offer;
};

struct driver_question server_question(const struct server *server, const struct host_order *order);
MUST_CHECK bool server_plan_host(const struct server *server, const struct host_order *order,
                                 struct driver_route *route, struct error *err);

/* A sentence for each package on offer that the server could not install, or not whole. */
MUST_CHECK bool server_find_unmet(const struct server *server, struct artifact_list offer,
                                  struct strings *unmet, struct error *err);

/* "driver" or "driver=550", but not "driver-tools". */
bool names_the_driver(const char *text);

/* The part of an export that apt or dnf will install. */
/* Whether an operand of `export` is a host package's name, and not a pin. */
bool is_host_name(const struct repo *repo, const char *text);

/* Plans, and refuses what the server would refuse. */
MUST_CHECK bool host_closure_plan(const struct repo *repo, const struct server *server,
                                  struct host_order order, struct driver_route *route,
                                  struct error *err);
void host_closure_warn(const struct repo *repo, const struct driver_route *route);
