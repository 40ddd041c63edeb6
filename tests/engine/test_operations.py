import itertools

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special
from jax import lax

from innately.engine import scan

SPECIAL = np.array(
    [np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -2.5, 1e30, -1e30, 89, -200], "f4"
)
EDGES = np.array([0, 1, -1, 2, -7, 7, 31, 32, 33, 2**31 - 1, -(2**31)], np.int32)


def apply(functions, operands, engine):
    def step(_, operands, x):
        return None, {name: function(*operands) for name, function in functions.items()}

    results = jax.jit(lambda xs: scan(step, None, xs, jnp.zeros(1), np.zeros(1, int), engine=engine)[1])(
        operands
    )
    return {name: np.asarray(result)[:, 0] for name, result in results.items()}


def pairs(values):
    return tuple(np.array(list(itertools.product(values, values)), values.dtype).T)


def assert_engines_agree(functions, operands):
    found, expected = (apply(functions, operands, engine) for engine in ("fused", "xla"))
    for name in functions:
        if expected[name].dtype == np.float32:
            np.testing.assert_allclose(found[name], expected[name], rtol=2e-5, equal_nan=True, err_msg=name)
        else:
            np.testing.assert_array_equal(found[name], expected[name], err_msg=name)


def test_functions_are_within_a_few_roundings_of_float64():
    sizes = np.geomspace(1e-12, 80, 20_000)
    x = np.concatenate([sizes, -sizes, np.linspace(-10, 10, 20_001)]).astype(np.float32)
    cases = {
        "exp": (jnp.exp, np.exp),
        "expm1": (jnp.expm1, np.expm1),
        "tanh": (jnp.tanh, np.tanh),
        "logistic": (jax.nn.sigmoid, scipy.special.expit),
        "log": (lambda x: jnp.log(abs(x)), lambda x: np.log(abs(x))),
        "log1p": (jnp.log1p, np.log1p),
    }
    found = apply({name: ours for name, (ours, _) in cases.items()}, (x,), "fused")
    with np.errstate(all="ignore"):
        for name, (_, exact) in cases.items():
            np.testing.assert_allclose(found[name], exact(x.astype(float)), rtol=5e-7, err_msg=name)
    assert abs(found["tanh"]).max() == 1


def test_nan_and_infinity_pass_as_on_xla():
    unary = "exp expm1 log log1p tanh sqrt sign floor ceil round isfinite isnan square negative abs exp2"
    binary = "maximum minimum power divide less less_equal greater greater_equal equal not_equal"
    functions = {name: lambda x, y, name=name: getattr(jnp, name)(x) for name in unary.split()}
    functions |= {name: getattr(jnp, name) for name in binary.split()}
    functions |= {
        "clip": lambda x, y: jnp.clip(x, -1, 1),
        "sigmoid": lambda x, y: jax.nn.sigmoid(x),
        "rsqrt": lambda x, y: lax.rsqrt(x),
        "times zero": lambda x, y: 0 * x,
        "cube": lambda x, y: x**3,
        "inverse": lambda x, y: x**-2,
        "greatest": lambda x, y: jnp.stack([x, y]).max(),
        "argmax": lambda x, y: jnp.stack([x, y, x]).argmax(),
        "argmin": lambda x, y: jnp.stack([x, y, x]).argmin(),
        **{kind: lambda x, y, kind=kind: x.astype(kind) for kind in ("int32", "uint32", "bool")},
    }
    assert_engines_agree(functions, pairs(SPECIAL))


def test_whole_numbers_neither_trap_nor_round():
    names = "add sub mul div rem max min lt ge eq bitwise_and bitwise_or bitwise_xor"
    functions = {name: getattr(lax, name) for name in names.split()}
    functions |= {
        name: getattr(lax, f"shift_{name}") for name in ("left", "right_logical", "right_arithmetic")
    }
    functions |= {
        "floor": jnp.floor_divide,
        "modulo": jnp.mod,
        "not": lambda x, y: ~x,
        "abs": lambda x, y: abs(x),
        "real": lambda x, y: x.astype(jnp.float32),
        "count": lambda x, y: jnp.stack([x > 0, y > 0]).sum() + jnp.stack([x > 0, y > 0]).all(),
        "switch": lambda x, y: lax.switch(x, [lambda: y, lambda: y + 1, lambda: y * 2]),
    }
    assert_engines_agree(functions, pairs(EDGES))
    assert_engines_agree(functions, pairs(EDGES.astype(np.uint32)))
