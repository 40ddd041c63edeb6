"""A setting that nothing would read is refused, and so is a sweep of it."""

import pytest

import innately
from innately.evo.config import EvolveConfig
from innately.evo.study import Evolution
from innately.evo.unused import unused_settings, without_unused
from innately.launch.configure import configure
from innately.launch.kinds import KINDS
from tests.evo.reference import toy_corpus

REAL = {"coefficients": "real"}


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"labels": {"tier": "nope"}, "tournament_size": 200}, {"labels.tier", "tournament_size"}),
        ({"coefficient_step": 9, "size_mutation_rate": 1}, {"coefficient_step", "size_mutation_rate"}),
        (
            {"sweep": {"time_constant_step": [0, 1]}, "time_constant_mutation_rate": 0},
            {"sweep.time_constant_step"},
        ),
        ({"sweep": {"time_constant_step": [0, 1], "time_constant_mutation_rate": [0, 1]}}, set()),
        ({"sweep": {"learning_rate": [0.1, 0.2]}, "learning_rate": 0.5}, {"learning_rate"}),
        ({"elite": 5, "split_seed": 1}, {"elite", "split_seed"}),
        ({"elite": 5, "children": 46}, set()),
        ({"search_params": {"std_init": 2}}, {"search_params.std_init"}),
        (REAL | {"strategy": {"averaged": 2}, "selection": "fitness"}, {"selection"}),
        (REAL | {"search": "SNES", "children": 5, "coefficient_step": 0.1}, {"children"}),
        (REAL | {"search": "mirrored", "cost": {"genes": 0.1}}, {"cost.genes"}),
        ({"frontend": {"level": "running"}}, {"frontend.level"}),
    ],
)
def test_which_are_unused(settings, names):
    assert Evolution(EvolveConfig(**settings), toy_corpus()).unused_settings().keys() == names
    assert not unused_settings(without_unused(EvolveConfig(**settings)), has_hidden=False)


@pytest.mark.parametrize("preset", KINDS["evolve"].presets())
def test_no_preset_sets_one(preset):
    config = configure(KINDS["evolve"], preset, {})
    assert not Evolution(config, innately.synthetic_corpus(voices=2, sentences=1)).unused_settings()


def test_a_run_refuses_one():
    with pytest.raises(innately.InputError, match="fitness would have no effect"):
        innately.evolve(
            {"fitness": "abx"}, corpus=toy_corpus(), fitness=lambda outputs, phones: outputs.max()
        )
