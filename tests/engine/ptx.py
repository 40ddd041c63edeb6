"""A small interpreter of PTX, so that the GPU's code can be run where there is no GPU.

Each thread is a generator that pauses at a shuffle until the rest of its team arrives there, and at a
barrier until the rest of its block does. In between, one thread runs at a time, so a missing barrier shows.
"""

import functools
import operator
import re

import numpy as np

TYPES = {
    f"{letter}{bits}": np.dtype(f"{kind}{bits // 8}")
    for letter, kind in ("uu", "bu", "si")
    for bits in (16, 32, 64)
}
TYPES |= {"f32": np.dtype("f4"), "pred": np.dtype("u1")}
ARITHMETIC = {
    "mov": lambda a: a,
    "cvta": lambda a: a,
    "neg": operator.neg,
    "not": operator.invert,
    "abs": abs,
    "sqrt": np.sqrt,
    "rcp": lambda a: 1 / a,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda a, b: a / b if a.dtype.kind == "f" else type(a)(int(int(a) / int(b))),
    "rem": lambda a, b: type(a)(np.fmod(a, b)),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "bfe": lambda a, start, count: (
        a << type(a)(8 * a.itemsize - start - count) >> type(a)(8 * a.itemsize - count)
    ),
    "max": np.maximum,
    "min": np.minimum,
    "mad": lambda a, b, c: a * b + c,
    "fma": lambda a, b, c: np.float32(np.longdouble(a) * b + c),
}
WARP = 32


class Thread:
    def __init__(self, buffers, registers):
        self.buffers = buffers  # an address is 2⁴⁰ times a buffer's number, plus an offset in bytes
        self.registers = registers  # and the addresses of the kernel's own arrays

    def get(self, name, kind):
        bits = (
            self.registers[name]
            if name in self.registers
            else int(name[2:], 16)
            if name[:2] == "0f"
            else int(name, 0)
        )
        return np.dtype(f"u{kind.itemsize}").type(bits % 256**kind.itemsize).view(kind)

    def access(self, parts, text):
        (base, offset, names), kind = _operands(text), TYPES[parts[-1]]
        if "param" in parts:
            self.registers[names[0]] = int(base.rsplit("_", 1)[1]) << 40
            return
        number, start = divmod(self.registers[base] + int(offset or 0), 2**40)
        size = kind.itemsize * len(names)
        assert start % size == 0 and start + size <= self.buffers[number].nbytes, f"bad address in {text}"
        memory = self.buffers[number].reshape(-1).view("u1")[start : start + size].view(kind)
        for k, name in enumerate(names):
            if parts[0] == "st":
                memory[k] = self.get(name, kind)
            else:
                self.registers[name] = int(memory[k].view("u4") if kind.kind == "f" else memory[k]) % 2**64

    def compute(self, parts, names):
        op, kind = parts[0], TYPES[parts[-1]]
        if op == "cvt":
            assert not {"rzi", "rni", "rmi", "rpi"} & set(parts)
            return self.get(names[0], kind).astype(TYPES[parts[-2]])
        if op == "selp":
            return self.get(names[0 if self.registers[names[2]] else 1], kind)
        values = [self.get(name, kind) for name in names]
        if op == "setp":
            unordered, test = np.isnan(values).any(), parts[1]
            if test in ("nan", "num"):
                return np.uint8(unordered == (test == "nan"))
            return np.uint8(len(test) == 3 if unordered else getattr(operator, test[:2])(*values))
        if "hi" in parts:
            return kind.type(int(values[0]) * int(values[1]) >> 8 * kind.itemsize)
        if "wide" in parts:
            return np.int64(values[0]) * np.int64(values[1]) + sum(
                self.get(n, TYPES["s64"]) for n in names[2:]
            )
        if kind.kind == "f":
            assert op not in ("max", "min") or "NaN" in parts, "this would swallow NaN"
            assert op not in ("add", "sub", "mul", "div") or "rn" in parts, "this may be contracted"
        result = ARITHMETIC[op](*values)
        return result & 1 if parts[-1] == "pred" else result

    def run(self, lines, labels):
        line_number = 0
        while lines[line_number] != "ret;":
            guard, negated, opcode, text, parts, names = _parsed(lines[line_number])
            line_number += 1
            if opcode[0] == "$" or (guard and bool(self.registers[guard.lstrip("!")]) == bool(negated)):
                continue
            if parts[0] == "bra":
                line_number = labels[names[0] + ":"]
            elif parts[0] == "bar":
                yield line_number, None, None, None
            elif parts[0] in ("ld", "st"):
                self.access(parts, text)
            elif parts[0] == "shfl":
                value, choice, clamp, team = (int(self.get(name, TYPES["u32"])) for name in names[1:])
                lane, segment = self.registers["%tid.x"], clamp >> 8
                source = lane ^ choice if "bfly" in parts else lane & segment | choice & ~segment
                self.registers[names[0]] = yield line_number, team, source, value
            else:
                given = (self.registers.get(name, name) for name in names[1:])
                self.registers[names[0]] = _result(opcode, *given)


@functools.lru_cache(1 << 16)
def _result(opcode, *operands):
    """An instruction's bits, from its literals and its registers' bits. Threads repeat each other a lot."""
    names = [x if isinstance(x, str) else f"%{k}" for k, x in enumerate(operands)]
    registers = {name: x for name, x in zip(names, operands, strict=True) if name != x}
    value = Thread([], registers).compute(opcode.split("."), names)
    return int(value.view(f"u{value.itemsize}"))


@functools.cache
def _parsed(line):
    guard, negated, opcode, text = re.match(r"(?:@((!?)%p\d+) )?(\S+)\s*(.*)", line).groups()
    return guard, negated, opcode, text, opcode.split("."), re.findall(r"[%$\w.\-]+", text)


@functools.cache
def _operands(text):
    base, offset = re.search(r"\[([%\w]+)\+?(-?\d*)\]", text).groups()
    return base, offset, re.findall(r"%\w+|0f\w+|-?\d+", re.sub(r"\[.*\]", "", text))


def _own_arrays(ptx):
    """The kernel's constants, and its shared memory, which starts as NaN."""
    arrays = {}
    for space, name, size, values in re.findall(
        r"\.(global|shared) .*\.b8 (\w+)\[(\d+)\](?: = \{(.*)\})?;", ptx
    ):
        arrays[name] = np.full(int(size), 255 * (space == "shared"), "u1")
        given = re.findall(r"\d+", values)
        arrays[name][: len(given)] = given
    return arrays


def run(ptx, buffers, blocks):
    """Launch the kernel on NumPy arrays."""
    lines = [line.split("//")[0].strip() for line in ptx[ptx.index("\n{") + 2 : ptx.rindex("}")].splitlines()]
    lines = [line for line in lines if line and line[0] != "."]
    labels, size = {line: k for k, line in enumerate(lines)}, int(re.search(r"\.maxntid (\d+)", ptx)[1])
    for block in range(blocks):
        own = _own_arrays(ptx)
        registers = {name: len(buffers) + k << 40 for k, name in enumerate(own)} | {"%ctaid.x": block}
        memory = [*buffers, *own.values()]
        threads = [Thread(memory, registers | {"%tid.x": k}).run(lines, labels) for k in range(size)]
        replies = dict.fromkeys(range(size))
        while replies:
            waiting = {k: pause for k, reply in replies.items() if (pause := _resume(threads[k], reply))}
            if any(team is None for _, team, _, _ in waiting.values()):
                assert len(waiting) == size and len(set(waiting.values())) == 1, "threads part at a barrier"
                replies = dict.fromkeys(reversed(waiting))
                continue
            for lane, (place, team, source, _) in waiting.items():
                assert team >> lane & team >> source & 1
                assert all(waiting[other][:2] == (place, team) for other in range(WARP) if team >> other & 1)
            replies = {lane: waiting[source][3] for lane, (_, _, source, _) in waiting.items()}


def _resume(thread, reply):
    try:
        with np.errstate(all="ignore"):
            return thread.send(reply)
    except StopIteration:
        return None
