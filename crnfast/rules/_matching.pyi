from enum import IntEnum

class Seek(IntEnum):
    SCAN = 0
    SITE = 1
    ACROSS = 2
    OWNER = 3

class Bond(IntEnum):
    FREE = 0
    BOUND = 1
    EITHER = 2
