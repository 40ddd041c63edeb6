"""What each rule and each unit is worth: the ABX error without it, less that with it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from innately.evo.abx.resampling import Resampled
from innately.evo.genome import INPUT, Genome, unit_subnetworks
from innately.evo.genome_json import subnetwork_names
from innately.evo.network import Network
from innately.evo.probes import units
from innately.evo.probes.equations import rules_in_use
from innately.evo.probes.learner import GenomeLearner
from innately.evo.probes.rearing import Nursery
from innately.evo.probes.scoring import Scorer

LIVES_IN_ALL, LIVES_AT_ONCE = 256, 192
FEWEST_LIVES, MOST_LIVES = 4, 16
MOST_RULES = 128


def rule_table(network: Network, scorer: Scorer) -> pd.DataFrame:
    """A row per rule in use. Without it, its coefficients are zero through the same lives.

    If rules are too many to try one by one, a row is for all those of the blocks from one subnetwork.
    """
    table = rules_in_use(network.genome, network.has_papers_rule)
    groups = [np.array([number]) for number in table.rule]
    if len(table) > MOST_RULES:
        sent = dict(zip(subnetwork_names(network.genome), network.genome.connections.T, strict=True))
        rows = [(f"from {name}", "", f"{(x > 0).sum()} blocks") for name, x in sent.items() if x.any()]
        table, groups = (
            pd.DataFrame(rows, columns=table.columns),
            [x[x > 0] for x in sent.values() if x.any()],
        )
    lives = int(np.clip(LIVES_IN_ALL // max(len(table), 1), FEWEST_LIVES, MOST_LIVES))
    genomes = [network.genome, *(_without_rules(network, numbers) for numbers in groups)]
    whole, *lesioned = _errors(network, genomes, scorer, lives)
    costs = np.reshape([(each - whole).estimate() for each in lesioned], (-1, 3))
    return table.assign(lives=lives).join(pd.DataFrame(costs, columns=["cost", "cost_low", "cost_high"]))


def unit_table(network: Network, nursery: Nursery) -> pd.DataFrame:
    """A row per output and hidden unit of one trained network. Without it, all of its weights are zero."""
    hidden_or_output = np.flatnonzero(
        network.genome.roles[unit_subnetworks(network.genome)] != INPUT
    ).tolist()
    tokens = nursery.tokens([network, *(_without_unit(network, unit) for unit in hidden_or_output)])
    whole, *lesioned = (nursery.scorer.abx(each[None]) for each in tokens)
    rows = _output_rows(tokens[0])
    rows += [{"unit": f"hidden {k + 1}", "state": "hidden"} for k in range(len(lesioned) - len(rows))]
    return pd.DataFrame(
        [row | (each - whole).columns("cost") for row, each in zip(rows, lesioned, strict=True)]
    )


def _errors(network: Network, genomes: list[Genome], scorer: Scorer, lives: int) -> Iterator[Resampled]:
    """Each genome's ABX error over the same lives."""
    config = network.config
    for start in range(0, len(genomes), LIVES_AT_ONCE // lives):
        batch = genomes[start : start + LIVES_AT_ONCE // lives]
        nursery = Nursery(GenomeLearner(network, batch), scorer, config.train_seconds, lives, config.seed)
        tokens = nursery.tokens(nursery.learn(scorer.train.spectra, nursery.seconds))
        yield from map(scorer.abx, np.split(tokens, len(batch)))


def _output_rows(tokens: np.ndarray) -> list[dict[str, Any]]:
    states = [
        "dead" if not live else "distinct" if original < 0 else f"duplicate of output {original + 1}"
        for live, original in zip(units.alive(tokens), units.originals(tokens), strict=True)
    ]
    return [
        {
            "unit": f"output {k + 1}",
            "state": state,
            "mean": float(each.mean()),
            "deviation": float(each.std()),
        }
        for k, (state, each) in enumerate(zip(states, tokens.T, strict=True))
    ]


def _without_rules(network: Network, numbers: np.ndarray) -> Genome:
    rules = network.genome.rules.copy()
    rules[numbers - 1, : rules.shape[1] - len(network.equations().genes)] = 0  # the rest are a neuron's genes
    return network.genome._replace(rules=rules)


def _without_unit(network: Network, unit: int) -> Network:
    weights = network.weights.copy()
    weights[unit, :] = weights[:, unit] = 0
    return replace(network, weights=weights)
