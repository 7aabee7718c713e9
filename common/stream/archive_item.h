/* Private to archive.c: turns one of libarchive's entries into an item, and records its flaws. */
#pragma once
#include "common/stream/archive.h"

#include <archive_entry.h>

void archive_item_describe(struct arena *arena, struct archive_entry *entry,
                           struct archive_item *item);
