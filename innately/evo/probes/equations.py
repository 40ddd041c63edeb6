"""A genome's rules, written out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from innately.evo.genome import Genome
from innately.evo.genome_json import subnetwork_names
from innately.evo.plasticity import TERMS


def rules_in_use(genome: Genome, papers_rule: bool = True) -> pd.DataFrame:
    """A row per `rule` that a connection names: its `equation`, and the blocks that it `governs`."""
    numbers = np.unique(genome.connections[genome.connections > 0])
    rows = [
        (n, equation(genome.rules[n - 1].tolist(), papers_rule), _blocks(genome, n)) for n in numbers.tolist()
    ]
    return pd.DataFrame(rows, columns=["rule", "equation", "governs"])


def equation(coefficients: Sequence[float], papers_rule: bool = True) -> str:
    """A rule as text, such as `Δw = l (1 − 2 a_i w)`."""
    if not papers_rule:
        return f"Δw = l rule({', '.join(f'{k:.3g}' for k in coefficients)})"
    terms = [_term(k, variables) for k, variables in zip(coefficients, TERMS, strict=True) if k]
    text = " ".join(terms).removeprefix("+ ")
    return f"Δw = l ({'−' + text[2:] if text.startswith('−') else text})" if terms else "Δw = 0"


def _blocks(genome: Genome, number: int) -> str:
    names, (receivers, senders) = subnetwork_names(genome), np.nonzero(genome.connections == number)
    return f"{names[senders[0]]} → {names[receivers[0]]}" if len(senders) == 1 else f"{len(senders)} blocks"


def _term(k: float, variables: str) -> str:
    size = "" if abs(k) == 1 and variables else f"{abs(k):.3g}"
    return " ".join(filter(None, ["−" if k < 0 else "+", size, variables]))
