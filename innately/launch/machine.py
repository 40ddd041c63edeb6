"""The machine that a run is on: its versions, its devices, and its cache of compiled code."""

import os
import platform
import re
import warnings
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import jax

from innately.cache import cache_folder
from innately.errors import InputError

PACKAGES = ("innately", "jax", "jaxlib", "numpy", "flax", "optax", "llvmlite", "orbax-checkpoint")
INSTALL = 'python -m pip install "innately[cuda]"'
NVIDIA_DEVICES = Path("/dev")


def describe_machine() -> dict[str, Any]:
    """What can change the last bits of a result."""
    device = jax.devices()[0]
    kind = platform.machine() if device.platform == "cpu" else device.device_kind
    return {
        "device": f"{device.platform} ({kind})",
        "devices": jax.device_count(),
        "processes": jax.process_count(),
        "python": platform.python_version(),
    } | {package: metadata.version(package) for package in PACKAGES}


def unused_gpu() -> str | None:
    """A warning, if JAX is on the CPU although there is an NVIDIA GPU and nobody asked it to be."""
    try:
        backend = jax.default_backend()
    except RuntimeError as error:
        raise InputError(f"JAX cannot start. {error}\nFor an NVIDIA GPU, run: {INSTALL}") from error
    on_purpose = jax.config.values["jax_platforms"] == "cpu" or os.environ.get("CUDA_VISIBLE_DEVICES") in (
        "",
        "-1",
    )
    if on_purpose or backend != "cpu" or not any(NVIDIA_DEVICES.glob("nvidia[0-9]*")):
        return None
    return f"This machine has an NVIDIA GPU, but JAX sees only the CPU. To use the GPU, run: {INSTALL}"


def keep_compiled_code() -> None:
    """Turn on JAX's cache of compiled code, unless the user has set it up. It is never needed."""
    if jax.config.values["jax_compilation_cache_dir"]:
        return
    folder, show = cache_folder("xla"), warnings.showwarning

    def mend(message: Warning | str, *details: Any, **more: Any) -> None:
        """JAX compiles afresh when an entry is cut short by a kill, but would never replace the entry."""
        fault = re.match(
            r"Error (reading|writing) persistent compilation cache entry for '([^']*)'", str(message)
        )
        if not fault:
            show(message, *details, **more)
        elif fault[1] == "reading":
            with suppress(OSError):
                for entry in folder.iterdir():
                    if entry.name.startswith(f"{fault[2]}-"):
                        entry.unlink()

    warnings.showwarning = mend
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
