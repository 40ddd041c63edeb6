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

PLATFORM = "cuda"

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
                                     i32 {shared_bytes}, ptr %stream, ptr %parameters, ptr null)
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


def target_for(capability: float, shared_bytes: int = 48 << 10) -> Processor:
    """The driver compiles PTX for any later GPU. From 8.0 on, a maximum that keeps NaN is one instruction."""
    if capability < 7.5:
        raise Unsupported(f"it needs a GPU of compute capability 7.5 or more, not {capability}")
    processor = "sm_80" if capability >= 8 else "sm_75"
    return Processor("nvptx64-nvidia-cuda", processor, "+ptx70", 1, shared_bytes // 4)


def target(device: Any) -> Processor:
    if "cuda" not in device.client.platform_version.lower():
        raise Unsupported("it runs on NVIDIA's GPUs only")
    if not (importlib.util.find_spec("cuda") and importlib.util.find_spec("cuda.bindings")):
        raise Unsupported("cuda-bindings is not installed")
    return target_for(float(device.compute_capability), min(_shared_bytes().values()))


@functools.cache
def _shared_bytes() -> dict[int, int]:
    """For each GPU, the most shared memory that a block can ask for."""
    from cuda.bindings import driver

    _cuda("cuInit", 0)
    most = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    numbers = (device.local_hardware_id for device in jax.local_devices(backend=PLATFORM))
    return {number: _cuda("cuDeviceGetAttribute", most, number) for number in numbers}


def threads() -> int:
    """The host's part in a launch."""
    return 1


def generate(plan: Plan, target: Processor) -> bytes:
    """PTX whose sums and products carry a rounding mode, which forbids the assembler to join them."""
    entry = ENTRY.format(
        parameters=", ".join(f"ptr noalias {name}" for name in plan.buffers(target)),
        arguments=", ".join(f"ptr {name}" for name in plan.buffers(target)),
        threads=geometry(plan, target).threads,
        number="%group.64" if isinstance(plan.program, Loops) else "%block",
    )
    machine, module = optimise(entry + kernel_function(plan, target), target)
    return re.sub(r"\t(mul|add|sub)((?:\.ftz)?\.f32)", r"\t\1.rn\2", machine.emit_assembly(module)).encode()


class Geometry(NamedTuple):
    """How a launch is laid over a GPU."""

    threads: int  # in a block
    per_member: int
    shared_bytes: int = 0
    scratch: tuple[int, ...] = ()  # a member's words in each buffer that is no result

    def blocks(self, members: int) -> int:
        return -(-members * self.per_member // self.threads)


def geometry(plan: Plan, target: Processor) -> Geometry:
    """An unrolled block is one warp, so that a small population still spreads over many multiprocessors."""
    if isinstance(plan.program, Loops):
        threads = looped.block_threads(plan.program)
        near, far = looped.layout(plan.program, target).sizes
        return Geometry(threads, threads, 4 * near, (max(far, 1),))
    return Geometry(looped.WARP, LANES if plan.program.wide else 1)


def _cuda(function: str, *arguments: Any) -> Any:
    from cuda.bindings import driver

    status, *results = getattr(driver, function)(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise Unsupported(f"its kernel did not load: {function} failed with {status!r}")
    return results[0] if results else None


def _handler(places: Sequence[tuple[int, int]], shape: Geometry) -> bytes:
    """An object file for the host, which launches the symbol `kernel`."""
    execute = EXECUTE.format(
        count=len(places),
        find_buffers="".join(
            FIND_BUFFER.format(name=f"%buffer{number}", side=side, place=place, number=number)
            for number, (side, place) in enumerate(places)
        ),
        per_member=shape.per_member,
        spare_threads=shape.threads - 1,
        threads=shape.threads,
        shared_bytes=shape.shared_bytes,
    )
    host = Processor(llvm.get_process_triple(), "", "", 1)
    machine, module = optimise(handler_text(execute, in_graphs=True), host)
    return machine.emit_object(module)


@functools.cache
def _load(name: str, code: bytes, places: tuple[tuple[int, int], ...], shape: Geometry) -> None:
    """A library belongs to no context, so the driver loads it on each device that launches it."""
    from cuda.bindings import driver

    library = _cuda("cuLibraryLoadData", code + b"\0", [], [], 0, [], [], 0)
    kernel = _cuda("cuLibraryGetKernel", library, b"scan")
    allowance = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    for number in _shared_bytes():
        _cuda("cuKernelSetAttribute", allowance, shape.shared_bytes, kernel, number)
    symbols = {
        "kernel": int(kernel),
        "cuLaunchKernel": int(_cuda("cuGetProcAddress", b"cuLaunchKernel", 12_000, 0)),
    }
    register(name, _handler(places, shape), PLATFORM.upper(), symbols)


def launcher(name: str, code: bytes, plan: Plan, target: Processor) -> Callable[..., Sequence[jax.Array]]:
    """A function from the results' shapes and the kernel's arguments to its results."""
    shape = geometry(plan, target)
    _load(name, code, tuple(plan.places(target)), shape)

    def launch(results: Sequence[jax.ShapeDtypeStruct], *arguments: jax.Array) -> Sequence[jax.Array]:
        spare = [jax.ShapeDtypeStruct((results[0].shape[0], words), np.int32) for words in shape.scratch]
        return call(name, (*results, *spare))(*arguments)[: len(results)]

    return launch
