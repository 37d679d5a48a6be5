"""The module of plan-lint 0.0.3, on plangate's rules."""

from plangate._native import VERSION

from .core import validate_plan
from .types import PlanError, ValidationResult

__version__ = VERSION
__all__ = ["PlanError", "ValidationResult", "validate_plan"]
