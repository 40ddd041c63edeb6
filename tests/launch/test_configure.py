import tomllib
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

import innately
from innately.errors import InputError
from innately.launch.arguments import seconds
from innately.launch.configure import as_plain, configure, parse_assignment
from innately.launch.kinds import KINDS

RNN, EVOLVE = KINDS["rnn"], KINDS["evolve"]
PRESETS = [(kind, preset) for kind in KINDS.values() for preset in kind.presets()]


@pytest.mark.parametrize(("kind", "preset"), PRESETS, ids=[f"{k.name} {p}" for k, p in PRESETS])
def test_every_preset_says_its_purpose_and_survives_toml(kind, preset):
    config = configure(kind, preset, {})
    assert kind.presets()[preset].read_text().startswith("# ")
    assert configure(kind, tomllib.loads(tomli_w.dumps(as_plain(config))), {}) == config


def test_overrides_lie_over_the_file_and_paths_are_relative_to_where_they_were_written(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "a.toml").write_text(
        'seed = 1\ncorpus = "../speech"\n[labels]\ntier = "MAU"\n[sweep]\nlives = [1]'
    )
    monkeypatch.chdir(tmp_path)
    config = configure(
        EVOLVE, "study/a.toml", {"seed": "2", "sweep.learning_rate": [0.1], "seed_genomes": "g.json"}
    )
    assert (config.seed, config.labels.tier, config.sweep) == (
        2,
        "MAU",
        {"lives": (1,), "learning_rate": (0.1,)},
    )
    assert (config.corpus, config.seed_genomes) == (tmp_path / "speech", tmp_path / "g.json")
    assert configure(EVOLVE, config, {"corpus": None, "labels.tier": None}).labels.tier is None


def test_a_feature_table_is_a_name_unless_it_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine").touch()
    given = {
        name: configure(RNN, None, {"features": name}).features for name in ("hayes2009", "mine", "a.csv")
    }
    assert given == {
        "hayes2009": "hayes2009",
        "mine": str(tmp_path / "mine"),
        "a.csv": str(tmp_path / "a.csv"),
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_any_editor(tmp_path, encoding):
    (tmp_path / "a.toml").write_bytes('segments = "d t æ a"\r\nseed = 4\r\n'.encode(encoding))
    assert configure(RNN, tmp_path / "a.toml", {}).segments == ("d", "t", "æ", "a")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a=1", 1),
        ("a = 1e-2", 0.01),
        ("a=true", True),
        ("a=True", "True"),
        ("a=gru", "gru"),
        ("a=[1, 2]", [1, 2]),
        ("a=1,2,4", [1, 2, 4]),
        ("a=1,5", "1,5"),
        ("a=1,000,000", "1,000,000"),
        ("a=[elman, gru]", ["elman", "gru"]),
        ("a=[0.1, fan-in]", [0.1, "fan-in"]),
        ('a=["elman","gru"]', ["elman", "gru"]),
        ("a=elman,gru", ["elman", "gru"]),
        ("a=C1.voi = V1.back", "C1.voi = V1.back"),
        ("a=[+high]", "[+high]"),
        ("a=none", "none"),
        ("a=", None),
    ],
)
def test_assignments(text, value):
    assert parse_assignment(text) == ("a", value)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rnn", "--set", "restart=5"], "there is no setting 'restart'; did you mean 'restarts'?"),
        (["rnn", "--set", "learning-rate=5"], "did you mean 'learning_rate'?"),
        (
            ["rnn", "--set", "network.hidden=5"],
            "there is no setting 'network.hidden'; did you mean 'hidden'?",
        ),
        (["evolve", "--set", "tier=MAU"], "did you mean 'labels.tier'?"),
        (["evolve", "--set", "labels.teir=MAU"], "did you mean 'labels.tier'?"),
        (["evolve", "--set", "selection=tournment"], "did you mean 'tournament'?"),
        (
            ["evolve", "--set", "population=1"],
            "population cannot be 1: it should be greater than or equal to 2",
        ),
        (["evolve", "--set", "learning_rate=nan"], "learning_rate cannot be nan"),
        (["evolve", "--set", "learning_rate=0,01"], "learning_rate cannot be"),
        (["rnn", "--set", "init_scale=1,5"], "write a decimal with a point"),
        (["evolve", "--set", "elite=50"], "elite must be smaller than population"),
        (["evolve", "--engine", "fuse"], "did you mean 'fused'?"),
        (["rnn", "--restarts", "many"], "restarts cannot be 'many'"),
        (["rnn", "--restarts", "0"], "greater than or equal to 1"),
        (["rnn", "--restart", "5"], "there is no option --restart; did you mean '--restarts'?"),
        (["rnn", "--set", "restarts"], "--set takes NAME=VALUE"),
        (["rnn", "--seed", "1", "--set", "seed=2"], "seed is given twice"),
        (["rnn", "papr"], "did you mean 'paper'?"),
        (["rnn", "missing.toml"], "cannot read missing.toml"),
        (["rnn", "--words", "missing.txt"], "missing.txt"),
        (["evolve", "--corpus", "missing"], "missing"),
        (["evolve", "--save-every", "soon"], "'soon' is not a time"),
        (["evolve", "--processes", "2"], "all three"),
        (["evolv"], "did you mean 'evolve'?"),
    ],
)
def test_a_mistake_is_named_before_any_work(cli, tmp_path, arguments, message):
    code, said = cli(*arguments, "--out", tmp_path / "run")
    assert message in said
    assert (code > 0, list(tmp_path.iterdir())) == (True, [])


def test_curly_quotation_marks_are_named(tmp_path):
    (tmp_path / "a.toml").write_text("seed = 1\nengine = “xla”\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"line 2.*straight"):
        configure(RNN, tmp_path / "a.toml", {})


@pytest.mark.parametrize("kind", [RNN, EVOLVE], ids=["rnn", "evolve"])
@given(data=st.data())
def test_any_assignment_gives_settings_or_a_clear_error(kind, data):
    names = st.sampled_from(list(kind.config_type().model_fields)) | st.text(
        "abels.-' ", min_size=1, max_size=9
    )
    text = f"{data.draw(names)}={data.draw(st.text('01.-e[]{}=,a ~/', max_size=12))}"
    try:
        assert isinstance(configure(kind, None, dict([parse_assignment(text)])), kind.config_type())
    except InputError as error:
        assert 0 < len(str(error)) < 1000


@given(content=st.binary(min_size=1, max_size=200).map(lambda b: b"[" + b))
def test_random_bytes_get_a_clear_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "random.toml"
    path.write_bytes(content)
    with pytest.raises(InputError):
        configure(RNN, path, {})


def test_times():
    assert [seconds(text) for text in ("90", "0.5", "1e3", "15m", "12H", "7 d")] == [
        90,
        0.5,
        1000,
        900,
        43200,
        604800,
    ]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"config": innately.EvolveConfig()}, "config must be an RnnConfig"),
        ({"words": ("t a",)}, "words must be a path or a WordList"),
        ({"modul": print}, "there is no setting 'modul'"),
        ({"save_every": -1}, "save_every must be a number of seconds"),
    ],
)
def test_mistakes_in_python(keywords, message):
    with pytest.raises(InputError, match=message):
        innately.train(**keywords)
