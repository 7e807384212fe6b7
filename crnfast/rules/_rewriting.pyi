from enum import IntEnum

class Edit(IntEnum):
    SET_STATE = 0
    MAP_STATE = 1
    MOVE_COMPLEX = 2
    MOVE_CONNECTED = 3
    UNBIND = 4
    DELETE = 5
    DELETE_COMPLEX = 6
    BIND = 7

class Unmapped(IntEnum):
    OUT_OF_RANGE = -1
    NO_SUCH_STATE = -2
