#include "repo-builder/commands/commands.h"

#include "common/base/path.h"
#include "common/ui/package_table.h"

#include <inttypes.h>
#include <string.h>

void report_added(struct ui *ui, const struct repo *repo, struct packages added)
{
    struct arena *arena = repo->arena;
    const char *alias = path_name(repo->directory), *uri = text_url_escape(arena, repo->directory);
    if (!text_made_of(alias, LOWER_CASE UPPER_CASE DIGITS "._-") || strchr(".-", *alias))
        alias = "local";
    const char *pkgtool_line =
        text_format(arena, "pkgtool repo add %s %s --fingerprint %s", alias,
                    text_shell_quote(arena, repo->directory), repo->index.signer);
    bool key_needs_copy =
        strpbrk(repo->directory, " \t\n,") != NULL; /* apt splits the option there */
    const char *key = key_needs_copy ? text_format(arena, "/etc/apt/keyrings/%s.asc", alias)
                                     : path_join(arena, uri, KEY_FILE);
    const char *apt_line = text_format(arena, "deb [signed-by=%s] file:%s ./", key, uri);
    ui_set(ui, "fingerprint", json_text(repo->index.signer));
    ui_set(ui, "serial", json_integer((json_int_t)repo->index.serial));
    ui_set(ui, "pkgtool_command", json_text(pkgtool_line));
    ui_set(ui, "apt_source", json_text(apt_line));
    FOR_EACH (package, added)
        if (package->size > UINT32_MAX)
            event_warn(&ui->events, "%s is too large for FAT32; 'export --split 4G' makes it fit",
                       package->filename);
    package_table_print(ui, "added", added, ui_say);
    if (added.count)
        ui_say(ui, "\nAdded %zu package%s; the repository has %zu, at serial %" PRIu64 ".",
               added.count, text_plural(added.count), repo->index.packages.count,
               repo->index.serial);
    else
        ui_say(ui, "Nothing to add: the repository already has these packages.");
    ui_say(ui, "\nOn the server, with the path that the repository has there:\n  %s", pkgtool_line);
    ui_say(ui, "Or as a source for apt%s:\n  %s",
           key_needs_copy ? ", once " KEY_FILE " is copied to the path shown" : "", apt_line);
}
