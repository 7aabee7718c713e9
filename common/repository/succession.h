/* Key rotation. In successors/<fingerprint>.asc, a retiring key signs a statement that names the
 * key after it, so a server that pinned the old key can follow. A statement counts only if that
 * very key signed it, and only for the repository that it names. */
#pragma once
#include "common/repository/medium.h"
#include "common/trust/signature.h"

char *succession_name(struct arena *arena, const char *retiring);
/* The text for the retiring key to sign. */
char *succession_text(struct arena *arena, const char *repository_name, const char *successor,
                      struct buffer successor_keys);
/* Replaces each trusted key that has named a successor, to the end of its chain, and lists those
 * that retired. `repository_name` is NULL when it is not known yet. */
MUST_CHECK bool succession_follow(struct arena *arena, const struct medium *medium,
                                  const char *repository_name, struct trust *trust,
                                  struct strings *retired, struct error *err);
