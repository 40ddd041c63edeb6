"""Native handlers of XLA's foreign function interface, through which every kernel is called.

No Python runs during a call, so a call costs microseconds, and programs that hold one can be kept in JAX's
compilation cache.
"""

import ctypes
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import llvmlite.binding as llvm

from innately.engine.graph import Unsupported
from innately.engine.llvm import initialise

RECENT_CALLS = 16

# The leading fields of the structures in XLA's `c_api.h`, version 0.3, which later versions only extend.
HANDLER = """
%List = type {{ i64, ptr, i64, ptr, ptr }}                 ; size, extension, count, types, buffers
%Frame = type {{ i64, ptr, ptr, ptr, i32, %List, %List }}  ; size, extension, api, context, stage, in, out
%Buffer = type {{ i64, ptr, i32, ptr, i64, ptr }}          ; size, extension, type, data, rank, shape
%Extension = type {{ i64, i32, ptr, ptr }}                 ; size, type, next, metadata
%Metadata = type {{ i64, i64, ptr, i32, i32, i32 }}        ; size, version (size, extension, 0, 3), traits
%Api = type {{ [6 x ptr], [12 x ptr] }}                    ; a header, then XLA's functions
%Request = type {{ i64, ptr, ptr, ptr, ptr }}              ; size, extension, and a function's own arguments

; Side 0 is the arguments, and side 1 the results.
define internal ptr @described(ptr %frame, i64 %side, i64 %k) #0 {{
  %lists = getelementptr %Frame, ptr %frame, i64 0, i32 5
  %list.at = getelementptr %List, ptr %lists, i64 %side, i32 4
  %list = load ptr, ptr %list.at
  %buffer.at = getelementptr ptr, ptr %list, i64 %k
  %buffer = load ptr, ptr %buffer.at
  ret ptr %buffer
}}

define internal ptr @buffer(ptr %frame, i64 %side, i64 %k) noinline #0 {{
  %buffer = call ptr @described(ptr %frame, i64 %side, i64 %k)
  %data.at = getelementptr %Buffer, ptr %buffer, i64 0, i32 3
  %data = load ptr, ptr %data.at
  ret ptr %data
}}

define ptr @handle(ptr %frame) #0 {{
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
  store {{ i64, ptr, i32, i32, i32 }} {{ i64 24, ptr null, i32 0, i32 3, i32 {traits} }}, ptr %version
  ret ptr null
execute:
  %error = call ptr @execute(ptr %frame)
  ret ptr %error
}}

attributes #0 = {{ nounwind "probe-stack"="inline-asm" "prefer-vector-width"="512" }}
"""


def handler_text(execute: str, *, in_graphs: bool = False) -> str:
    """A module that exports `handle`, around the text of `@execute`, which takes a call's frame.

    XLA may record a handler that is fit to run `in_graphs`, and replay it without calling it.
    """
    return HANDLER.format(traits=int(in_graphs)) + execute


_attempts = itertools.count()
_libraries: list[Any] = []


@functools.cache
def _linker() -> Any:
    initialise()
    return llvm.create_lljit_compiler(use_jit_link=True)


def register(name: str, code: bytes, platform: str, symbols: Mapping[str, int]) -> None:
    """Link an object file to these addresses, for good: XLA cannot forget a handler. It takes a few pages."""
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process().export_symbol("handle")
    for symbol, address in symbols.items():
        builder.import_symbol(symbol, address)
    try:
        library = builder.link(_linker(), f"{name}_{next(_attempts)}")  # a failure uses up its name
    except RuntimeError as error:
        raise Unsupported(f"its kernel did not load: {error}") from error
    _libraries.append(library)
    jax.ffi.register_ffi_target(
        name, jax.ffi.pycapsule(ctypes.c_void_p(library["handle"])), platform=platform
    )


@functools.lru_cache(RECENT_CALLS)
def call(name: str, results: tuple[Any, ...]) -> Callable[..., Sequence[jax.Array]]:
    """Outside `jit`, JAX would keep a compiled program of a megabyte for each of thousands of kernels."""
    return jax.jit(lambda *arguments: jax.ffi.ffi_call(name, results)(*arguments))
