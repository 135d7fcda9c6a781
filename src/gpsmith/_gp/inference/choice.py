"""Choose how a GP is computed. To add a method, list it here."""

from gpsmith._gp.data import Data
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.neighbours import Neighbours
from gpsmith._gp.inference.protocol import Inference, Needs
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._gp.inference.toeplitz import Toeplitz
from gpsmith._gp.inference.windowed import Windowed
from gpsmith._runtime.checks import check_count
from gpsmith._runtime.memory import memory_limit

# The first that offers itself is taken, unless `Needs.kept` names another that does.
METHODS: list[type[Inference]] = [Toeplitz, Exact, Windowed, Sparse, Neighbours]

_MATRICES = 5  # of the largest size, that a fit holds at once
_SURELY_FITS = 2**20  # bytes; asking the system takes longer than fitting so small a GP


def choose_inference(data: Data, needs: Needs) -> Inference:
    """Refuse a bad `n_inducing`, and what would not fit in memory."""
    wanted = needs.n_inducing
    if wanted is not None and not (isinstance(wanted, str) and wanted == "auto"):
        count = check_count("n_inducing", wanted, otherwise="'auto' or None")
        needs = needs._replace(n_inducing=count)
    methods = sorted(METHODS, key=lambda method: method.name != needs.kept)
    inference = next(offer for method in methods if (offer := method.offer(data, needs)))
    check_memory(inference)
    return inference


def check_memory(inference: Inference) -> None:
    needed = _MATRICES * 8 * inference.matrix_size() ** 2
    if needed > _SURELY_FITS and needed > (memory := memory_limit()):
        raise ValueError(
            f"The {inference.name} GP on {len(inference.data.y):,} rows needs about "
            f"{needed / 1e9:,.1f} GB, and this process may use {memory / 1e9:,.1f} GB. "
            "Use n_inducing='auto', or a number such as 1000."
        )
