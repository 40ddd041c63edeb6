"""The same inner loops as researchers write them today: in PyTorch, and one network at a time."""

import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.plain import ELMAN_SHAPES
from benchmarks.timing import fastest

STEPS = 64


def has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


def _per_second(step: Callable[[Any], Any], state: Any, members: int, wait: Callable[[Any], Any]) -> float:
    def run() -> None:
        current = state
        for _ in range(STEPS):
            current = step(current)
        wait(current)

    return members * STEPS / fastest(run)


def _vmapped(step: Callable[..., Any], shapes: Any, fixed_shapes: Any, width: int, members: int) -> float:
    import torch

    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        state, fixed = (
            [0.02 * torch.rand((members, *shape)) for shape in part] for part in (shapes, fixed_shapes)
        )
        table, batched = torch.rand(512, width), torch.func.vmap(step)

        def advance(state: Any) -> Any:
            return batched(state, fixed, table[torch.randint(512, (members,))])

        return _per_second(advance, state, members, lambda state: state[0].sum().item())


def updates_by_vmap(members: int) -> float:
    import torch

    def loss(weights: Any, row: Any) -> Any:
        inputs, recurrent, bias, output, output_bias = weights
        h = torch.tanh(row[:4] @ inputs + bias)
        for segment in row[4:16].view(3, 4):
            h = torch.tanh(segment @ inputs + h @ recurrent + bias)
        return -(torch.log_softmax(h @ output + output_bias, 0) * row[16:]).sum()

    def step(weights: Any, _: Any, row: Any) -> Any:
        return [w - 0.01 * g for w, g in zip(weights, torch.func.grad(loss)(weights, row), strict=True)]

    return _vmapped(step, ELMAN_SHAPES, (), 18, members)


def updates_one_at_a_time() -> float:
    import torch

    layer, output = torch.nn.RNN(4, 10), torch.nn.Linear(10, 2)
    optimiser = torch.optim.SGD([*layer.parameters(), *output.parameters()], 0.01)
    word, label = torch.rand(4, 4), torch.tensor([1])

    def step(_: None) -> None:
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(output(layer(word)[1]), label).backward()
        optimiser.step()

    return _per_second(step, None, 1, lambda _: None)


def _plastic_step(state: Any, genes: Any, x: Any) -> Any:
    """For NumPy or PyTorch: 8 × 64 weights, with RK4 as one linear map."""
    (w, inputs, outputs), (k, keep, lag, gain) = state, genes
    gap = inputs - x
    outputs = (outputs + gain * ((w * (x + lag * gap)).sum(1) - outputs)).clip(0, 1)
    pre, post = x + keep * gap, outputs[:, None]
    change = k[0] + k[1] * post + (k[2] + k[3] * post) * pre + (k[4] + k[5] * post + k[6] * pre) * w
    return [(w + change).clip(-1, 1), pre, outputs]


STATE_SHAPES, GENE_SHAPES = ((8, 64), (64,), (8,)), ((7, 8, 64), (64,), (8, 64), (8,))


def frames_by_vmap(members: int) -> float:
    return _vmapped(_plastic_step, STATE_SHAPES, GENE_SHAPES, 64, members)


def frames_one_at_a_time() -> float:
    random = np.random.default_rng(0)
    state, genes = ([0.02 * random.random(shape) for shape in part] for part in (STATE_SHAPES, GENE_SHAPES))
    x = random.random(64)
    return _per_second(lambda state: _plastic_step(state, genes, x), state, 1, lambda _: None)
