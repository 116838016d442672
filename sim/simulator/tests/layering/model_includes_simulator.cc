// Must not compile: its target links only detsim::env, as a model's does.

#include "detsim/sim.h"
