"""A step as a GPU would get it: run on this machine, run in the emulator, and assembled."""

import re
import subprocess
import types

import jax
import numpy as np
import pytest

from innately.engine import build, forms, fused, gpu
from tests.engine import ptx


def built(function, arrays):
    """The plan that a GPU would get, a way to run it on this machine, and the results here."""
    calls, real = [], fused.run

    def run():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(build, "MOST_PAIRED", 0)
            patch.setattr(build, "choose", lambda step, counts, on_gpu: forms.choose(step, counts, True))
            patch.setattr(build, "_recent", {})
            patch.setattr(fused, "run", lambda *call: calls.append(call) or real(*call))
            return jax.jit(lambda arrays: function(**arrays, engine="fused"))(arrays)

    results = run()
    return types.SimpleNamespace(plan=calls[-1][0].plan, run=run, results=results)


def emulated(case, monkeypatch):
    """The results of the GPU's code."""
    code, geometry = gpu.generate(case.plan, gpu.target_for(9.0)).decode(), gpu.geometry(case.plan)
    launches = []

    def emulate(shapes, *arguments):
        results = [np.full(shape.shape, 77, shape.dtype) for shape in shapes]
        launches.append(geometry.blocks(members := shapes[0].shape[0]))
        scratch = [np.full((members, words), -1, np.int32) for words in geometry.scratch]
        ptx.run(code, [*map(np.array, arguments), *results, *scratch], launches[-1])
        return results

    def launch(shapes, *arguments):
        return jax.pure_callback(lambda *arrays: emulate(shapes, *arrays), shapes, *arguments)

    monkeypatch.setattr(build, "_kernel", lambda plan, *_: fused.Kernel(plan, launch, 1))
    results = jax.device_get(case.run())
    assert launches
    return results


def spilled(plan, folder, capability=9.0):
    """The bytes that NVIDIA's assembler cannot keep in a thread's registers."""
    (folder / "scan.ptx").write_bytes(gpu.generate(plan, gpu.target_for(capability)))
    command = "ptxas", "-v", f"-arch=sm_{capability * 10:.0f}", "scan.ptx", "-o", "scan.cubin"
    said = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stderr
    assert (folder / "scan.cubin").stat().st_size
    return max(map(int, re.findall(r"(\d+) bytes spill", said)))
