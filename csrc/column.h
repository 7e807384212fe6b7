/* A block of memory that grows without copying once it is large. */
#ifndef CRN_COLUMN_H
#define CRN_COLUMN_H

#include <stddef.h>

/* All zero is an empty column. */
typedef struct {
    char *data;
    size_t size;
    int mapped;
} crn_column;

/* Makes room for at least `size` bytes and keeps the first of them. Returns -1 if memory runs out. */
int crn_column_resize(crn_column *column, size_t size);
void crn_column_free(crn_column *column);

#endif
