/* Makes any failed allocation, in a library too, end the program with exit 1. */
#pragma once

void allocator_watch(void); /* before any thread starts */
