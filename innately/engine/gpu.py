"""Runs a kernel on an NVIDIA GPU: LLVM makes PTX, and the CUDA driver launches it on XLA's stream."""

import contextlib
import ctypes
import importlib.util
import re
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental.buffer_callback import buffer_callback

from innately.engine.graph import LANES, Unsupported
from innately.engine.kernel import kernel_function
from innately.engine.llvm import optimise
from innately.engine.loops import kernel as looped
from innately.engine.loops.program import Loops
from innately.engine.plan import Plan, Processor

ENTRY = """
define ptx_kernel void @scan({parameters}) #0 {{
  %group = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %group.64 = zext i32 %group to i64
  %thread.64 = zext i32 %thread to i64
  %first = mul i64 %group.64, {threads}
  %block = add i64 %first, %thread.64
  call void @run({arguments}, i64 {number})
  ret void
}}

attributes #0 = {{ nounwind convergent "denormal-fp-math-f32"="preserve-sign" "nvvm.maxntid"="{threads}" }}
"""


def target_for(capability: float) -> Processor:
    """The driver compiles PTX for any later GPU. From 8.0 on, a maximum that keeps NaN is one instruction."""
    if capability < 7.5:
        raise Unsupported(f"it needs a GPU of compute capability 7.5 or more, not {capability}")
    return Processor("nvptx64-nvidia-cuda", "sm_80" if capability >= 8 else "sm_75", "+ptx70", 1)


def target(device: Any) -> Processor:
    if "cuda" not in device.client.platform_version.lower():
        raise Unsupported("it runs on NVIDIA's GPUs only")
    if not (importlib.util.find_spec("cuda") and importlib.util.find_spec("cuda.bindings")):
        raise Unsupported("cuda-bindings is not installed")
    return target_for(float(device.compute_capability))


def threads() -> int:
    """The host's part in a launch."""
    return 1


def generate(plan: Plan, target: Processor) -> bytes:
    """PTX whose sums and products carry a rounding mode, which forbids the assembler to join them."""
    entry = ENTRY.format(
        parameters=", ".join(f"ptr noalias {name}" for name in plan.buffers(target)),
        arguments=", ".join(f"ptr {name}" for name in plan.buffers(target)),
        threads=geometry(plan).threads,
        number="%group.64" if isinstance(plan.program, Loops) else "%block",
    )
    machine, module = optimise(entry + kernel_function(plan, target), target)
    return re.sub(r"\t(mul|add|sub)((?:\.ftz)?\.f32)", r"\t\1.rn\2", machine.emit_assembly(module)).encode()


class Geometry(NamedTuple):
    """How a launch is laid over a GPU."""

    threads: int  # in a block
    per_member: int
    scratch: tuple[int, ...] = ()  # a member's words in each buffer that is no result

    def blocks(self, members: int) -> int:
        return -(-members * self.per_member // self.threads)


def geometry(plan: Plan) -> Geometry:
    """An unrolled block is one warp, so that a small population still spreads over many multiprocessors."""
    if isinstance(plan.program, Loops):
        threads = looped.block_threads(plan.program)
        return Geometry(threads, threads, (max(looped.layout(plan.program, 1).sizes[1], 1),))
    return Geometry(looped.WARP, LANES if plan.program.wide else 1)


def _cuda(function: str, *arguments: Any) -> Any:
    from cuda.bindings import driver

    status, *results = getattr(driver, function)(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"{function} failed with {status!r}")
    return results[0] if results else None


@contextlib.contextmanager
def _current(context: Any) -> Iterator[None]:
    _cuda("cuCtxPushCurrent", context)
    try:
        yield
    finally:
        _cuda("cuCtxPopCurrent")


def _unload(context: Any, module: Any) -> None:
    with _current(context):
        _cuda("cuCtxSynchronize")
        _cuda("cuModuleUnload", module)


class _Launcher:
    """Loads its PTX once on each device, and unloads it when no compiled program refers to it any more."""

    def __init__(self, code: bytes, geometry: Geometry) -> None:
        self.code, self.geometry = code + b"\0", geometry
        self.functions: dict[int, Any] = {}

    def __call__(self, results: Sequence[jax.ShapeDtypeStruct], *arguments: jax.Array) -> Sequence[jax.Array]:
        count = self.geometry.blocks(members := results[0].shape[0])
        scratch = [jax.ShapeDtypeStruct((members, words), np.int32) for words in self.geometry.scratch]
        return buffer_callback(
            lambda call, out, *given: self.launch(call.stream, count, *given, *out), [*results, *scratch]
        )(*arguments)[: len(results)]

    def launch(self, stream: int, count: int, *buffers: Any) -> None:
        from cuda.bindings import driver

        context = _cuda("cuStreamGetCtx", handle := driver.CUstream(stream))
        addresses = tuple(buffer.__cuda_array_interface__["data"][0] for buffer in buffers)
        with _current(context):
            if int(context) not in self.functions:
                module = _cuda("cuModuleLoadData", self.code)
                weakref.finalize(self, _unload, context, module).atexit = False
                self.functions[int(context)] = _cuda("cuModuleGetFunction", module, b"scan")
            parameters = addresses, (ctypes.c_ulonglong,) * len(addresses)
            shape = count, 1, 1, self.geometry.threads, 1, 1
            _cuda("cuLaunchKernel", self.functions[int(context)], *shape, 0, handle, parameters, 0)


def launcher(name: str, code: bytes, plan: Plan) -> Callable[..., Sequence[jax.Array]]:
    """A function from the results' shapes and the kernel's arguments to its results."""
    return _Launcher(code, geometry(plan))
