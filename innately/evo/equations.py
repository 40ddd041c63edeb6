"""A model and a rule as they are at one moment, checked and frozen, so that no later edit can change them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from innately.datasets.speech.sounds import digest_of
from innately.datasets.speech.spectra import HOP, RATE
from innately.errors import InputError
from innately.evo.config import EvolveConfig
from innately.evo.listener import Listener
from innately.evo.models import BUILT_IN, model_named
from innately.evo.plasticity import TERMS, Rule, frozen_rule, reads_out_of_bounds
from innately.evo.width import bands_of
from innately.identity import Traced

Variables = tuple[tuple[str, float], ...]
SCALAR = jax.ShapeDtypeStruct((), jnp.float32)
IS_INPUT = jax.ShapeDtypeStruct((), jnp.bool_)  # comes last, so that it changes no digest unless it is read


@dataclass(frozen=True)
class Equations:
    """A `Listener`'s methods as functions of dictionaries. Two are equal if they compute the same."""

    bands: int
    rest: Variables
    learned: Variables
    traces: Variables
    genes: tuple[str, ...]
    activity: Traced
    """From a unit, its input and its weighted sums, to its changes and what it sends into each sum."""
    adaptation: Traced
    output: Traced
    papers_activity: bool
    plasticity: Traced | None = None
    papers_plasticity: bool = False
    rule: Traced | None = None
    built_in: bool = field(default=False, compare=False)
    spectrum: Callable[[np.ndarray], np.ndarray] | None = field(default=None, compare=False)
    """The front end, if it is not the built-in one."""
    sample: str = field(default="", compare=False)
    """A digest of what that front end makes of one fixed sound."""

    @property
    def digests(self) -> dict[str, str]:
        """What tells this model, and this rule, from any other. Each is empty unless it is the user's."""
        own = None if self.rule or self.papers_plasticity else self.plasticity
        functions = [each.digest for each in (self.activity, self.adaptation, self.output, own) if each]
        declared = repr((self.bands, self.rest, self.learned, self.traces, self.genes))
        return {
            "model": "" if self.built_in else digest_of(declared, self.sample, *functions),
            "rule": self.rule.digest if self.rule else "",
        }

    def without_plasticity(self) -> "Equations":
        """For work that does not learn, so that every rule shares its compilation."""
        return replace(self, plasticity=None, papers_plasticity=False, rule=None)

    def check_spectrum(self) -> None:
        """Refuse a front end that has changed. It is NumPy, so it cannot be frozen."""
        if self.spectrum and _sample(self.spectrum, self.bands) != self.sample:
            raise InputError("the model's spectrum has changed since this network was made")


def equations_of(config: EvolveConfig, rule: Rule | None = None, *, learning: bool = True) -> Equations:
    """The model that the settings name, with a rule in place of its plasticity if one is given."""
    model, bands = model_named(config.model), bands_of(config)
    equations = _built_in(config.model) if model is BUILT_IN.get(config.model) else _dynamics(model)
    equations = replace(equations, bands=bands)
    if equations.spectrum and (config.frontend.level, config.frontend.scale) != ("file", "linear"):
        raise InputError("frontend.level and frontend.scale need the built-in spectrum, not a model's own")
    if len(config.frontend.mean) not in (0, bands):
        raise InputError(f"frontend.mean needs a number for each of the {bands} bands; leave it out")
    count = config.coefficient_count - len(model.genes)
    if count < 0:
        raise InputError(f"the model has {len(model.genes)} genes of its own; raise coefficient_count")
    return _with_plasticity(equations, model, rule, count) if learning else equations


def with_digest_of(config: EvolveConfig, rule: Rule | None) -> EvolveConfig:
    """The settings, marked with the user's rule, so that their genomes are not later trained by another."""
    if rule is None and config.rule:
        raise InputError(
            "these settings are of a run with a plasticity rule of your own; give it, as rule=..."
        )
    return (
        config
        if rule is None
        else config.model_copy(update={"rule": equations_of(config, rule).digests["rule"]})
    )


def spectrum_by(function: Callable[[np.ndarray], np.ndarray], bands: int, samples: np.ndarray) -> np.ndarray:
    """What a user's front end makes of some samples, checked."""
    found, shape = np.asarray(function(samples), np.float32), (len(samples) // HOP, bands)
    if found.shape != shape:
        raise InputError(
            f"the model's spectrum of {len(samples)} samples must have the shape {shape}, a frame for every "
            f"{HOP} samples by its bands, and not {found.shape}"
        )
    if not np.isfinite(found).all():
        raise InputError("the model's spectrum must be finite, in silence too")
    return found


def _dynamics(model: Listener) -> Equations:
    """All but the plasticity."""
    _check_declarations(model)
    unit = dict.fromkeys([*model.rest, *model.learned, *model.genes], SCALAR)

    def activity(unit: dict, x: jax.Array, sums: Sequence[jax.Array], is_input: Any) -> tuple[Any, list]:
        w, own = _Weights(sums), SimpleNamespace(**{"is_input": is_input} | unit)
        return _changes("activity", model.activity(own, w, x), model.rest), w.sent

    def adaptation(unit: dict[str, Any], rate: jax.Array, is_input: Any) -> dict[str, Any]:
        own = SimpleNamespace(**{"is_input": is_input} | unit)
        return _changes("adaptation", model.adaptation(own, rate), model.learned)

    def output(unit: dict[str, Any]) -> jax.Array:
        return _number("output", model.output(SimpleNamespace(**unit)))

    timed, spectrum = unit | {"speed": SCALAR}, model.spectrum if _overrides(model, "spectrum") else None
    sums = Traced(activity, timed, SCALAR, [], IS_INPUT).result[1]
    return Equations(
        model.bands,
        rest=_variables(model.rest),
        learned=_variables(model.learned),
        traces=_variables(model.traces),
        genes=tuple(model.genes),
        activity=Traced(activity, timed, SCALAR, [SCALAR] * len(sums), IS_INPUT),
        adaptation=Traced(adaptation, unit, SCALAR, IS_INPUT),
        output=Traced(output, unit),
        papers_activity=not _overrides(model, "activity"),
        spectrum=spectrum,
        sample=_sample(spectrum, model.bands) if spectrum else "",
    )


@cache
def _built_in(name: str) -> Equations:
    return replace(_dynamics(BUILT_IN[name]), built_in=True)


def _with_plasticity(equations: Equations, model: Listener, rule: Rule | None, count: int) -> Equations:
    papers, spare = rule is None and not _overrides(model, "plasticity"), len(model.genes)
    if papers and count != len(TERMS):
        raise InputError(
            f"the paper's rule has 7 coefficients, so coefficient_count must be {len(TERMS) + spare}; "
            f"for {count + spare}, pass a rule of your own"
        )
    k = jax.ShapeDtypeStruct((count,), jnp.float32)
    frozen = None if rule is None else frozen_rule(rule, count)

    def plasticity(k: Any, post: dict, pre: dict, synapse: dict, rate: Any, is_input: tuple) -> dict:
        if frozen:
            change = frozen(k, post["a"], pre["a"], synapse["w"])
            return {"w": jnp.clip(synapse["w"] + rate * change, -1.0, 1.0)}
        post, pre = {"is_input": is_input[0]} | post, {"is_input": is_input[1]} | pre
        receiver, sender, own = (SimpleNamespace(**each) for each in (post, pre, synapse))
        return _changes("plasticity", model.plasticity(k, receiver, sender, own, rate), synapse)

    unit = dict.fromkeys([*model.rest, *model.learned, *model.genes], SCALAR)
    arguments = k, unit, unit, dict.fromkeys(["w", *model.traces], SCALAR), SCALAR, (IS_INPUT, IS_INPUT)
    traced = Traced(plasticity, *arguments)
    if not papers and reads_out_of_bounds(traced, arguments):
        raise InputError(f"the rule reads more than {count} coefficients; raise coefficient_count")
    return replace(equations, plasticity=traced, papers_plasticity=papers, rule=frozen)


class _Weights:
    """The `w` of `activity`. It notes what each `w @ a` sends, and answers with a sum that is given to it."""

    def __init__(self, sums: Sequence[jax.Array]):
        self.sums, self.sent = sums, list[jax.Array]()

    def __matmul__(self, sent: Any) -> jax.Array:
        self.sent.append(_number("the right side of w @", sent))
        return self.sums[len(self.sent) - 1] if self.sums else jnp.float32(0)


def _check_declarations(model: Listener) -> None:
    names = ["speed", *model.rest, *model.learned, *model.genes]
    if "a" not in model.rest or len(set(names)) < len(names) or "w" in model.traces:
        raise InputError(
            "a model's rest must hold a; the names in rest, learned and genes must differ from each other "
            "and from speed; and no trace may be called w"
        )


def _variables(values: Mapping[str, float]) -> Variables:
    return tuple((name, float(value)) for name, value in values.items())


def _overrides(model: Listener, method: str) -> bool:
    return getattr(getattr(model, method), "__func__", None) is not getattr(Listener, method)


def _changes(method: str, changes: Any, allowed: Collection[str]) -> dict[str, jax.Array]:
    if not (isinstance(changes, Mapping) and changes.keys() <= set(allowed)):
        raise InputError(f"the model's {method} must return a dictionary with names among {list(allowed)}")
    return {name: _number(f"{name} in {method}", value) for name, value in changes.items()}


def _number(what: str, value: Any) -> jax.Array:
    if not isinstance(value, jax.Array | np.ndarray | np.number | int | float) or jnp.shape(value) != ():
        raise InputError(f"{what} must give one number: it is for one unit or one weight")
    return jnp.asarray(value, jnp.float32)


def _sample(spectrum: Callable[[np.ndarray], np.ndarray], bands: int) -> str:
    """Means over frames and over bands, rounded so that machines agree, for a swelling chirp in noise."""
    time = np.arange(RATE // 2) / RATE
    noise = (np.random.PCG64(0).random_raw(len(time)) / 2**64 - 0.5) / 50
    found = spectrum_by(
        spectrum, bands, (time * np.sin(2 * np.pi * 7000 * time**2) + noise).astype(np.float32)
    )
    means = np.concatenate([found.mean(0, float), found.mean(1, float)])
    scale = np.abs(means).max() or 1.0
    return digest_of(f"{scale:.3g}", np.rint(200 * means / scale).astype("<i4"))
