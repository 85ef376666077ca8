// The kernel proper: defines run_group(). cuda/kernel.cuh and glsl/kernel.glsl wrap it.

#include "kernels/access.h"
#include "kernels/evaluate.h"

#if FAMILY == MAP
#include "kernels/map.h"
#elif FAMILY == TILE
#include "kernels/tile.h"
#elif FAMILY == ROWS
#include "kernels/reduce_rows.h"
#elif FAMILY == SHORT_PLANES
#include "kernels/reduce_short_planes.h"
#elif FAMILY == LONG_PLANES
#include "kernels/reduce_long_planes.h"
#elif FAMILY == COLUMNS
#include "kernels/reduce_columns.h"
#endif
