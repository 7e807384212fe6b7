from enum import IntEnum

class Comparison(IntEnum):
    UNCOMPARED = 0
    EQUAL = 1
    LESS = 2
    AT_MOST = 3
    MORE = 4
    AT_LEAST = 5

class Keeping(IntEnum):
    LISTED = 0
    WEIGHTED = 1
    COUNTED = 2

class Action(IntEnum):
    DROP = 0
    GAIN = 1
    RECOUNT = 2

class Meeting(IntEnum):
    UNCHECKED = 0
    APART = 1
    UNSHARED = 2

class Timing(IntEnum):
    EAGER = 0
    LAZY = 1
    ENERGY = 2
