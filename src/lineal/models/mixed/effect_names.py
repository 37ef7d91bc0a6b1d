"""What the console and a paper call each random effect."""

from lineal.formula.design import Design
from lineal.models.core.problem import Problem
from lineal.models.core.stubs import design_stubs
from lineal.prose import either


def named_effects(problem: Problem, design: Design) -> list[str]:
    """Return each column of a random term under R's name for the console, and in words for a paper."""
    return [either(stub.name, stub.in_full) for stub in design_stubs(problem, design)]
