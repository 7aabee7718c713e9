/* For archive.c: what one of libarchive's entries is, and what is wrong with it. */
#pragma once
#include "common/stream/archive.h"

#include <archive_entry.h>

void archive_item_describe(struct arena *arena, struct archive_entry *entry,
                           struct archive_item *item);
