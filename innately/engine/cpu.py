"""Runs a kernel on the CPU, as a native handler of XLA's foreign function interface.

No Python runs during a call, so a call costs microseconds, and programs that hold one can be kept in JAX's
compilation cache. The handler shares its blocks of members with the threads of XLA's own pool.
"""

import ctypes
import functools
import itertools
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import jax
import llvmlite.binding as llvm

from innately.engine.graph import LANES, Unsupported
from innately.engine.handler import HANDLER
from innately.engine.kernel import kernel_function
from innately.engine.llvm import initialise, optimise
from innately.engine.plan import SIZES, Plan, Processor
from innately.engine.program import Program

RECENT_CALLS = 16

# Like XLA, kernels treat denormal numbers as zero: decaying activities would otherwise slow them greatly.
DENORMALS = {
    "x86_64": (
        """%old.at = alloca i32
        %new.at = alloca i32
        call void @llvm.x86.sse.stmxcsr(ptr %old.at)
        store i32 u0x9FC0, ptr %new.at
        call void @llvm.x86.sse.ldmxcsr(ptr %new.at)""",
        "call void @llvm.x86.sse.ldmxcsr(ptr %old.at)",
    ),
    "aarch64": (
        """%old = call i64 @llvm.aarch64.get.fpcr()
        call void @llvm.aarch64.set.fpcr(i64 u0x1000000)""",
        "call void @llvm.aarch64.set.fpcr(i64 %old)",
    ),
}


def _architecture(triple: str) -> str:
    return triple.split("-")[0].replace("arm64", "aarch64")


def target(device: Any) -> Processor:
    triple, features = llvm.get_process_triple(), llvm.get_host_cpu_features()
    if sys.platform == "win32" or _architecture(triple) not in DENORMALS:
        raise Unsupported(f"it has no code for {triple}")
    if _architecture(triple) == "x86_64" and not (features.get("avx2") and features.get("fma")):
        raise Unsupported("this processor lacks AVX2")
    return Processor(
        triple, llvm.get_host_cpu_name(), features.flatten(), LANES if features.get("avx512f") else 8
    )


def threads() -> int:
    """How many threads one device may use: its share of the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(cores // jax.local_device_count(), 1)


def generate(plan: Plan, target: Processor) -> bytes:
    """An object file that exports the handler."""
    if isinstance(plan.program, Program) and plan.program.wide:
        target = target._replace(width=LANES)
    buffers = plan.buffers(target)
    given = len(buffers) - len(plan.program.leaves["state"]) - len(plan.program.leaves["output"])
    places = [(0, k) if k < given else (1, k - given) for k in range(len(buffers))]
    flush, restore = DENORMALS[_architecture(target.triple)]
    handler = HANDLER.format(
        find_buffers="\n".join(
            f"{name} = call ptr @buffer(ptr %frame, i64 {side}, i64 {k})"
            for name, (side, k) in zip(buffers, places, strict=True)
        ),
        arguments="".join(f"ptr {name}, " for name in buffers),
        members_per_block=plan.program.members(target.width),
        flush_denormals=flush,
        restore_denormals=restore,
        spare_members=plan.program.members(target.width) - 1,
        threads_place=SIZES.index("threads"),
    )
    machine, module = optimise(handler + kernel_function(plan, target), target)
    return machine.emit_object(module)


_attempts = itertools.count()


@functools.cache
def _linker() -> Any:
    initialise()
    return llvm.create_lljit_compiler(use_jit_link=True)


@functools.cache
def _register(name: str, code: bytes) -> Any:
    """XLA cannot forget a handler, so each distinct kernel is linked once and stays, in a few pages."""
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process().export_symbol("handle")
    try:
        library = builder.link(_linker(), f"{name}_{next(_attempts)}")  # a failure uses up its name
    except RuntimeError as error:
        raise Unsupported(f"its kernel did not load: {error}") from error
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(ctypes.c_void_p(library["handle"])), platform="cpu")
    return library


def launcher(name: str, code: bytes, plan: Plan) -> Callable[..., Sequence[jax.Array]]:
    """A function from the results' shapes and the kernel's arguments to its results."""
    _register(name, code)
    return lambda results, *arguments: _call(name, tuple(results))(*arguments)


@functools.lru_cache(RECENT_CALLS)
def _call(name: str, results: tuple[Any, ...]) -> Callable[..., Sequence[jax.Array]]:
    """Outside `jit`, JAX would keep a compiled program of a megabyte for each of thousands of kernels."""
    return jax.jit(lambda *arguments: jax.ffi.ffi_call(name, results)(*arguments))
