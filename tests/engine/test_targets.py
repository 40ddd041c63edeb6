"""The code for processors that this machine may not have."""

import functools
import gc
import shutil
import sys
import types
from dataclasses import replace

import jax
import numpy as np
import pytest

from innately.datasets.phonology import read_features, template_words
from innately.engine import cpu, gpu, scan
from innately.engine.loops import kernel as looped
from innately.engine.plan import Processor
from innately.rnn.catalogue import BUILT_IN, make_trainer
from tests.engine.steps import assert_close, learn_word, random_arrays, random_step, word_arrays
from tests.engine.targets import built, emulated, spilled


def _random(seed, wide):
    arrays = random_arrays(seed, members=3 if wide else 9, width=16 if wide else 3, steps=3)
    return functools.partial(scan, random_step(seed, 5), wide=wide), arrays


CASES = {
    "narrow": lambda: _random(0, False),
    "narrow, all outputs": lambda: _random(2, False),
    "wide": lambda: _random(1, True),
    "wide, all outputs": lambda: _random(7, True),
    "loops": lambda: (
        functools.partial(scan, learn_word),
        word_arrays(members=2, hidden=17, steps=1, longest=3),
    ),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return built(*CASES[request.param]())


def test_the_gpu_code_gives_this_machine_s_bits_under_emulation(case, monkeypatch):
    monkeypatch.setattr(looped, "SHARED_WORDS", 600)  # so that some arrays lie in each kind of memory
    assert_close(emulated(case, monkeypatch), case.results, tolerance=0)


@pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas is not installed")
def test_the_gpu_code_assembles_for_the_oldest_gpu(case, tmp_path):
    assert spilled(case.plan, tmp_path, capability=7.5) <= 1024


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_learner_s_gpu_code_gives_this_machine_s_bits_and_spills_little(
    name, tmp_path, monkeypatch, unchecked
):
    words, random = template_words(read_features("doucette")), np.random.default_rng(0)
    maps = getattr(BUILT_IN[name].task, "maps", False)
    trainer = make_trainer(name, replace(words, outputs=words.segments[::-1]) if maps else words)
    networks = jax.tree.map(lambda x: random.uniform(-1, 1, (1, *x.shape)).astype(x.dtype), trainer.layout)
    arrays = {"state": networks, "fixed": np.ones(1, "f4"), "table": trainer.trials(), "rows": np.array([7])}
    case = built(functools.partial(scan, trainer.learn), arrays)
    assert_close(emulated(case, monkeypatch), case.results, tolerance=0)
    assert not shutil.which("ptxas") or spilled(case.plan, tmp_path) <= 1024


@pytest.mark.parametrize(
    ("triple", "processor", "width", "elf_machine"),
    [
        ("x86_64-unknown-linux-gnu", "skylake-avx512", 16, 62),
        ("aarch64-unknown-linux-gnu", "generic", 8, 183),
    ],
)
def test_code_is_generated_for_avx512_and_arm(case, triple, processor, width, elf_machine):
    code = cpu.generate(case.plan, Processor(triple, processor, "", width))
    assert code[:4] == b"\x7fELF" and code[18] == elf_machine
    assert b"fmaf" not in code  # the arithmetic is the processor's own, not a library's


@pytest.mark.parametrize("width", [8, 16])
def test_avx2_code_gives_this_machine_s_bits_in_vectors_of_either_width(case, monkeypatch, width, unchecked):
    if jax.default_backend() != "cpu" or not (here := cpu.target(None)).triple.startswith("x86"):
        pytest.skip("needs an x86 processor")
    monkeypatch.setattr(
        cpu, "target", lambda device: here._replace(processor="haswell", features="", width=width)
    )
    assert_close(case.run(), case.results, tolerance=0)


@pytest.mark.skipif(jax.default_backend() != "gpu", reason="needs a GPU")
def test_the_gpu_gives_the_cpu_s_bits(case):
    with jax.default_device(jax.devices("cpu")[0]):
        assert_close(case.run(), case.results, tolerance=0)


def test_a_gpu_module_is_loaded_once_and_unloaded_with_its_launcher(monkeypatch):
    calls = []

    class Driver:
        CUresult, CUstream = types.SimpleNamespace(CUDA_SUCCESS=0), int

        def __getattr__(self, name):
            return lambda *arguments: calls.append(name) or (0, 5)

    monkeypatch.setitem(sys.modules, "cuda", types.ModuleType("cuda"))
    monkeypatch.setitem(sys.modules, "cuda.bindings", types.SimpleNamespace(driver=Driver()))
    launcher = gpu._Launcher(b"code", gpu.Geometry(32, 1))
    for _ in range(2):
        launcher.launch(1, 1, types.SimpleNamespace(__cuda_array_interface__={"data": (64, False)}))
    assert [calls.count(name) for name in ("cuModuleLoadData", "cuLaunchKernel", "cuModuleUnload")] == [
        1,
        2,
        0,
    ]
    del launcher
    gc.collect()
    assert calls.count("cuModuleUnload") == 1
    assert calls.count("cuCtxPushCurrent") == calls.count("cuCtxPopCurrent")
