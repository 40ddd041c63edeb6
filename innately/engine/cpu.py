"""Runs a kernel on the CPU, as a native handler of XLA's foreign function interface.

No Python runs during a call, so a call costs microseconds, and programs that hold one can be kept in JAX's
compilation cache. The handler starts its threads and joins them, so nothing outlives the call.
"""

import ctypes
import functools
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import jax
import llvmlite.binding as llvm

from innately.engine.graph import LANES, Unsupported
from innately.engine.kernel import SIZES, Plan, Target, kernel_function
from innately.engine.llvm import initialise, optimise

MOST_THREADS = 256
STACK_BYTES = 16 << 20

# The leading fields of the structures in XLA's `c_api.h`, version 0.3, which later versions only extend.
HANDLER = """
%List = type {{ i64, ptr, i64, ptr, ptr }}                 ; size, extension, count, types, buffers
%Frame = type {{ i64, ptr, ptr, ptr, i32, %List, %List }}  ; size, extension, api, context, stage, in, out
%Buffer = type {{ i64, ptr, i32, ptr }}                    ; size, extension, type, data
%Extension = type {{ i64, i32, ptr, ptr }}                 ; size, type, next, metadata
%Metadata = type {{ i64, i64, ptr, i32, i32, i32 }}        ; size, version (size, extension, 0, 3), traits
%Job = type {{ ptr, i64 }}                                 ; the call's frame, and the next block to take

declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_destroy(ptr)
declare i32 @pthread_attr_setstacksize(ptr, i64)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)

define internal ptr @buffer(ptr %frame, i64 %side, i64 %k) noinline #0 {{
  %lists = getelementptr %Frame, ptr %frame, i64 0, i32 5
  %list.at = getelementptr %List, ptr %lists, i64 %side, i32 4
  %list = load ptr, ptr %list.at
  %buffer.at = getelementptr ptr, ptr %list, i64 %k
  %buffer = load ptr, ptr %buffer.at
  %data.at = getelementptr %Buffer, ptr %buffer, i64 0, i32 3
  %data = load ptr, ptr %data.at
  ret ptr %data
}}

define internal ptr @work(ptr %job) #0 {{
  %frame = load ptr, ptr %job
  %next = getelementptr %Job, ptr %job, i64 0, i32 1
  {find_buffers}
  %members.32 = load i32, ptr %sizes
  %members = sext i32 %members.32 to i64
  {flush_denormals}
  br label %take
take:
  %block = atomicrmw add ptr %next, i64 1 monotonic
  %first = mul i64 %block, {members_per_block}
  %more = icmp slt i64 %first, %members
  br i1 %more, label %run, label %done
run:
  call void @run({arguments}i64 %block)
  br label %take
done:
  {restore_denormals}
  ret ptr null
}}

define ptr @handle(ptr %frame) #0 {{
  %job = alloca %Job
  %attributes = alloca [16 x i64]
  %threads = alloca [{most_threads} x i64]
  %extension.at = getelementptr %Frame, ptr %frame, i64 0, i32 1
  %extension = load ptr, ptr %extension.at
  %plain = icmp eq ptr %extension, null
  br i1 %plain, label %execute, label %extended
extended:
  %type.at = getelementptr %Extension, ptr %extension, i64 0, i32 1
  %type = load i32, ptr %type.at
  %asks.version = icmp eq i32 %type, 1
  br i1 %asks.version, label %describe, label %execute
describe:
  %metadata.at = getelementptr %Extension, ptr %extension, i64 0, i32 3
  %metadata = load ptr, ptr %metadata.at
  %version = getelementptr %Metadata, ptr %metadata, i64 0, i32 1
  store {{ i64, ptr, i32, i32, i32 }} {{ i64 24, ptr null, i32 0, i32 3, i32 0 }}, ptr %version
  ret ptr null
execute:
  store %Job zeroinitializer, ptr %job
  store ptr %frame, ptr %job
  %sizes = call ptr @buffer(ptr %frame, i64 0, i64 0)
  %wanted.at = getelementptr i32, ptr %sizes, i64 {threads_place}
  %wanted = load i32, ptr %wanted.at
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setstacksize(ptr %attributes, i64 {stack_bytes})
  br label %start
start:
  %running = phi i32 [ 1, %execute ], [ %one.more, %create ]
  %short = icmp slt i32 %running, %wanted
  br i1 %short, label %create, label %share
create:
  %thread.at = getelementptr i64, ptr %threads, i32 %running
  %status = call i32 @pthread_create(ptr %thread.at, ptr %attributes, ptr @work, ptr %job)
  %one.more = add i32 %running, 1
  %started = icmp eq i32 %status, 0
  br i1 %started, label %start, label %share
share:
  call i32 @pthread_attr_destroy(ptr %attributes)
  call ptr @work(ptr %job)
  br label %wait
wait:
  %left = phi i32 [ %running, %share ], [ %last, %join ]
  %last = sub i32 %left, 1
  %alone = icmp eq i32 %last, 0
  br i1 %alone, label %done, label %join
join:
  %last.at = getelementptr i64, ptr %threads, i32 %last
  %thread = load i64, ptr %last.at
  call i32 @pthread_join(i64 %thread, ptr null)
  br label %wait
done:
  ret ptr null
}}

attributes #0 = {{ nounwind "probe-stack"="inline-asm" "prefer-vector-width"="512" }}
"""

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


def target(device: Any) -> Target:
    triple, features = llvm.get_process_triple(), llvm.get_host_cpu_features()
    if sys.platform == "win32" or _architecture(triple) not in DENORMALS:
        raise Unsupported(f"it has no code for {triple}")
    if _architecture(triple) == "x86_64" and not (features.get("avx2") and features.get("fma")):
        raise Unsupported("this processor lacks AVX2")
    return Target(
        triple, llvm.get_host_cpu_name(), features.flatten(), LANES if features.get("avx512f") else 8
    )


def threads() -> int:
    """How many threads one device may start: its share of the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(max(cores // jax.local_device_count(), 1), MOST_THREADS)


def generate(plan: Plan, target: Target) -> bytes:
    """An object file that exports the handler."""
    target = target._replace(width=LANES) if plan.program.wide else target
    buffers = plan.buffers()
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
        most_threads=MOST_THREADS,
        threads_place=SIZES.index("threads"),
        stack_bytes=STACK_BYTES,
    )
    machine, module = optimise(handler + kernel_function(plan, target), target)
    return machine.emit_object(module)


@functools.cache
def _linker() -> Any:
    initialise()
    return llvm.create_lljit_compiler(use_jit_link=True)


@functools.cache
def _register(name: str, code: bytes) -> Any:
    """XLA cannot forget a handler, so each distinct kernel is linked once and stays, never freed under it."""
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process().export_symbol("handle")
    library = builder.link(_linker(), name)
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(ctypes.c_void_p(library["handle"])), platform="cpu")
    return library


def launcher(name: str, code: bytes, wide: bool) -> Callable[..., Sequence[jax.Array]]:
    """A function from the results' shapes and the kernel's arguments to its results."""
    _register(name, code)
    return lambda results, *arguments: jax.ffi.ffi_call(name, results)(*arguments)
