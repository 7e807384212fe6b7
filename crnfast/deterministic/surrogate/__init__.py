"""Fast approximations of how a steady state depends on a few inputs."""

from crnfast.deterministic.surrogate.prediction import Prediction
from crnfast.deterministic.surrogate.surrogate import Surrogate

__all__ = ["Prediction", "Surrogate"]
