#include "common/repository/medium.h"

#include "common/base/path.h"

bool medium_is_remote(const struct medium *medium)
{
    return http_is_url(medium->location);
}

char *medium_path(struct arena *arena, const struct medium *medium, const char *name)
{
    /* Some servers read a plus sign as a blank. */
    return path_join(arena, medium->location,
                     medium_is_remote(medium) ? text_url_escape(arena, name) : name);
}

struct prefetched {
    const char *name;
    bool ok;
    struct buffer contents;
    struct error failure;
};

bool medium_prefetch(struct arena *arena, struct medium *medium, const char *name, size_t limit,
                     struct error *err)
{
    const char *url = medium_path(arena, medium, name);
    AUTO_SOURCE struct source *source = NULL;
    struct prefetched *file = NEW(arena, struct prefetched);
    file->name = name;
    file->contents = buffer_new(arena);
    medium->prefetched = file;
    if (!http_open(&medium->http, url, 0, &source, err)) {
        file->failure = *err;
        return false;
    }
    file->ok = http_read_opened(source, url, limit, &file->contents, &file->failure);
    return true;
}

static bool read_prefetched(struct arena *arena, const struct prefetched *file, char **data,
                            size_t *size, struct error *err)
{
    if (!file->ok) {
        *err = file->failure;
        return false;
    }
    *data = text_slice(arena, file->contents.data, file->contents.size);
    *size = file->contents.size;
    return true;
}

bool medium_read(struct arena *arena, const struct medium *medium, const char *name, size_t limit,
                 char **data, size_t *size, struct error *err)
{
    const char *path = medium_path(arena, medium, name);
    if (!medium_is_remote(medium))
        return file_read(arena, path, limit, data, size, err);
    if (medium->prefetched && text_equal(medium->prefetched->name, name))
        return read_prefetched(arena, medium->prefetched, data, size, err);
    struct buffer contents = buffer_new(arena);
    bool ok = http_read(&medium->http, path, limit, &contents, err);
    *data = contents.data;
    *size = contents.size;
    return ok;
}
