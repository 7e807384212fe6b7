#define _GNU_SOURCE
#include "column.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __linux__
enum { HUGE_PAGE = 2 << 20 };

/* Page faults are most of the cost of recording, so large columns ask for huge pages. Linux aligns a
 * mapping to them when its size is a multiple of theirs, and mremap moves them without copying. */
static int resize_mapping(crn_column *column, size_t size)
{
    size = (size / HUGE_PAGE + 1) * HUGE_PAGE;
    char *data = column->mapped ? mremap(column->data, column->size, size, MREMAP_MAYMOVE)
                                : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return -1;
    if (!column->mapped) {
        madvise(data, size, MADV_HUGEPAGE);
        if (column->data)
            memcpy(data, column->data, column->size);
        free(column->data);
    }
    *column = (crn_column){data, size, 1};
    return 0;
}
#endif

int crn_column_resize(crn_column *column, size_t size)
{
#ifdef __linux__
    if (column->mapped || size >= HUGE_PAGE / 2)
        return resize_mapping(column, size);
#endif
    char *data = realloc(column->data, size ? size : 1);
    if (!data)
        return -1;
    *column = (crn_column){data, size, 0};
    return 0;
}

void crn_column_free(crn_column *column)
{
    if (column->mapped)
        munmap(column->data, column->size);
    else
        free(column->data);
    *column = (crn_column){0};
}
