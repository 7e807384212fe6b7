# mypy: ignore-errors
from . import causal as causal
from . import errors as errors
from . import inference as inference
from . import mle as mle
from ._runtime.progress import show_progress as show_progress
from .actions import run_actions as run_actions
from .deterministic.integration import integrate as integrate
from .deterministic.steady import SteadyState as SteadyState
from .deterministic.steady import steady_state as steady_state
from .deterministic.surrogate import Surrogate as Surrogate
from .embedding import get_include as get_include
from .errors import Error as Error
from .io import load as load
from .io import write_net as write_net
from .io import write_sbml as write_sbml
from .model import Event as Event
from .model import Network as Network
from .model import Reaction as Reaction
from .report import write_report as write_report
from .results import Ensemble as Ensemble
from .results import Result as Result
from .rules import RuleModel as RuleModel
from .stochastic import Simulator as Simulator
from .stochastic import ensemble as ensemble
from .stochastic import simulate as simulate
from .trace import Trace as Trace
from .trace import read_trace as read_trace
from .trace.distances import window_distance as window_distance
from .trace.distances import window_score as window_score

__version__: str
