"""What decides a kernel's code: a step in one of its two forms, and a processor."""

from typing import NamedTuple

from innately.engine.loops.program import Loops
from innately.engine.program import Program

SIZES = ("members", "steps", "table_rows", "kept", "threads")


class Processor(NamedTuple):
    """A kind of processor, in LLVM's terms. `width` is the number of lanes that one thread runs."""

    triple: str
    processor: str
    features: str
    width: int


class Plan(NamedTuple):
    program: Program | Loops
    shared_rows: bool
    chosen_steps: bool

    def buffers(self, target: Processor) -> list[str]:
        """The kernel's arguments, then its results, as LLVM names. All hold 32-bit words, member by member.

        `places` says, for each step, in which row of a member's outputs that step's belong. `scratch` holds
        what does not fit a GPU's shared memory.
        """
        roles = {"state": "state", "fixed": "fixed", "input": "input", "new": "state", "output": "output"}
        leaves, scratch = self.program.leaves, isinstance(self.program, Loops) and target.width == 1
        arrays = [f"%{name}{k}" for name, role in roles.items() for k in range(len(leaves[role]))]
        return [
            "%sizes",
            "%rows",
            "%lengths",
            *["%places"] * self.chosen_steps,
            *arrays,
            *["%scratch"] * scratch,
        ]
