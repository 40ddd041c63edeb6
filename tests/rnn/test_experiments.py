"""Users' own words, learners and designs."""

import flax.linen as nn
import jax
import numpy as np
import optax
import pytest
from scipy import stats

from innately.datasets.phonology import WordList, read_features, read_words, template_words
from innately.errors import InputError
from innately.rnn.config import RnnConfig
from innately.rnn.study import RnnStudy
from innately.rnn.weights import named
from tests.rnn.studies import complete, make, run

TABLE = read_features("doucette")
CVCV = template_words(TABLE)
LEXICON = WordList.from_words(TABLE, ["d a"] * 6 + ["t i"] * 3 + ["t i k"])
LABELLED = WordList.from_words(TABLE, ["d a", "t a"], [1, 0])
LONGER = WordList.from_words(TABLE, ["d a d"])


class Bag(nn.Module):
    @nn.compact
    def __call__(self, word, present):
        return nn.Dense(2)(word.sum(axis=0) / present.sum())


def test_a_predictor_learns_how_often_each_word_is_repeated():
    test = WordList.from_words(TABLE, ["d a", "t i", "t i k", "d i", "d a d a"])
    study = make(
        words=LEXICON,
        test=test,
        learner="predictor",
        learning_rate=0.03,
        epochs=300,
        restarts=2,
        engine="xla",
    )
    assert study.progress(study.advance(study.init(), 100)[0]) == (2 * 100 * 10, 2 * 300 * 10)
    result = complete(study)
    assert result.scores["word"].tolist() == list(test.words)
    np.testing.assert_allclose(np.exp(result.scores["score"]), [0.6, 0.3, 0.1, 0, 0], atol=0.04)
    entropy = -(6 * np.log(0.6) + 3 * np.log(0.3) + np.log(0.1)) / 31
    np.testing.assert_allclose(result.runs["log_probability"], -entropy, atol=0.02)


def test_a_predictor_learns_a_pattern_from_its_in_words():
    runs = run(patterns="+C1.voi", conditions="full", learner="predictor", restarts=2, engine="xla").runs
    assert runs["learned"].all() and (runs["epochs"] < 10).all() and (runs["accuracy"] == 1).all()


def test_withheld_words_and_segments_are_never_trained_on_and_are_measured_apart():
    twice = CVCV.take(np.tile(np.arange(256), 2))
    design = {
        "withhold_words": 0.25,
        "withhold_segments": "g",
        "train_size": [20, 150],
        "stop": "fixed",
        "epochs": 2,
    }
    study = make(words=twice, test=twice, patterns="+C1.voi", restarts=1, engine="xla", **design)
    materials = study.materials
    state, _ = study.advance(study.init(), 1)
    result = complete(study)
    assert (result.runs["epochs"] == 2).all()

    new, truth = twice.containing(["g"]), twice.inputs()[:, 0, 0] > 0
    assert np.array_equal(materials.trainable[:256], materials.trainable[256:])
    assert not materials.trainable[new].any() and 90 < materials.trainable[:256].sum() < 125
    for cell, size in enumerate([20, 150]):
        outs, chosen = np.divmod(state[0].slots.trials[cell, :size], 512)
        assert materials.trainable[chosen].all() and np.array_equal(outs, ~truth[chosen])
        right = (result.scores["score"].to_numpy().reshape(2, -1)[cell] > np.log(0.5)) == truth
        unmet = ~np.isin(np.arange(512) % 256, chosen % 256) & ~new
        found = result.runs.loc[cell, ["accuracy", "accuracy_withheld", "accuracy_new_segments"]]
        assert found.tolist() == pytest.approx([right.mean(), right[unmet].mean(), right[new].mean()])


def test_a_lower_criterion_is_met_at_the_first_epoch_that_reaches_it():
    cell = {
        "patterns": "C1.voi = C2.voi",
        "conditions": "full",
        "restarts": 4,
        "engine": "xla",
        "init_scale": 0.7,
    }
    stopped = run(**cell, criterion=0.99).runs
    fixed = run(**cell, stop="fixed", epochs=range(1, stopped["epochs"].max() + 1)).runs
    assert fixed.query("accuracy >= 0.99").groupby("restart")["max_epochs"].min().tolist() == list(
        stopped["epochs"]
    )


def test_any_module_and_optimiser_train_and_their_weights_can_be_used_again():
    words = WordList.from_words(TABLE, ["d a", "g", "d u g", "t a", "k", "t u k"], [1, 1, 1, 0, 0, 0])
    given = {"words": words, "test": words, "module": Bag(), "restarts": 1, "engine": "xla"}
    result = run(**given, optimiser=lambda rate: optax.noisy_sgd(rate, key=0), learning_rate=0.5)
    assert result.runs["learned"].all() and result.cells["learner"].tolist() == ["custom"]

    parameters = jax.tree.map(lambda x: x[0], result.parameters())
    by_hand = nn.log_softmax(Bag().apply({"params": parameters}, words.inputs()[0], np.ones(2)))[0]
    assert result.scores["score"][0] == pytest.approx(float(by_hand), abs=1e-6)
    again = run(**given, weights=result.weights, epochs=0, optimiser=optax.adam(1))
    assert again.scores["score"].tolist() == result.scores["score"].tolist()


def test_learners_of_different_shapes_train_in_turn():
    found = run(
        patterns="C1.voi = C2.voi",
        conditions="full",
        learner=["maxent", "perceptron"],
        learning_rate=[0.02, 0.05],
        restarts=2,
        engine="xla",
    )
    assert found.runs["learner"].tolist() == ["maxent"] * 4 + ["perceptron"] * 4
    assert found.runs["learned"].all()
    assert found.weights["1/weights"].shape == (2, 16 + 112)
    assert found.weights["3/layer/weights"].shape == (2, 16, 10)


@pytest.mark.parametrize("words", [None, LEXICON, LABELLED])
def test_resolving_the_settings_twice_changes_nothing(words):
    config = make(words=words).config
    assert RnnStudy(RnnConfig(**config.model_dump(mode="json")), words=words).config == config


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"learner": "elmann"}, "did you mean 'elman'"),
        ({"comparisons": [[1, 7]]}, "no pattern '7'"),
        ({"train_size": 300}, "at most 256"),
        ({"patterns": "+C1.voi", "withhold_segments": "d g"}, "no IN word left"),
        ({"words": LABELLED, "withhold_segments": "k"}, "no word holds"),
        ({"words": LEXICON, "learner": "gru"}, "needs IN and OUT words"),
        ({"words": LEXICON, "conditions": "subset"}, "needs OUT words"),
        ({"words": LEXICON, "stop": "criterion"}, "no criterion"),
        ({"words": LABELLED, "test": LONGER, "learner": "perceptron"}, "longer"),
        ({"words": LABELLED, "test": LONGER, "learner": "maxent"}, "longer"),
        ({"learner": "predictor", "conditions": "full", "train_size": 129}, "at most 128"),
        ({"words": LABELLED, "features": read_features("hayes2009")}, "another feature table"),
        ({"module": nn.Dense(3)}, r"shape \(2,\)"),
        ({"module": Bag}, "an instance"),
        ({"optimiser": optax.sgd(1), "learning_rate": [1, 2]}, "as a function"),
        ({"optimiser": 3}, "must be an optax optimiser"),
        ({"optimiser": lambda: optax.sgd(1)}, "must be an optax optimiser"),
        ({"optimiser": lambda rate: rate}, "must be an optax optimiser"),
        (
            {"optimiser": optax.GradientTransformation(lambda w: (), lambda g, s, w: (g, 1))},
            "keeps the shapes",
        ),
        ({"optimiser": "custom"}, "pass it as optimiser="),
        ({"module": nn.Conv(2, (2, 2, 2))}, "fails on a word"),
        ({"weights": {"0/layer/input": np.zeros((1, 4, 3))}}, "not this learner's"),
        ({"weights": {}}, "holds no networks"),
        ({"hidden": range(1, 1000)}, "the limits are"),
        ({"restarts": 10**6, "keep_weights": 10**6}, "lower `keep_weights`"),
    ],
)
def test_a_study_that_cannot_run_is_refused_at_once(keywords, message):
    with pytest.raises(InputError, match=message):
        make(**keywords)


def test_the_turkish_lexicon_needs_no_setting(data):
    table = read_features(data / "phonology/dai_TurkishFeatures.txt")
    config = make(
        words=read_words(data / "phonology/dai_TurkishLearningData.txt", table, training=True)
    ).config
    assert (config.learner, config.epochs, config.restarts) == (("lstm-predictor",), (4,), 8)


def test_saved_networks_are_not_counted_twice():
    settings = {"patterns": "+C1.voi", "conditions": "full", "hidden": 2, "epochs": 0}
    network = make(**settings).groups[0].trainer.layout.parameters
    weights = {f"0/{name}": np.zeros((3, *leaf.shape), np.float32) for name, leaf in named(network).items()}
    assert make(**settings, weights=weights).config.restarts == 3
    with pytest.raises(InputError, match="the same ones again"):
        make(**settings, weights=weights, restarts=4)


def test_a_module_is_not_passed_over():
    with pytest.raises(InputError, match="add 'custom' to `learner`"):
        make(module=nn.Dense(2), learner="gru")


@pytest.mark.parametrize("change", [{"activation": "relu"}, {"inputs": "hi back"}])
def test_weights_of_the_right_shape_but_another_meaning_are_refused(change):
    settings = {
        "words": LABELLED,
        "inputs": "voi cor",
        "hidden": 2,
        "restarts": 1,
        "epochs": 0,
        "engine": "xla",
    }
    weights = run(**settings).weights
    make(**settings, weights=weights)
    with pytest.raises(InputError, match="those of elman with tanh units over voi, cor, but"):
        make(**settings | change, weights=weights)


def test_initial_weights_are_drawn_as_the_manual_says():
    start = run(
        patterns="+C1.voi",
        conditions="full",
        init_scale=["fan-in", 2],
        epochs=0,
        restarts=200,
        keep_weights=200,
        engine="xla",
    ).weights
    bounds = {
        "0/layer/input": 4**-0.5,
        "0/layer/recurrent": 10**-0.5,
        "0/output/weights": 10**-0.5,
        "0/output/bias": 10**-0.5,
    }
    for name, bound in (bounds | {"1/layer/bias": 2, "1/output/weights": 2}).items():
        assert stats.kstest(start[name].ravel(), stats.uniform(-bound, 2 * bound).cdf).pvalue > 1e-3
    two_draws = np.random.default_rng(0).uniform(-1, 1, (20_000, 2)) @ [4**-0.5, 10**-0.5]
    assert stats.ks_2samp(start["0/layer/bias"].ravel(), two_draws).pvalue > 1e-3


def test_the_seed_and_every_setting_of_a_cell_but_its_epochs_change_its_draws():
    swept = {"hidden": [2, 3], "learning_rate": [0.1, 0.2], "train_size": [8, 16], "epochs": [1, 2]}
    groups = [group for seed in (0, 1) for group in make(**swept, seed=seed).groups]
    keys = np.array([group.cells.key for group in groups]).reshape(-1, 2)
    assert len(set(keys[:, 0])) == len(keys)
    np.testing.assert_array_equal(keys[:, 0], keys[:, 1])


def test_a_network_that_diverges_is_data():
    rates = {"learning_rate": [1000, 0.05], "activation": "relu", "init_scale": 1.0}
    found = run(patterns="+C2.voi", conditions="full", restarts=4, epochs=9, engine="xla", hidden=20, **rates)
    wild, tame = found.runs[:4].query("diverged"), found.runs[4:]
    assert len(wild) and not wild["learned"].any() and wild["accuracy"].isna().all()
    assert (wild["epochs"] == 9).all()
    assert tame["learned"].any()
    assert np.isfinite(found.curves["loss"]).all()
