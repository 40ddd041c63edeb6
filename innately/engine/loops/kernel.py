"""The LLVM function that takes one member through a whole scan, in loops.

On a CPU one thread goes through each nest, a tile at a time. On a GPU a block's threads share out its
elements, and then wait for each other.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np

from innately.engine.instructions import templates_for
from innately.engine.loops.memory import Arenas, lay_out
from innately.engine.loops.nests import ACROSS, Loop, Nest, Range, Statement, reductions
from innately.engine.loops.program import Loops
from innately.engine.loops.tiles import TOGETHER, Counters, Memory, Point, Tile
from innately.engine.plan import SIZES, Plan, Processor
from innately.engine.writer import Writer

SHARED_WORDS = 48 * 1024 // 4  # that a block may have on any GPU
MOST_PREFETCHED = 512  # words of an input; a processor sees for itself that a longer one is being read
WARP, MOST_THREADS = 32, 256
BARRIER = "call void @llvm.nvvm.barrier0()"


def layout(loops: Loops, width: int) -> Arenas:
    return lay_out(loops, width, SHARED_WORDS if width == 1 else math.inf)


def block_threads(loops: Loops) -> int:
    """A GPU's threads for one member: more where its memory leaves room for fewer members at once."""
    return int(np.clip(sum(layout(loops, 1).sizes) // 2048, 1, MOST_THREADS // WARP)) * WARP


class LoopKernel:
    """Writes the function's body, and then the constants that it reads."""

    def __init__(self, plan: Plan, target: Processor) -> None:
        assert isinstance(plan.program, Loops)
        self.plan, self.loops, self.writer, self.target = plan, plan.program, Writer(), target
        self.gpu = target.width == 1
        self.globals: list[str] = []
        self.layout = layout(self.loops, target.width)
        self.threads = block_threads(self.loops) if self.gpu else 1

    def _global(self, definition: str, space: int) -> str:
        self.globals.append(
            f"{(name := f'@g{len(self.globals)}')} = internal addrspace({space}) {definition}, align 64"
        )
        return self.writer.let(f"addrspacecast ptr addrspace({space}) {name} to ptr") if space else name

    @contextlib.contextmanager
    def _memory(self) -> Iterator[Memory]:
        writer, (near, far), constants = self.writer, self.layout.sizes, {}
        for number, buffer in enumerate(self.loops.buffers):
            if isinstance(data := buffer.origin, bytes):
                escaped = "\\" + data.hex("\\")
                constants[number] = self._global(f'constant [{len(data)} x i8] c"{escaped}"', int(self.gpu))
        if self.gpu:
            shared = self._global(f"global [{max(near, 1)} x i32] undef", 3)
            yield Memory(
                self.loops.buffers,
                self.layout,
                [shared, writer.word("%scratch", writer.index("%block", far))],
                constants,
            )
            return
        heap = writer.let(f"call ptr @calloc(i64 {near + 16}, i64 4)")
        aligned = writer.let(f"call ptr @llvm.ptrmask.p0.i64(ptr {writer.word(heap, 16)}, i64 -64)")
        yield Memory(self.loops.buffers, self.layout, [aligned], constants)
        writer.do(f"call void @free(ptr {heap})")

    def text(self) -> str:
        writer, loops = self.writer, self.loops
        sizes = {name: writer.integer("%sizes", k) for k, name in enumerate(SIZES)}
        first = writer.index("%block", sizes["steps"])
        stream = "%rows" if self.plan.shared_rows else writer.word("%rows", first)
        last_row, last_step = (writer.index(sizes[name], 1, -1) for name in ("table_rows", "steps"))

        def row(t: str) -> str:
            return writer.least(writer.greatest(writer.integer(stream, t), 0), last_row)

        with self._memory() as memory:
            self.tile = Tile(writer, templates_for(self.target.triple), memory, {"member": "%block"}, None, 1)
            self._run(loops.once, {})
            with writer.loop(0, writer.integer("%lengths", "%block")) as t:
                if not self.gpu:
                    self._prefetch(row(writer.least(writer.index(t, 1, 1), last_step)))
                self._run(loops.each, {"row": row(t)})
                place = writer.integer("%places", writer.index(t, 1, first)) if self.plan.chosen_steps else t
                with writer.when(f"icmp ult i64 {place}, {sizes['kept']}"):
                    self._run(loops.keep, {"place": writer.index("%block", sizes["kept"], place)})
            self._run(loops.last, {})
        return "\n".join([writer.body(), *self.globals])

    def _prefetch(self, row: str) -> None:
        """A long table is in no cache, so ask for a step's inputs during the step before."""
        writer, read = self.writer, {buffer.origin for buffer in self.loops.buffers}
        for k, leaf in enumerate(self.loops.leaves["input"]):
            words = min(leaf.size, MOST_PREFETCHED) if f"%input{k}" in read else 0
            for word in sorted({*range(0, words, 16), words - 1} - {-1}):
                address = writer.word(f"%input{k}", writer.index(row, leaf.size, word))
                writer.do(f"call void @llvm.prefetch.p0(ptr {address}, i32 0, i32 3, i32 1)")

    def _run(self, statements: Sequence[Statement], counters: Counters, turn: str = "") -> None:
        writer = self.writer
        for statement in statements:
            if isinstance(statement, Loop):
                stop = self._stop(statement.counter, counters)
                if self.gpu and statement.counter.limits:  # or the limit might change before all have read it
                    writer.do(BARRIER)
                with writer.loop(0, stop) as k:
                    t = writer.index(k, -1, writer.index(stop, 1, -1)) if statement.reverse else k
                    self._run(statement.body, {**counters, statement.counter.name: t}, k)
            elif self.gpu:
                self._share(statement, counters)
            else:
                self._tile(statement, counters, turn)

    def _stop(self, over: Range, counters: Counters) -> str | int:
        return self.tile.within(counters, None, 1).stop(over)

    def _fill(
        self, nest: Nest, counters: Counters, points: list[Point], lane: Range | None, width: int
    ) -> None:
        tile, target = self.tile.within(counters, lane and lane.name, width), nest.target
        shape, own = self.loops.buffers[target.buffer].shape, target.buffer in self.layout.slots
        whole_rows = bool(own and lane and lane.size == shape[-1] and target.at[-1].alone == lane.name)
        for point, (value, *picks) in zip(points, tile.evaluate(nest.formula, points), strict=True):
            tile.store(target, point, value, picks, whole_rows)

    def _share(self, nest: Nest, counters: Counters) -> None:
        """A GPU's threads take elements in turn."""
        writer, inner = self.writer, math.prod(r.size for r in nest.ranges[1:])
        thread = writer.let(f"zext i32 {writer.let('call i32 @llvm.nvvm.read.ptx.sreg.tid.x()')} to i64")
        count = writer.index(self._stop(nest.ranges[0], counters), inner) if nest.ranges else 1
        with writer.loop(thread, count, self.threads) as element:
            rest, own = writer.let(f"trunc i64 {element} to i32"), dict(counters)
            for over in reversed(nest.ranges):
                at = rest if over is nest.ranges[0] else writer.let(f"urem i32 {rest}, {over.size}")
                own[over.name], rest = (
                    writer.let(f"zext i32 {at} to i64"),
                    writer.let(f"udiv i32 {rest}, {over.size}"),
                )
            self._fill(nest, own, [Point((), 1)], None, 1)
        writer.do(BARRIER)

    def _tile(self, nest: Nest, counters: Counters, turn: str) -> None:
        if not nest.ranges:
            self._fill(nest, counters, [Point((), 1)], None, 1)
            return
        *outer, lane = nest.ranges
        narrow = lane.size <= ACROSS or any(r.along_rows for r in reductions(nest.formula))
        width = ACROSS if narrow else self.target.width
        height, vectors = _tile_shape(nest, -(-lane.size // width))
        row = outer.pop() if outer else Range("", 1)
        with contextlib.ExitStack() as stack:
            counters = counters | {
                r.name: stack.enter_context(self.writer.loop(0, self._stop(r, counters))) for r in outer
            }
            for i, rows in self._pieces(row, height, counters):
                for j, columns in self._pieces(
                    lane, vectors * width, counters, turn if reductions(nest.formula) else ""
                ):
                    points = [
                        Point(((row.name, r), (lane.name, c)), min(columns - c, width))
                        for r in range(rows)
                        for c in range(0, columns, width)
                    ]
                    self._fill(nest, {**counters, row.name: i, lane.name: j}, points, lane, width)

    def _pieces(
        self, over: Range, step: int, counters: Counters, turn: str = ""
    ) -> Iterator[tuple[str, int]]:
        """The start and size of the whole pieces of a range, in a loop, and then of what is left.

        In an odd `turn` they go backwards, and so begin with the part of a matrix that is still in the cache.
        """
        writer, whole, stop = self.writer, over.size - over.size % step, self._stop(over, counters)
        if whole > step or (whole and over.limits):
            with writer.loop(0, writer.least(stop, whole) if over.limits else whole, step) as start:
                if turn and not over.limits:
                    mirrored = writer.index(start, -2, whole - step)
                    start = writer.index(writer.let(f"and i64 {turn}, 1"), mirrored, start)
                yield start, step
        elif whole:
            yield "0", step
        if whole < over.size:
            with writer.when(f"icmp sgt i64 {stop}, {whole}") if over.limits else contextlib.nullcontext():
                yield str(whole), over.size - whole


def _tile_shape(nest: Nest, vectors: int) -> tuple[int, int]:
    """Rows, and vectors in each, whose running sums and shared loads fit sixteen registers."""
    found = reductions(nest.formula)
    if not found:
        return 1, vectors if vectors * len(nest.formula.nodes) <= 64 else TOGETHER
    if any(reduction.along_rows for reduction in found):
        return 1, 1
    if len(nest.ranges) == 1:
        most = 12 // max(reduction.chains for reduction in found)
        return 1, _evenly(vectors, most)
    rows, vectors = {1: (8, 1), 5: (2, 5)}.get(vectors, (4, 3) if vectors % 3 == 0 or vectors % 2 else (5, 2))
    over = nest.ranges[-2]
    return min(rows, 4) if over.limits else _evenly(over.size, rows), vectors


def _evenly(count: int, most: int) -> int:
    """The size of the fewest pieces, all nearly equal, into which so many things can be parted."""
    return -(-count // -(-count // most))
