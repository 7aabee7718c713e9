/* Recognises a tar by its first block, also in the old formats that have no magic. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum { TAR_HEADER_BYTES = 512 };

bool tar_header_recognise(const char *head, size_t size);
