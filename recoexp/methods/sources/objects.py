"""The user's methods that a Python program gives as a class or an instance.

Such a method means the code that is in memory, which no worker could import from a notebook or a
script. So the class is pickled with all of the user's code and data that it refers to.

Fits in the caller's own process also use a copy from that pickle. The original could hold results
of older code, in a cache or as compiled code, and a fit could change the caller's variables.
"""

import pickle
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from recoexp.config.models import Problem
from recoexp.errors import one_line
from recoexp.methods.base import Method, Predictor
from recoexp.methods.sources import packages
from recoexp.methods.sources.base import MethodSource, explain_with_line, params_set_in
from recoexp.methods.sources.inventory import Inventory, UnpicklableError
from recoexp.methods.sources.pickling import pickle_with_own_code
from recoexp.seeds import digest


class ObjectSource(MethodSource):
    def __init__(self, given: Method | type[Method]) -> None:
        self._given = given
        name = self.load().__name__
        try:
            self._packages = packages.track(Inventory(given).imported_packages)
            # Tracking can drop an edited package, whose classes must then travel whole.
            inventory = Inventory(given)
            self._pickled = pickle_with_own_code(given, inventory.own_modules)
            self._given = pickle.loads(self._pickled)
        except (UnpicklableError, pickle.PicklingError, TypeError, RecursionError) as error:
            raise ValueError(
                f"{name} cannot be sent to workers, because something that it uses cannot be "
                f"pickled: {one_line(error)}. Create that object inside fit, or keep the class in "
                f'a module and name it as "module:{name}".'
            ) from None
        super().__init__(name, digest(inventory.digest, self._packages))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_given": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        packages.require_same(self._packages, self.name)
        self._given = pickle.loads(self._pickled)

    def load(self) -> type[Method]:
        if isinstance(self._given, Method):
            return type(self._given)
        return self._given

    def preset_params(self) -> dict[str, Any]:
        if isinstance(self._given, Method):
            return params_set_in(self._given)
        return {}

    def build(self, params: dict[str, Any]) -> Method:
        if isinstance(self._given, Method) and not params:
            return self._given.model_copy(deep=True)
        return super().build(params)

    def problems_with(self, params: dict[str, Any]) -> list[Problem]:
        if params and not self._can_be_made_again():
            text = (
                "this instance holds more than its parameters, so no other parameter can be set "
                "for it. Give the class in its place."
            )
            return [((name,), text) for name in params]
        return super().problems_with(params)

    def _can_be_made_again(self) -> bool:
        """Whether its parameters alone give the same instance, private attributes included."""
        if not isinstance(self._given, Method):
            return True
        try:
            again = super().build({})
        except ValidationError:
            return False
        return Inventory(again).digest == Inventory(self._given).digest

    def explain(self, error: BaseException) -> str:
        code = getattr(self.load().fit, "__code__", None)
        if code is None:
            return one_line(error)
        return explain_with_line(error, code.co_filename, Path(code.co_filename).name)

    def pack_predictor(self, predictor: Predictor) -> bytes:
        return pickle_with_own_code(predictor, Inventory(predictor).own_modules)
