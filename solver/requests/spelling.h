/* Pins as people type them: with the names of NVIDIA's packages or of pip's, whatever the
 * repository was made from, and with a build's tag where a pin has its toolkit. */
#pragma once
#include "solver/core/catalog.h"

/* The same pins in the catalog's own names. Each that was renamed gets a note. */
struct pins pins_interpret(const struct resolver *resolver, struct pins pins,
                           struct strings *notes);
