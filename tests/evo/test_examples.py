import runpy
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_own_rule():
    result = runpy.run_path(str(EXAMPLES / "evolve_own_rule.py"), run_name="__main__")["result"]
    errors = result.abx.set_index("code").abx_error
    assert result.own_rule and result.synthetic and result.best_genome.rules.shape == (10, 3)
    assert errors["best genome"] < errors["unevolved genomes"] - 2


def test_cma_es():
    means = runpy.run_path(str(EXAMPLES / "evolve_cma_es.py"))["means"]
    assert np.mean(means[-5:]) > np.mean(means[:5]) + 0.05
