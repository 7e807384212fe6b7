"""Log-affine models: maximum likelihood, the networks that compute it, Markov bases and exact tests."""

from crnfast.mle.fit import Fit
from crnfast.mle.lattice import integer_kernel, lattice_index
from crnfast.mle.markov import is_markov_basis, markov_basis
from crnfast.mle.model import LogAffineModel

__all__ = ["Fit", "LogAffineModel", "integer_kernel", "is_markov_basis", "lattice_index", "markov_basis"]
