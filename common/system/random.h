/* Bytes that make a name unique. They are not for secrets: with no /dev, they follow from the
 * clock. */
#pragma once

#include <stddef.h>

void random_fill(void *data, size_t size);
