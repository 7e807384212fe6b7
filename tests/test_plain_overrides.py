"""The compiled path for overrides of parameters gives what the general one does."""

import numpy as np
import pytest

import crnfast as cf
from crnfast.errors import ModelError


@pytest.mark.parametrize("unit", [1, 50])
def test_floats_give_the_values_that_whole_numbers_do(unit):
    model = cf.Network(
        [cf.Reaction("A + B <-> C", rate=("on", "off"))],
        parameters={"on": 2, "K": 3, "off": "on * K"},
        initial={"A": "K - 1", "B": 2},
    ).scaled(unit)
    for names in ["on"], ["K"], ["off", "K"]:
        quick, general = (model.values(dict.fromkeys(names, value)) for value in (5.0, 5))
        for ours, theirs in zip(quick, general, strict=True):
            assert np.array_equal(ours, theirs) and not ours.flags.writeable
    with pytest.raises(ModelError, match="'A'"):
        model.values({"K": 0.5})
