"""The scale on which values are modelled: between the logarithm, where effects multiply, and the values."""

from dataclasses import dataclass

import numpy as np

from perfluence.core.types import Floats

# Nearer to zero than this, the power is the logarithm.
_LOGARITHM = 1e-6
_LARGEST_EXPONENT = 200.0


@dataclass(frozen=True)
class Warp:
    """Box and Cox's power of value / unit, standardised. Power 1 takes values of any sign."""

    power: float
    unit: float = 1.0
    mean: float = 0.0
    deviation: float = 1.0

    @staticmethod
    def of(values: Floats, power: float) -> "Warp":
        """Any power but 1 needs positive values."""
        unit = float(np.exp(np.log(values).mean()) if values.min() > 0 else np.abs(values).max() or 1.0)
        warped = Warp(power, unit).apply(values)
        # Equal values leave nothing to scale by; a tiny deviation keeps their predictions equal too.
        return Warp(power, unit, float(warped.mean()), max(float(warped.std()), 1e-12))

    def apply(self, values: Floats) -> Floats:
        ratio = values / self.unit
        if self.power == 1:
            warped = ratio - 1
        elif abs(self.power) < _LOGARITHM:
            warped = np.log(ratio)
        else:
            warped = np.expm1(self.power * np.log(ratio)) / self.power
        return np.asarray((warped - self.mean) / self.deviation)

    def undo(self, standardised: Floats) -> Floats:
        warped = standardised * self.deviation + self.mean
        if self.power == 1:
            return np.asarray((warped + 1) * self.unit)
        if abs(self.power) >= _LOGARITHM:
            warped = np.log1p(np.maximum(self.power * warped, 1e-12 - 1)) / self.power
        return np.asarray(np.exp(np.clip(warped, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)) * self.unit)

    def slope(self, values: Floats) -> Floats:
        """The derivative of `apply`."""
        return np.asarray((values / self.unit) ** (self.power - 1) / (self.unit * self.deviation))
