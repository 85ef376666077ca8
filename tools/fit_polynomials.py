"""Fits the polynomials of the GLSL math library, and writes glsl/polynomials_*.glsl."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp
from numpy.polynomial import Chebyshev, Polynomial

ROOT = Path(__file__).parent.parent
NODES = 48  # more than any polynomial has terms


@dataclass
class Real:
    name: str
    bits: int
    digits: int  # that tell any two apart
    suffix: str
    terms_per_line: int


@dataclass
class Fit:
    name: str
    guard: str
    formula: str
    function: Callable[[Any], Any]
    interval: tuple[float, float]
    # The absolute error allowed, in units of half the type's epsilon.
    tolerance: float = 0.125
    types: tuple[str, ...] = ("float", "double")


def odd_tail(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The p for which function(x) = x + x^3 p(x^2)."""
    return lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def scaled_erfc(t: Any) -> Any:
    x = 3 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1


def erfinv_ratio(w: Any) -> Any:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


FITS = [
    Fit(
        "expm1_series",
        "NEEDS_EXPM1",
        "(e^t - 1 - t) / t^2",
        lambda t: (mp.expm1(t) - t) / t**2,
        (-0.35, 0.35),
        tolerance=1.5,
    ),
    Fit(
        "sin_series",
        "NEEDS_SIN",
        "(sin x - x) / x^3, where t = x^2",
        odd_tail(mp.sin),
        (0, 0.62),
        tolerance=0.5,
    ),
    Fit(
        "cos_series",
        "NEEDS_SIN",
        "(cos x - 1) / x^2, where t = x^2",
        lambda t: (mp.cos(mp.sqrt(t)) - 1) / t,
        (0, 0.62),
    ),
    Fit(
        "atan_series",
        "NEEDS_ATAN",
        "(atan x - x) / x^3, where t = x^2",
        odd_tail(mp.atan),
        (0, 1),
    ),
    Fit(
        "erf_series",
        "NEEDS_ERF",
        "erf(x) / x, where t = x^2",
        lambda t: mp.erf(mp.sqrt(t)) / mp.sqrt(t),
        (0, 1),
    ),
    Fit(
        "log2_erfc_series",
        "NEEDS_ERF",
        "log2 erfc(1 + t)",
        lambda t: mp.log(mp.erfc(1 + t), 2),
        (0, 3),
        tolerance=3,
        types=("float",),
    ),
    Fit(
        "erfc_series",
        "NEEDS_ERFC",
        "(1 + 2x) e^(x^2) erfc(x) - 1, where t = (x - 3) / (x + 3)",
        scaled_erfc,
        (-0.74, 0.81),
    ),
    Fit(
        "erfinv_middle",
        "USES_erfinv",
        "erfinv(x) / x, where t = w - 1 and w = -ln(1 - x^2)",
        lambda t: erfinv_ratio(t + 1),
        (-1, 3),
    ),
    Fit(
        "erfinv_tail",
        "USES_erfinv",
        "erfinv(x) / x - sqrt(w), where t = sqrt(w) - 3",
        lambda t: erfinv_ratio((t + 3) ** 2) - (t + 3),
        (-1, 1),
        tolerance=0.5,
    ),
    Fit(
        "erfinv_far_tail",
        "USES_erfinv",
        "erfinv(x) / x - sqrt(w), where t = sqrt(w) - 5",
        lambda t: erfinv_ratio((t + 5) ** 2) - (t + 5),
        (-1, 1.01),
        tolerance=1,
        types=("double",),
    ),
]


def coefficients(fit: Fit, real: Real) -> list[Any]:
    """Of the function's Chebyshev series, cut where it is close enough; highest power first."""
    low, high = map(mp.mpf, fit.interval)
    middle, radius = (high + low) / 2, (high - low) / 2
    angles = [mp.pi * (node + 0.5) / NODES for node in range(NODES)]
    samples = [(angle, fit.function(middle + radius * mp.cos(angle))) for angle in angles]
    series = [
        sum(value * mp.cos(degree * angle) for angle, value in samples) * min(degree + 1, 2) / NODES
        for degree in range(NODES)
    ]
    dropped = 0.0
    while (dropped := dropped + abs(series[-1])) < fit.tolerance * 2.0**-real.bits:
        series.pop()
    in_t = Chebyshev(series).convert(kind=Polynomial)(Polynomial([-middle / radius, 1 / radius]))
    return list(reversed(in_t.coef))


def glsl_function(fit: Fit, real: Real) -> str:
    with mp.workprec(160):
        exact = coefficients(fit, real)
    with mp.workprec(real.bits):
        first, *rest = (f"{float(+term):.{real.digits - 1}e}{real.suffix}" for term in exact)
    lines = [f"precise {real.name} p = {first};"]
    for start in range(0, len(rest), real.terms_per_line):
        horner = "p"
        for term in rest[start : start + real.terms_per_line]:
            horner = f"fma({horner}, t, {term})"
        lines.append(f"p = {horner};")
    body = "".join(f"  {line}\n" for line in [*lines, "return p;"])
    return (
        f"\n#if {fit.guard}\n"
        f"// {fit.formula}, for t from {fit.interval[0]} to {fit.interval[1]}\n"
        f"{real.name} {fit.name}({real.name} t) {{\n{body}}}\n#endif\n"
    )


if __name__ == "__main__":
    for real in (Real("float", 24, 9, "", 3), Real("double", 53, 17, "lf", 2)):
        functions = "".join(glsl_function(fit, real) for fit in FITS if real.name in fit.types)
        path = ROOT / "glsl" / f"polynomials_{real.name}.glsl"
        path.write_text("// Written by tools/fit_polynomials.py.\n" + functions)
