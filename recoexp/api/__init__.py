"""What Python programs and notebooks call. `import recoexp` offers all of it."""

from recoexp.api.fitted import FittedModel
from recoexp.api.fitting import fit
from recoexp.api.results import Results
from recoexp.api.studies import load, run

__all__ = ["FittedModel", "Results", "fit", "load", "run"]
