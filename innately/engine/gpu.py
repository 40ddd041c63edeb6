"""Runs a kernel on an NVIDIA GPU: LLVM makes PTX, and the CUDA driver launches it on XLA's stream."""

import functools
import importlib.util
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import llvmlite.binding as llvm
import numpy as np

from innately.engine.graph import LANES, Unsupported
from innately.engine.handler import call, handler_text, register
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

# The host's part: ask XLA for its stream, and hand the driver the buffers' addresses.
EXECUTE = """
@kernel = external global i8
@refusal = private constant [43 x i8] c"the CUDA driver would not launch a kernel.\\00"
declare i32 @cuLaunchKernel(ptr, i32, i32, i32, i32, i32, i32, i32, ptr, ptr, ptr)

define internal ptr @execute(ptr %frame) #0 {{
  %request = alloca %Request
  %parameters = alloca ptr, i64 {count}
  %api.at = getelementptr %Frame, ptr %frame, i64 0, i32 2
  %api = load ptr, ptr %api.at
  %context.at = getelementptr %Frame, ptr %frame, i64 0, i32 3
  %context = load ptr, ptr %context.at
  store %Request {{ i64 32, ptr null, ptr null, ptr null, ptr null }}, ptr %request
  %subject = getelementptr %Request, ptr %request, i64 0, i32 2
  %answer = getelementptr %Request, ptr %request, i64 0, i32 3
  store ptr %context, ptr %subject
  %get.stream.at = getelementptr %Api, ptr %api, i64 0, i32 1, i64 4
  %get.stream = load ptr, ptr %get.stream.at
  %error = call ptr %get.stream(ptr %request)
  %has.stream = icmp eq ptr %error, null
  br i1 %has.stream, label %launch, label %failed
launch:
  %stream = load ptr, ptr %answer
  {find_buffers}
  %result = call ptr @described(ptr %frame, i64 1, i64 0)
  %shape.at = getelementptr %Buffer, ptr %result, i64 0, i32 5
  %shape = load ptr, ptr %shape.at
  %members = load i64, ptr %shape
  %lanes = mul i64 %members, {per_member}
  %rounded = add i64 %lanes, {spare_threads}
  %blocks.64 = udiv i64 %rounded, {threads}
  %blocks = trunc i64 %blocks.64 to i32
  %status = call i32 @cuLaunchKernel(ptr @kernel, i32 %blocks, i32 1, i32 1, i32 {threads}, i32 1, i32 1,
                                     i32 0, ptr %stream, ptr %parameters, ptr null)
  %launched = icmp eq i32 %status, 0
  br i1 %launched, label %done, label %refused
refused:
  store ptr @refusal, ptr %subject
  store i32 13, ptr %answer  ; an internal error
  %create.at = getelementptr %Api, ptr %api, i64 0, i32 1, i64 0
  %create = load ptr, ptr %create.at
  %refusal = call ptr %create(ptr %request)
  ret ptr %refusal
failed:
  ret ptr %error
done:
  ret ptr null
}}
"""
FIND_BUFFER = """
  {name} = call ptr @described(ptr %frame, i64 {side}, i64 {place})
  {name}.data = getelementptr %Buffer, ptr {name}, i64 0, i32 3
  {name}.at = getelementptr ptr, ptr %parameters, i64 {number}
  store ptr {name}.data, ptr {name}.at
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
        raise Unsupported(f"its kernel did not load: {function} failed with {status!r}")
    return results[0] if results else None


def _handler(plan: Plan) -> bytes:
    """An object file for the host, which launches the symbol `kernel`."""
    shape, places = geometry(plan), plan.places(target_for(8.0))
    execute = EXECUTE.format(
        count=len(places),
        find_buffers="".join(
            FIND_BUFFER.format(name=f"%buffer{number}", side=side, place=place, number=number)
            for number, (side, place) in enumerate(places)
        ),
        per_member=shape.per_member,
        spare_threads=shape.threads - 1,
        threads=shape.threads,
    )
    host = Processor(llvm.get_process_triple(), "", "", 1)
    machine, module = optimise(handler_text(execute, in_graphs=True), host)
    return machine.emit_object(module)


@functools.cache
def _load(name: str, code: bytes, handler: bytes) -> None:
    """A library belongs to no context, so the driver loads it on each device that launches it."""
    _cuda("cuInit", 0)
    library = _cuda("cuLibraryLoadData", code + b"\0", [], [], 0, [], [], 0)
    symbols = {
        "kernel": int(_cuda("cuLibraryGetKernel", library, b"scan")),
        "cuLaunchKernel": int(_cuda("cuGetProcAddress", b"cuLaunchKernel", 12_000, 0)),
    }
    register(name, handler, "CUDA", symbols)


def launcher(name: str, code: bytes, plan: Plan) -> Callable[..., Sequence[jax.Array]]:
    """A function from the results' shapes and the kernel's arguments to its results."""
    _load(name, code, _handler(plan))
    scratch = geometry(plan).scratch

    def launch(results: Sequence[jax.ShapeDtypeStruct], *arguments: jax.Array) -> Sequence[jax.Array]:
        spare = [jax.ShapeDtypeStruct((results[0].shape[0], words), np.int32) for words in scratch]
        return call(name, (*results, *spare))(*arguments)[: len(results)]

    return launch
