"""Runs a scan as on a GPU: through the real handler and cuda-bindings, `driver.c`, and the PTX emulator."""

import ctypes

import jax
import numpy as np
import pytest

from innately.engine import build, choices, gpu, handler, scan
from innately.errors import InputError
from tests.engine import ptx

STREAM, UNSUPPORTED_PTX = 0x7F00_0000_1000, 222
driver, layouts, launches = ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL), {}, []
Parameters = ctypes.POINTER(ctypes.POINTER(ctypes.c_uint64))


@ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_uint, ctypes.c_uint, ctypes.c_void_p, Parameters)
def emulate(code, blocks, threads, stream, parameters):
    buffers = [
        np.frombuffer((ctypes.c_int32 * like.size).from_address(parameters[k][0]), like.dtype)
        for k, like in enumerate(layouts["last"])
    ]
    ptx.run(code.decode(), buffers, blocks, 0)
    launches.append((blocks, threads, stream))


def call(name, results):
    """Notes the buffers' sizes, which a driver is not told."""

    def noted(*arguments):
        layouts["last"] = [*map(jax.typeof, arguments), *results]
        return jax.ffi.ffi_call(name, results)(*arguments)

    return noted


def run(engine):
    """The results, and the engine that gave them."""

    def work(speeds):
        step = lambda level, speed, x: (level + speed * (x - level), None)  # noqa: E731
        return scan(step, 0 * speeds, speeds, np.arange(3, dtype="f4"), np.arange(3), engine=engine)[0]

    speeds, jitted = np.arange(40, dtype="f4") / 64, jax.jit(work)
    return jitted(speeds).tolist(), *choices(jitted, speeds)


def main():
    ctypes.c_void_p.in_dll(driver, "on_launch").value = ctypes.cast(emulate, ctypes.c_void_p).value
    ctypes.c_void_p.in_dll(driver, "stream").value = STREAM
    gpu.EXECUTE = gpu.EXECUTE.replace("ptr %get.stream(", "ptr @get_stream(") + "declare ptr @get_stream(ptr)"
    gpu.register = lambda name, code, _, symbols: handler.register(name, code, "cpu", symbols)
    gpu.call, gpu.PLATFORM, build.cpu = call, "cpu", gpu
    gpu.target = lambda device: gpu.target_for(9.0, gpu._shared_bytes()[0])
    expected, _ = run("xla")

    # The kernel is new at first, and later comes from the cache.
    for fault, message in (("load", "cuLibraryLoadData"), *[("launch", "would not launch"), (None, "")] * 2):
        for stage in ("load", "launch"):
            ctypes.c_int.in_dll(driver, f"{stage}_status").value = UNSUPPORTED_PTX * (stage == fault)
        build._checked.clear()
        found, choice = run("auto")
        assert found == expected and choice.engine == ("xla" if fault else "fused"), choice
        if fault:
            with pytest.raises(InputError, match=message):
                run("fused")
    assert set(launches) == {(1, ptx.WARP, STREAM), (2, ptx.WARP, STREAM)}


if __name__ == "__main__":
    main()
