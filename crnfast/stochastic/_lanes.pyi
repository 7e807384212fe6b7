from crnfast.stochastic._members import Members

N_LANES: int

class LaneMembers(Members): ...
