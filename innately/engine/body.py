"""Writes a program's arithmetic, and keeps track of where each value is."""

import collections

from innately.engine.instructions import literal, type_names, vector
from innately.engine.lanes import Lanes
from innately.engine.program import Program

REUSE = 6  # for how many operations a value that was loaded stays in its register


class Body:
    """State, fixed values and whatever follows from them alone stay in arrays of vectors on the stack.

    A CPU has too few registers for them, so it reads them afresh, and in our order, by volatile loads.
    A GPU has enough, and LLVM moves the arrays there.
    """

    def __init__(self, program: Program, lanes: Lanes, templates: dict[str, str]) -> None:
        self.program, self.lanes, self.writer, self.templates = program, lanes, lanes.writer, templates
        self.types, self.volatile = type_names(lanes.width), "volatile " * (lanes.width > 1)
        self.arrays = {
            (role, k): self.writer.allocate(f"[{leaf.columns * program.copies} x {self._type(leaf.kind)}]")
            for role in ("state", "fixed", "output")
            for k, leaf in enumerate(program.leaves[role])
        }
        self.homes: dict[int, tuple[str, int]] = {}  # for the nodes in memory: which array, and where in it
        self.values: dict[int, str] = {}  # for the nodes in registers
        self.loaded: dict[int, tuple[str, int]] = {}  # a value read from memory, and when it was last used
        self.clock = 0
        for number, node in program.nodes.items():
            if node.op in ("state", "fixed"):
                self.homes[number] = self.arrays[node.op, node.detail[0]], node.detail[1]
            elif node.op == "constant":
                self.values[number] = literal(node.kind, node.detail, lanes.width)

    def load(self, kind: str, array: str, column: int) -> str:
        address = self.writer.word(array, column * self.lanes.width)
        return self.writer.let(f"load {self.volatile}{self._type(kind)}, ptr {address}")

    def store(self, kind: str, value: str, array: str, column: int) -> None:
        address = self.writer.word(array, column * self.lanes.width)
        self.writer.do(f"store {self.volatile}{self._type(kind)} {value}, ptr {address}")

    def run_once(self) -> None:
        """Compute what no step changes, and keep in memory those values that the steps use."""
        program = self.program
        used = {a for number in program.each for a in program.nodes[number].args}
        used.update(number for leaves in program.results.values() for leaf in leaves for number in leaf)
        for number in program.once:
            self._compute(number)
            if number in used:
                kind = program.nodes[number].kind
                self.homes[number] = self.writer.allocate(self._type(kind)), 0
                self.store(kind, self.values.pop(number), *self.homes[number])
        self.loaded.clear()

    def run_step(self, inputs: dict[int, str]) -> None:
        """Store each result as soon as it is known, first rescuing the value there if it is still wanted."""
        self.values |= inputs
        program, targets = self.program, self._targets()
        resident = {home: number for number, home in self.homes.items()}
        order = program.each + sorted(targets.keys() - set(program.each))
        last_use = {a: t for t, number in enumerate(order) for a in (number, *program.nodes[number].args)}
        for t, number in enumerate(order):
            if t < len(program.each):
                self._compute(number)
            for home in targets.get(number, ()):
                value = self._value(number)
                if home in resident and last_use.get(old := resident[home], -1) > t:
                    self.values[old] = self._value(old)
                self.store(program.nodes[number].kind, value, *home)

    def _targets(self) -> dict[int, list[tuple[str, int]]]:
        """Where each result of a step must go, unless it is there already."""
        targets = collections.defaultdict(list)
        for role, leaves in self.program.results.items():
            for k, leaf in enumerate(leaves):
                for column, number in enumerate(leaf):
                    if self.homes.get(number) != (home := (self.arrays[role, k], column)):
                        targets[number].append(home)
        return targets

    def _type(self, kind: str) -> str:
        return vector(kind, self.lanes.width)

    def _value(self, number: int) -> str:
        if number in self.values:
            return self.values[number]
        value, used = self.loaded.get(number, ("", -REUSE - 1))
        if self.clock - used > REUSE:
            value = self.load(self.program.nodes[number].kind, *self.homes[number])
        self.loaded[number] = value, self.clock
        return value

    def _compute(self, number: int) -> None:
        node, self.clock = self.program.nodes[number], self.clock + 1
        operands = [self._value(operand) for operand in node.args]
        if node.op == "permute":
            self.values[number] = self.lanes.permute(node.kind, operands[0], node.detail)
        elif node.op == "blend":
            self.values[number] = self.lanes.blend(node.kind, operands[0], operands[1], node.detail)
        else:
            self.values[number] = name = f"%v{number}"
            template = self.templates[node.op]
            self.writer.do(template.format(*operands, r=name, T=self._type(node.kind), **self.types))
