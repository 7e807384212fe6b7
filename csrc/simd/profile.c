/* A target's keys for a tile of sources stay in registers, and two additions make them the next target's.
 * Only a tile that holds a better key is looked into. Each pair is met twice, once from either side: that
 * costs less than updating both, and lets threads work on targets of their own. */
#include <string.h>

#include "profile.h"
#include "simd.h"

enum { VECTORS = 8 };
/* The rows of the table for tokens that none, or all, of a tile's sources have. */
enum { IN_NONE, IN_ALL, SHARED_ROWS };

#define LANE_BITS 8
#include "profile_lanes.h"
#define LANE_BITS 16
#include "profile_lanes.h"
#define LANE_BITS 32
#include "profile_lanes.h"

void CRN_SIMD(crn_profile_search)(const crn_profile *profile)
{
    (profile->width == 1 ? search_8 : profile->width == 2 ? search_16 : search_32)(profile);
}
