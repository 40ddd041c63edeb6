"""Runs a scan as on a GPU: through the real cuda-bindings, into `driver.c`, and on into the PTX emulator."""

import ctypes
import gc
import types

import jax
import numpy as np
import pytest

from innately.engine import build, choices, gpu, scan
from innately.errors import InputError
from tests.engine import ptx

STREAM, UNSUPPORTED_PTX = 0x7F00_0000_1000, 222
driver, memory, launches = ctypes.CDLL("libcuda.so.1"), {}, []
Parameters = ctypes.POINTER(ctypes.POINTER(ctypes.c_uint64))


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_uint, ctypes.c_uint, ctypes.c_void_p, Parameters)
def emulate(code, blocks, threads, stream, parameters):
    buffers = [memory[parameters[k][0]] for k in range(code.count(b".param .u64"))]
    ptx.run(code.decode(), buffers, blocks)
    launches.append((threads, stream))


def as_on_device(buffer):
    array = np.asarray(buffer)
    memory[array.ctypes.data] = array
    return types.SimpleNamespace(__cuda_array_interface__={"data": (array.ctypes.data, False)})


def callback(function, shapes, real=gpu.buffer_callback):
    def call(_, results, *given):
        function(
            types.SimpleNamespace(stream=STREAM), [*map(as_on_device, results)], *map(as_on_device, given)
        )

    return real(call, shapes)


def run(engine):
    """The results, and the engine that gave them."""

    def work(speeds):
        step = lambda level, speed, x: (level + speed * (x - level), None)  # noqa: E731
        return scan(step, 0 * speeds, speeds, np.arange(3, dtype="f4"), np.arange(3), engine=engine)[0]

    speeds, jitted = np.arange(40, dtype="f4") / 64, jax.jit(work)
    return jitted(speeds).tolist(), *choices(jitted, speeds)


def main():
    ctypes.c_void_p.in_dll(driver, "on_launch").value = ctypes.cast(emulate, ctypes.c_void_p).value
    load_status, modules = (ctypes.c_int.in_dll(driver, name) for name in ("load_status", "modules"))
    gpu.buffer_callback, gpu.target, build.cpu = callback, lambda device: gpu.target_for(9.0), gpu
    expected, _ = run("xla")

    # With nothing cached; then with a driver that works; then with its kernel in the cache; and so again.
    for status in (UNSUPPORTED_PTX, 0, UNSUPPORTED_PTX, 0):
        load_status.value = status
        build._checked.clear()
        found, choice = run("auto")
        assert found == expected and choice.engine == ("xla" if status else "fused"), choice
        if status:
            with pytest.raises(InputError, match="cuModuleLoadData"):
                run("fused")
    assert set(launches) == {(ptx.WARP, STREAM)}

    jax.clear_caches()
    gc.collect()
    assert modules.value == 0


if __name__ == "__main__":
    main()
