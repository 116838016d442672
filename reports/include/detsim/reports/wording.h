#include "detsim/reports/format.h"  // OLD: the whole file.
