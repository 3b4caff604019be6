"""An upper limit on growth, as `--at-most` takes it."""

from dataclasses import dataclass

from speedcheck.engine.growth.classification import GrowthFit
from speedcheck.engine.growth.formulas import GrowthClass
from speedcheck.engine.growth.regression import Regression
from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.model.validation import validate_positive

#: A fitted degree or base within this fraction of the limit is not distinguished from it.
EXACT_TOLERANCE, NOISY_TOLERANCE = 0.001, 0.1
#: The same for a formula that the points support, but that is not the best of its class.
ALTERNATIVE_TOLERANCE = 0.3


@dataclass(frozen=True)
class GrowthLimit:
    """A class of growth, and optionally the maximum degree or base that is allowed within it."""

    growth: GrowthClass
    max_parameter: float | None = None

    @classmethod
    def parse_limit(cls, text: str) -> GrowthLimit:
        """Return the limit that `text` names, such as "exponential" or "polynomial:2".

        Raises:
            InputError: If the class is unknown, or the degree or base is invalid for it.
        """
        name, separator, parameter = str(text).strip().lower().partition(":")
        name = name.replace("_", "-").replace(" ", "-")
        if name not in GrowthClass:
            known_names = ", ".join(GrowthClass)
            error = make_unknown_name_error("growth class", name, GrowthClass)
            raise InputError(f"{error} (the classes are {known_names})")
        growth = GrowthClass(name)
        if separator and growth.rank < GrowthClass.POLYNOMIAL.rank:
            raise InputError(f"the class {growth} has no degree or base, got {text!r}")
        if not separator:
            return cls(growth)
        return cls(growth, float(validate_positive("the degree or base", parameter)))

    def is_fit_within_limit(self, fit: GrowthFit) -> bool | None:
        """Return whether `fit` is within the limit, or None if the points do not decide it.

        Noise can move the degree of the best formula either way, so the other supported formulas
        count too: one within the limit prevents False, and one well above it prevents True unless
        its leading term is weak.
        """
        if not any(map(self._is_regression_within_limit, fit.regressions)):
            return False if fit.regressions else None
        is_best_within = all(map(self._is_regression_within_limit, fit.candidates))
        are_alternatives_within = all(
            self._is_regression_within_limit(regression, ALTERNATIVE_TOLERANCE)
            for regression in fit.regressions
            if not regression.has_weak_leading_term
        )
        return True if is_best_within and are_alternatives_within else None

    def _is_regression_within_limit(
        self, regression: Regression, tolerance: float | None = None
    ) -> bool:
        """Return whether `regression` is within the limit, with a relative `tolerance`.

        The default `tolerance` depends on whether the regression is exact.
        """
        if regression.formula.rank != self.growth.rank or self.max_parameter is None:
            return regression.formula.rank <= self.growth.rank
        if tolerance is None:
            tolerance = EXACT_TOLERANCE if regression.is_exact else NOISY_TOLERANCE
        return (regression.parameter or 0) <= (1 + tolerance) * self.max_parameter

    def __str__(self) -> str:
        if self.max_parameter is None:
            return str(self.growth)
        parameter_name = "degree" if self.growth is GrowthClass.POLYNOMIAL else "base"
        return f"{self.growth} with {parameter_name} {self.max_parameter:g}"
