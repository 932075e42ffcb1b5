/* perf's derived column: instructions per cycle, rates, shares of misses. */
#pragma once

#include "measure/measure.h"

/* Sets each row's metric. Values that do not cover the same execution are never divided. */
void metrics_derive(struct measurement *measurement);
