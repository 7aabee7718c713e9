/* What a solution should have where it can: the tools, and the parts of the release asked for. */
#pragma once
#include "solver/core/sat.h"

/* Call it when every goal is settled. It leaves `sat` solved, and notes what it could not get. */
void refine_solution(struct problem *problem, struct sat *sat, struct strings *notes);
