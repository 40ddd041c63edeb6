"""Runs one member's step function over a whole population."""

from innately.engine.devices import over_devices
from innately.engine.ordered import ordered_sum
from innately.engine.population import LANES, scan

__all__ = ["LANES", "ordered_sum", "over_devices", "scan"]
