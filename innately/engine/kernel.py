"""The LLVM function that takes one block of members through a whole scan."""

import collections
from typing import NamedTuple

from innately.engine.instructions import NATIVE_EXTREMES, TEMPLATES, literal, type_names, vector
from innately.engine.lanes import Lanes
from innately.engine.program import Program
from innately.engine.writer import Writer

SIZES = ("members", "steps", "table_rows", "kept", "threads")
REUSE = 6  # for how many operations a value that was loaded stays in its register
MOST_READ_EARLY = 8  # inputs, each of which then holds a second register


class Target(NamedTuple):
    """A kind of processor, in LLVM's terms. `width` is the number of lanes that one thread runs."""

    triple: str
    processor: str
    features: str
    width: int


class Plan(NamedTuple):
    """All that decides a kernel's code."""

    program: Program
    shared_rows: bool
    chosen_steps: bool

    def buffers(self) -> list[str]:
        """The kernel's arguments, then its results, as LLVM names. All hold 32-bit words, member by member.

        `places` says, for each step, in which row of a member's outputs that step's belong.
        """
        leaves = self.program.leaves
        roles = [(role, role) for role in ("state", "fixed", "input")] + [
            ("new", "state"),
            ("output", "output"),
        ]
        arrays = [f"%{name}{k}" for name, role in roles for k in range(len(leaves[role]))]
        return ["%sizes", "%rows", "%lengths", *["%places"] * self.chosen_steps, *arrays]


def kernel_function(plan: Plan, target: Target) -> str:
    """The function `@run`, of the plan's buffers and a block's number, which is a thread's on a GPU."""
    parameters = "".join(f"ptr {name}, " for name in plan.buffers())
    inline = "alwaysinline" if target.width == 1 else "noinline"
    return f"define internal void @run({parameters}i64 %block) {inline} #0 {_Kernel(plan, target).text()}\n"


class _Kernel:
    """State, fixed values and whatever follows from them alone stay in arrays of vectors on the stack.

    A CPU has too few registers for them, so it reads them afresh, and in our order, by volatile loads.
    A GPU has enough, and LLVM moves the arrays there.
    """

    def __init__(self, plan: Plan, target: Target) -> None:
        self.plan, self.program, self.writer = plan, plan.program, Writer()
        self.sizes = {name: self.writer.integer("%sizes", k) for k, name in enumerate(SIZES)}
        last_member = self.writer.let(f"sub i64 {self.sizes['members']}, 1")
        self.lanes = Lanes(self.writer, target.width, plan.program.wide, "%block", last_member)
        self.templates = TEMPLATES | ({} if target.triple.startswith("x86") else NATIVE_EXTREMES)
        self.types, self.volatile = type_names(target.width), "volatile " * (target.width > 1)
        self.arrays = {
            (role, k): self.writer.allocate(f"[{leaf.columns} x {self._type(leaf.kind)}]")
            for role in ("state", "fixed", "output")
            for k, leaf in enumerate(self.program.leaves[role])
        }
        self.homes: dict[int, tuple[str, int]] = {}  # for the nodes in memory: which array, and where in it
        self.values: dict[int, str] = {}  # for the nodes in registers
        self.loaded: dict[int, tuple[str, int]] = {}  # a value read from memory, and when it was last used
        self.clock = 0
        self.inputs = {node.detail: n for n, node in self.program.nodes.items() if node.op == "input"}
        for number, node in self.program.nodes.items():
            if node.op in ("state", "fixed"):
                self.homes[number] = self.arrays[node.op, node.detail[0]], node.detail[1]
            elif node.op == "constant":
                self.values[number] = literal(node.kind, node.detail, target.width)

    def text(self) -> str:
        self._load_members()
        self._run_once()
        if self.lanes.members > 1:
            self._run_to_each_end()
        else:
            member = self.lanes.member(0)
            self._run_steps(0, self.writer.integer("%lengths", member))
            for k, leaf in enumerate(self.program.leaves["state"]):
                values = [self._load(leaf.kind, self.arrays["state", k], c) for c in range(leaf.columns)]
                self.lanes.write(f"%new{k}", leaf, member, values)
        return self.writer.body()

    def _type(self, kind: str) -> str:
        return vector(kind, self.lanes.width)

    def _load(self, kind: str, array: str, column: int) -> str:
        address = self.writer.word(array, column * self.lanes.width)
        return self.writer.let(f"load {self.volatile}{self._type(kind)}, ptr {address}")

    def _store(self, kind: str, value: str, array: str, column: int) -> None:
        address = self.writer.word(array, column * self.lanes.width)
        self.writer.do(f"store {self.volatile}{self._type(kind)} {value}, ptr {address}")

    def _value(self, number: int) -> str:
        if number in self.values:
            return self.values[number]
        value, used = self.loaded.get(number, ("", -REUSE - 1))
        if self.clock - used > REUSE:
            value = self._load(self.program.nodes[number].kind, *self.homes[number])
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
            self.writer.do(
                self.templates[node.op].format(*operands, r=name, T=self._type(node.kind), **self.types)
            )

    def _load_members(self) -> None:
        leaves = [
            (role, k, leaf) for role in ("state", "fixed") for k, leaf in enumerate(self.program.leaves[role])
        ]
        if self.lanes.members > 1:
            with self.writer.loop(0, self.lanes.members) as lane:
                member = self.lanes.member(lane)
                for role, k, leaf in leaves:
                    self.lanes.copy(f"%{role}{k}", leaf, member, self.arrays[role, k], lane, inward=True)
            return
        for role, k, leaf in leaves:
            for column in range(leaf.columns):
                value = self.lanes.read(f"%{role}{k}", leaf, self.lanes.member(0), [column])[column]
                self._store(leaf.kind, value, self.arrays[role, k], column)

    def _run_once(self) -> None:
        """Compute what no step changes, and keep in memory those values that the steps use."""
        program = self.program
        used = {a for number in program.each for a in program.nodes[number].args}
        used.update(number for leaves in program.results.values() for leaf in leaves for number in leaf)
        for number in program.once:
            self._compute(number)
            if number in used:
                kind = program.nodes[number].kind
                self.homes[number] = self.writer.allocate(self._type(kind)), 0
                self._store(kind, self.values.pop(number), *self.homes[number])
        self.loaded.clear()

    def _run_to_each_end(self) -> None:
        """Run all lanes until the shortest stream ends, save the members that end there, and go on.

        Lanes that have ended run on unheeded, which is cheaper than masking every store.
        """
        writer, lanes, never = self.writer, self.lanes, 2**62
        reached, nearest = writer.allocate("i64"), writer.allocate("i64")
        writer.do(f"store i64 0, ptr {reached}")
        again = writer.mark()
        now = writer.let(f"load i64, ptr {reached}")
        writer.do(f"store i64 {never}, ptr {nearest}")
        with writer.loop(0, lanes.members) as lane:
            length = writer.integer("%lengths", member := lanes.member(lane))
            with writer.when(f"icmp eq i64 {length}, {now}"):
                for k, leaf in enumerate(self.program.leaves["state"]):
                    lanes.copy(f"%new{k}", leaf, member, self.arrays["state", k], lane, inward=False)
            with writer.when(f"icmp sgt i64 {length}, {now}"):
                writer.do(
                    f"store i64 {writer.least(length, writer.let(f'load i64, ptr {nearest}'))}, ptr {nearest}"
                )
        stop = writer.let(f"load i64, ptr {nearest}")
        with writer.when(f"icmp ne i64 {stop}, {never}"):
            self._run_steps(now, stop)
            writer.do(f"store i64 {stop}, ptr {reached}")
            writer.jump(again)

    def _run_steps(self, start: str | int, stop: str) -> None:
        members = [self.lanes.member(lane) for lane in range(self.lanes.members)]
        streams = ["0"] if self.plan.shared_rows else members
        rows = [
            self.writer.word("%rows", self.writer.index(stream, self.sizes["steps"])) for stream in streams
        ]
        early = self.lanes.width == 1 and len(self.inputs) <= MOST_READ_EARLY
        waiting = {n: self.writer.allocate(self.program.nodes[n].kind) for n in self.inputs.values() if early}

        def read_early(t: str | int) -> None:
            """A GPU runs in order, so it asks for a step's inputs during the step before."""
            last = self.writer.let(f"sub i64 {self.sizes['steps']}, 1")
            for number, value in self._read_inputs(rows, self.writer.least(t, last)).items():
                self._store(self.program.nodes[number].kind, value, waiting[number], 0)

        if early:
            read_early(start)
        with self.writer.loop(start, stop) as t:
            if early:
                self.values |= {n: self._load(self.program.nodes[n].kind, at, 0) for n, at in waiting.items()}
                read_early(self.writer.let(f"add i64 {t}, 1"))
            else:
                self.values |= self._read_inputs(rows, t)
            self._step()
            if self.program.leaves["output"]:
                self._write_outputs(t)

    def _read_inputs(self, streams: list[str], t: str) -> dict[int, str]:
        """The value of each input node in step `t`. A row outside the table stands for the nearest."""
        writer, found = self.writer, {}
        last = writer.let(f"sub i64 {self.sizes['table_rows']}, 1")
        rows = [writer.least(writer.greatest(writer.integer(stream, t), 0), last) for stream in streams]
        for k, leaf in enumerate(self.program.leaves["input"]):
            columns = [column for column in range(leaf.columns) if (k, column) in self.inputs]
            if len(rows) == 1:
                values = self.lanes.read(f"%input{k}", leaf, rows[0], columns)
            else:
                values = self.lanes.gather(f"%input{k}", leaf, rows, set(columns))
            found |= {self.inputs[k, column]: values[column] for column in columns}
        return found

    def _step(self) -> None:
        """Store each result as soon as it is known, first rescuing the value there if it is still wanted."""
        program, resident = self.program, {home: number for number, home in self.homes.items()}
        targets = collections.defaultdict(list)
        for role, leaves in program.results.items():
            for k, leaf in enumerate(leaves):
                for column, number in enumerate(leaf):
                    if self.homes.get(number) != (home := (self.arrays[role, k], column)):
                        targets[number].append(home)
        order = program.each + sorted(targets.keys() - set(program.each))
        last_use = {a: t for t, number in enumerate(order) for a in (number, *program.nodes[number].args)}
        for t, number in enumerate(order):
            if t < len(program.each):
                self._compute(number)
            for home in targets.get(number, ()):
                value = self._value(number)
                if home in resident and last_use.get(old := resident[home], -1) > t:
                    self.values[old] = self._value(old)
                self._store(program.nodes[number].kind, value, *home)

    def _write_outputs(self, t: str) -> None:
        writer, lanes, leaves = self.writer, self.lanes, self.program.leaves["output"]
        with writer.loop(0, lanes.members) as lane:
            member, place = lanes.member(lane), t
            if self.plan.chosen_steps:
                place = writer.integer("%places", writer.index(member, self.sizes["steps"], t))
            with writer.when(f"icmp ult i64 {place}, {self.sizes['kept']}"):
                row = writer.index(member, self.sizes["kept"], place)
                for k, leaf in enumerate(leaves):
                    array = self.arrays["output", k]
                    if lanes.members > 1:
                        lanes.copy(f"%output{k}", leaf, row, array, lane, inward=False)
                    else:
                        lanes.write(
                            f"%output{k}",
                            leaf,
                            row,
                            [self._load(leaf.kind, array, c) for c in range(leaf.columns)],
                        )
