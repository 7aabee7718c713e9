/* The checks that only read files. They run no code of the install, so they come first. */
#pragma once
#include "pkgtool/verify/verifier.h"

/* The stage "files": sizes, hashes and links are as the signed lists say. */
void check_files(struct verifier *verifier);
/* The stage "header": each family's version header agrees with its packages. */
void check_headers(struct verifier *verifier);
/* Fails the stage "loader" if a runtime package has no library in lib64, and then returns false. */
bool check_links(struct verifier *verifier);
