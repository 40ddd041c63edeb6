"""Each claim's experiment is run on planted learners, for which the truth is known."""

import numpy as np
import pytest
from scipy.special import expit

from innately.datasets.speech import Corpus, synthetic_corpus
from innately.evo.abx.resampling import Resampled
from innately.evo.probes.claims import Claims, categorical_perception
from innately.evo.probes.continua import STEPS, Stimuli, perceive
from innately.evo.probes.rearing import NOISES, SWELLING, Nursery
from innately.evo.probes.scoring import Scorer
from innately.evo.probes.speech import Speech
from innately.evo.probes.verdicts import Check, Claim

GOOD = np.kron(np.eye(16), np.ones((4, 1)))[:, [0, 1, 2, 3, 4, 6, 9, 13]]  # the energy in eight regions


class Planted:
    """Born listening to the ripple between random bands. It swaps that for good features if what it hears
    satisfies `condition`, and learns them differently in each life if `own_way` says so."""

    def __init__(self, condition, own_way=lambda heard: False):
        self.condition, self.own_way = condition, own_way

    def learn(self, speech, seconds):
        return np.stack([self.weights(life, Heard(own, seconds)) for life, own in enumerate(speech)])

    def weights(self, life, heard):
        random = np.random.default_rng(life)
        if not (heard.seconds and self.condition(heard)):
            return np.diff(np.eye(64), 3)[:, 40 + random.choice(20, 8, replace=False)]
        return GOOD @ np.linalg.qr(random.normal(size=(8, 8)))[0] if self.own_way(heard) else GOOD

    def respond(self, learned, spectra, at):
        return [spectrum[frames] @ learned for spectrum, frames in zip(spectra, at, strict=True)]


class Heard:
    def __init__(self, recordings, seconds):
        frames, self.seconds = np.concatenate(recordings), seconds
        low, high = frames[:, :3].mean(axis=1), frames[:, 48:].mean(axis=1)
        self.rhythm = low.std() > 0.03 and np.corrcoef(low[1:], low[:-1])[0, 1] > 0.4
        middle = frames[:, 8:40] - frames[:, 8:40].mean(axis=0)
        regions = middle.reshape(len(frames), 4, -1).mean(axis=2)
        shapes = regions - regions.mean(axis=1, keepdims=True)
        self.formants = shapes.std() > 0.01 and np.mean(shapes[2:] * shapes[:-2]) > 0.3 * shapes.var()
        self.speech = self.rhythm and self.formants and high.max() > 0.5
        self.noisy = np.percentile(high, 10) > 0.4
        self.native = low.mean() > high.mean()


@pytest.fixture(scope="module")
def scorer():
    return Scorer(*map(Speech, synthetic_corpus(voices=16, sentences=3).split()), trials=20_000)


@pytest.fixture(scope="module")
def foreign(scorer):
    """A language whose spectrum is upside down."""
    spectra = [spectrum[:, ::-1] for spectrum in scorer.train.spectra]
    return {"mirrored": Speech(Corpus.from_arrays(spectra, [[]] * len(spectra), ["x"] * len(spectra)))}


@pytest.fixture(scope="module")
def verdicts(scorer, foreign):
    def run(learner, exposures=foreign):
        reared = dict(Nursery(learner, scorer, 90.0, lives=8).conditions(exposures))
        return [claim.judge() for claim in Claims(reared, 90.0).first_four()]

    return run


def words(verdicts):
    return [verdict for verdict, _ in verdicts]


def test_all_four_hold_for_a_learner_that_is_as_the_paper_says(verdicts):
    assert words(verdicts(Planted(lambda heard: heard.speech and heard.seconds >= 30))) == ["held"] * 4


def test_a_slow_learner_fails_the_first_alone(verdicts):
    found = verdicts(Planted(lambda heard: heard.speech and heard.seconds > 60))
    assert words(found) == ["failed", "held", "held", "held"]


def test_a_learner_of_one_language_fails_the_second_alone(verdicts):
    found = verdicts(Planted(lambda heard: heard.speech and heard.native))
    assert words(found) == ["held", "failed", "held", "held"]
    assert "mirrored" in found[1][1]


@pytest.mark.parametrize(
    ("own_way", "cause"), [(lambda heard: True, "between births"), (lambda heard: heard.noisy, "noisy")]
)
def test_features_that_depend_on_birth_or_noise_fail_the_third_alone(verdicts, own_way, cause):
    found = verdicts(Planted(lambda heard: heard.speech, own_way))
    assert words(found) == ["held", "held", "failed", "held"]
    assert cause in found[2][1].split(". ")[0]


def test_a_learner_that_needs_only_loudness_is_not_said_to_need_speech(scorer):
    reared = dict(Nursery(Planted(lambda heard: heard.rhythm), scorer, 90.0, lives=8).conditions({}))
    claims = Claims(reared, 90.0)
    shares = {c.sound: claims.share_of_gain(each).value for c, each in reared.items() if c.sound in NOISES}
    assert shares == pytest.approx({"white noise": 0, "random spectra": 0} | dict.fromkeys(SWELLING, 1))
    found = [claim.judge() for claim in claims.first_four()]
    assert words(found) == ["cannot tell", "cannot tell", "held", "failed"]
    assert "100% of the gain" in found[0][1]
    assert "low-pass" in found[3][1] and "silence" not in found[3][1]


class Graded(Planted):
    """Speech gives it all the good features, and mere loudness gives it `some` of them."""

    def __init__(self, some):
        self.some = some

    def weights(self, life, heard):
        count = bool(heard.seconds) * (8 if heard.speech else self.some * heard.rhythm)
        return GOOD * (np.arange(8) < count)


@pytest.mark.parametrize(("some", "verdict"), [(0, "held"), (3, "cannot tell")])
def test_beating_noise_by_some_points_is_not_enough(scorer, some, verdict):
    reared = dict(Nursery(Graded(some), scorer, 90.0, lives=4).conditions({}))
    errors = {condition.sound: each.abx for condition, each in reared.items()}
    assert all((errors[sound] - errors["speech"]).estimate().low > 1 for sound in SWELLING)
    assert Claims(reared, 90.0).one_minute().judge()[0] == verdict


def test_the_first_two_say_nothing_if_noise_trains_as_well(verdicts):
    found = verdicts(Planted(lambda heard: True))
    assert words(found) == ["cannot tell", "cannot tell", "held", "failed"]
    assert "white noise" in found[0][1] and "white noise" in found[1][1] and "silence" in found[3][1]


def test_nothing_holds_for_a_learner_that_never_learns(verdicts):
    assert words(verdicts(Planted(lambda heard: False))) == [
        "cannot tell",
        "cannot tell",
        "failed",
        "cannot tell",
    ]


def test_the_second_is_untested_without_another_language(verdicts):
    verdict, reason = verdicts(Planted(lambda heard: heard.speech), {})[1]
    assert verdict == "cannot tell" and "--exposure" in reason


class Prototypes:
    """Responds with how much nearer a syllable is to one end of its continuum, through a sigmoid."""

    def __init__(self, steepness):
        self.steepness = steepness

    def respond(self, learned, spectra, at):
        sounds = np.reshape(
            [s[frames] for s, frames in zip(spectra, at, strict=True)], (-1, STEPS, at[0].size * 64)
        )
        first, last = (np.linalg.norm(sounds - sounds[:, [end]], axis=-1) for end in (0, -1))
        return list(expit(self.steepness * (first - last) / (first + last)).reshape(-1, 1, 1, 1))


@pytest.fixture(scope="module")
def stimuli():
    return Stimuli(voices=4)


@pytest.mark.parametrize(("steepness", "verdict"), [(15, "held"), (0.5, "failed"), (0, "failed")])
def test_the_fifth_holds_for_a_sharp_boundary_only(stimuli, steepness, verdict):
    network = stimuli.learned(Prototypes(steepness), None)
    assert categorical_perception(network, stimuli.fixed()).judge()[0] == verdict


def test_the_fifth_says_nothing_if_the_spectrum_is_as_categorical(stimuli):
    sharp = stimuli.learned(Prototypes(15), None)
    assert categorical_perception(sharp, sharp).judge()[0] == "cannot tell"


@pytest.mark.parametrize(
    ("responses", "expected"),
    [(np.arange(11), 0.2), (np.arange(11) > 6, 1), (np.arange(11) > 9, 0), (np.zeros(11), 0)],
    ids=["even", "boundary", "jump at the end", "constant"],
)
def test_rise_and_share_of_plain_shapes(responses, expected):
    found = perceive(responses[:, None] * [3.0, -1.0])
    assert (found.rise, found.share) == pytest.approx((expected, expected))


@pytest.mark.parametrize(
    ("lives", "verdict"),
    [
        ([0, 0.1, 0.2], "held"),
        ([3, 3.1, 3.2], "failed"),
        ([0, 0.9, 1.8], "cannot tell"),
        ([0], "cannot tell"),
    ],
)
def test_a_verdict_needs_the_whole_interval(lives, verdict):
    check = Check("difference", Resampled(np.array(lives), np.zeros(1)), below=1)
    assert Claim("", [check]).judge()[0] == verdict


def test_a_reason_shows_the_interval_that_it_turns_on():
    check = Check("gain", Resampled(np.array([3.0, 4, 5]), np.zeros(1)), below=2)  # t(2) is 4.303
    assert str(check) == "gain is 4.00 (95% interval 1.52 to 6.48), and must be clearly below 2"
