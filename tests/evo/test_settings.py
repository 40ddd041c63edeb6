import json
import tomllib
from importlib.resources import files

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

import innately
from innately.errors import InputError
from innately.evo.config import SWEEPABLE, EvolveConfig
from innately.evo.founders import Founders, random_genomes
from innately.evo.genome import blank, stack, take, typed, unstack
from innately.evo.genome_json import genomes_from_json, genomes_to_json
from innately.evo.params import params_of


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hidden": [200, 100]}, "256 units"),
        ({"shortest_ms": 3}, "3.6"),
        ({"first_shortest_ms": 500}, "first_longest_ms"),
        ({"coefficient_limit": 0.5}, "real"),
        ({"elite": 50}, "elite"),
        ({"children": 100_000, "replicates": 100}, "4,000,000"),
        ({"sweep": {"learning_rat": [1]}}, "did you mean 'learning_rate'"),
        ({"sweep": {"population": [10, 20]}}, "cannot vary population"),
        ({"sweep": {"learning_rate": []}}, "from 1 to"),
        ({"sweep": {"mutation_rate": [0.5, 2]}}, "in the sweep: mutation_rate"),
        ({"sweep": {"lives": [1.5]}}, "in the sweep: lives"),
        (
            {"sweep": {name: [k / 999 for k in range(999)] for name in ("birth_scale", "mutation_rate")}},
            "10,000",
        ),
    ],
)
def test_an_impossible_setting_is_named(settings, message):
    with pytest.raises(ValidationError, match=message):
        EvolveConfig(**settings)


@pytest.mark.parametrize("name", SWEEPABLE)
def test_every_sweepable_setting_reaches_the_params(name):
    values = (
        [150, 200]
        if name.endswith("_ms")
        else [1, 2]
        if name.endswith(("lives", "size", "limit", "stretch", "gain"))
        else [5, 10]
        if name.endswith("spread")
        else [0.5, 1]
    )
    needed = {"selection": "tournament", "coefficients": "real", "hidden": [2], "vary": {"snr": 0}}
    config = EvolveConfig(sweep={name: values}, **needed)
    assert any(column[0] != column[1] for column in params_of(config))


def test_presets_have_the_wiring_that_they_promise():
    def packing(name):
        text = (files("innately.launch") / "presets" / "evolve" / f"{name}.toml").read_text()
        return Founders.of(EvolveConfig(**tomllib.loads(text))).packing

    assert packing("paper") == packing("generational") == (64, 8, 8, True, False, True, False)
    assert packing("recurrent") == (64, 16, 8, False, False, True, False)
    assert packing("strong") == (64, 24, 8, False, False, True, True)


@st.composite
def genomes(draw):
    cut, sizes = draw(st.integers(1, 63)), st.lists(st.integers(1, 5), min_size=1, max_size=3)
    genome = blank([cut, 64 - cut], draw(sizes)[1:], draw(sizes), draw(st.integers(1, 4)))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    return typed(
        genome._replace(
            time_constants=random.uniform(3.6, 400, genome.roles.shape).clip(
                draw(st.sampled_from([3.6, 400]))
            ),
            connections=random.integers(0, len(genome.rules) + 1, genome.connections.shape),
            rules=random.normal(size=genome.rules.shape).round(draw(st.integers(0, 12))),
        )
    )


@given(st.lists(genomes(), min_size=1, max_size=3))
def test_genomes_survive_padding_and_json_exactly(originals):
    copies = genomes_from_json(genomes_to_json(unstack(stack(originals))))
    for original, copy in zip(originals, copies, strict=True):
        assert all(np.array_equal(a, b) and a.dtype == b.dtype for a, b in zip(original, copy, strict=True))


def handwritten(**changes):
    ear = {
        "name": "ear",
        "role": "input",
        "size": 64,
        "time_constant_ms": 5,
        "projects_to": {"code": 1},
    } | changes
    code = {"name": "code", "role": "output", "size": 2, "time_constant_ms": 20}
    return json.dumps({"genomes": [{"subnetworks": [code, ear], "rules": [[0, 0, 0, 1, 0, 0, 0]]}]})


def test_a_typed_genome_may_list_its_subnetworks_in_any_order():
    (genome,) = genomes_from_json(handwritten())
    assert genome.sizes.tolist() == [64, 2] and genome.connections.tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"projects_to": {"cod": 1}}, "did you mean 'code'"),
        ({"projects_to": {"code": 2}}, "uses rule 2"),
        ({"role": "hidden"}, "input units"),
        ({"name": "code"}, "two subnetworks"),
        ({"time_constant_ms": 1}, "seeds.json: genomes 1 subnetworks 2 time_constant_ms"),
    ],
)
def test_a_faulty_genome_is_explained(changes, message):
    with pytest.raises(InputError, match=message):
        genomes_from_json(handwritten(**changes), "seeds.json")


@given(st.text() | st.just("[" * 100_000))
def test_any_other_text_gets_a_clear_error(text):
    with pytest.raises(InputError):
        genomes_from_json(text)


def test_a_genome_file_is_refused_under_another_model(tmp_path):
    genomes = [take(random_genomes(EvolveConfig(), 1), 0)]
    (path := tmp_path / "genome.json").write_text(genomes_to_json(genomes, model="bcm"))
    assert len(genomes_from_json(path.read_text(), model="bcm")) == 1
    with pytest.raises(InputError, match="under the model 'bcm'"):
        innately.probe(path, config="tuning")
    with pytest.raises(InputError, match="under the model 'bcm'"):
        innately.evolve("tuning", seed_genomes=path)
