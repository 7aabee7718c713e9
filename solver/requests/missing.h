/* What the repositories lack for some pins, so that one trip brings it all and nothing more. */
#pragma once
#include "solver/core/catalog.h"

/* Adds to `missing` in words. False when the machine could not run that toolkit anyway. */
bool find_missing(struct resolver *resolver, const char *toolkit, struct strings pins,
                  struct strings *missing);
