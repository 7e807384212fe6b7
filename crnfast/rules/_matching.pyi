from enum import IntEnum

class Seek(IntEnum):
    SCAN = 0
    SITE = 1
    FIRST_SITE = 2
    ACROSS = 3
    OWNER = 4

class Bond(IntEnum):
    FREE = 0
    BOUND = 1
    EITHER = 2
