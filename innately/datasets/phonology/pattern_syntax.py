"""The parser of patterns.

pattern    = operands joined by `or`, `xor` and `and`, which bind ever more tightly
operand    = `not` operand | ( pattern ) | agree(tier) | alternate(tier) | all(comparison)
           | any(comparison) | count(comparison) relation number | comparison
comparison = reference relation (reference | + | - | 0 | number | "segment") | [+ | -] reference
reference  = (C | V | X) [natural class] [position] [. feature]
"""

from functools import reduce

import numpy as np

from innately.datasets.phonology import patterns
from innately.datasets.phonology.patterns import Pattern, Reference, Test, Value
from innately.datasets.phonology.tokens import SIGN_VALUES, Scanner
from innately.datasets.phonology.words import WordList
from innately.errors import suggestion

DEEPEST = 40
_CONNECTIVES = [
    (r"(?i:or\b)|\|\|?", np.logical_or),
    (r"(?i:xor\b)", np.logical_xor),
    (r"(?i:and\b)|&&?", np.logical_and),
]
_FUNCTIONS = ("agree", "alternate", "all", "any", "count")
_RELATION = r"[=!<>]=|[=≠<>≤≥]"
_NUMBER = r"[-+]?\d{1,9}(\.\d{1,9})?"


def parse_pattern(text: str) -> Pattern:
    """The pattern of an expression such as `C1.voi = V2.back` or `agree(V.back) and not +C1.nasal`."""
    scanner = Scanner(text, "pattern")
    test = _joined(scanner, 0, 0)
    if word := scanner.take(r"\w+"):
        raise scanner.mistake(
            f"{word[0]!r} joins nothing{suggestion(word[0], ['and', 'or', 'xor'])}", word.start()
        )
    scanner.expect("$", "'and', 'or', 'xor' or the end")
    return Pattern(text, test)


def _joined(scanner: Scanner, level: int, depth: int) -> Test:
    if level == len(_CONNECTIVES):
        return _operand(scanner, depth)
    connective, join = _CONNECTIVES[level]
    tests = [_joined(scanner, level + 1, depth)]
    while scanner.take(connective):
        tests.append(_joined(scanner, level + 1, depth))
    return tests[0] if len(tests) == 1 else lambda words: reduce(join, (test(words) for test in tests))


def _operand(scanner: Scanner, depth: int) -> Test:
    if depth > DEEPEST:
        raise scanner.mistake(f"nested more deeply than the limit of {DEEPEST}")
    if scanner.take(r"(?i:not\b)|[!~¬]"):
        negated = _operand(scanner, depth + 1)
        return lambda words: ~negated(words)
    if scanner.take(r"\("):
        test = _joined(scanner, 0, depth + 1)
        scanner.expect(r"\)", "'and', 'or', 'xor' or a closing bracket")
        return test
    if call := scanner.take(r"(\w+) *\("):
        return _call(scanner, call[1].lower(), call.start())
    return patterns.some(_comparison(scanner, along_tier=False))


def _call(scanner: Scanner, name: str, start: int) -> Test:
    if name not in _FUNCTIONS:
        hint = (
            "; use 'not agree(…)' or 'alternate(…)'" if name == "disagree" else suggestion(name, _FUNCTIONS)
        )
        raise scanner.mistake(f"there is no function {name!r}{hint}", start)
    if name in ("agree", "alternate"):
        tier = _reference(scanner, along_tier=True)
        if tier.place is not None:
            raise scanner.mistake(f"{name} takes a whole tier, as in {name}(V.back)", tier.start)
        scanner.expect(r"\)", "a closing bracket")
        return patterns.neighbours(tier, agreeing=name == "agree")
    truths = _comparison(scanner, along_tier=True)
    scanner.expect(r"\)", "a closing bracket")
    if name != "count":
        return patterns.every(truths) if name == "all" else patterns.some(truths)
    relation = scanner.expect(_RELATION, "a comparison such as >= 2")[0]
    amount = _constant(float(scanner.expect(_NUMBER, "a number")[0]))
    return patterns.some(patterns.compare(patterns.count(truths), relation, amount))


def _comparison(scanner: Scanner, along_tier: bool) -> Value:
    sign = scanner.take(r"[-+]")
    left = _reference(scanner, along_tier)
    relation = None if sign else scanner.take(_RELATION)
    if relation and left.feature is None and relation[0] not in ("=", "==", "!=", "≠"):
        raise scanner.mistake("segments have no order; name a feature, as in C1.son", relation.start())
    if relation:
        return patterns.compare(left, relation[0], _other_side(scanner, left, along_tier))
    if left.feature is None:
        raise scanner.mistake("expected a feature, as in C1.voice")
    return patterns.compare(left, "=", _constant(SIGN_VALUES[sign[0]] if sign else 1.0))


def _other_side(scanner: Scanner, left: Reference, along_tier: bool) -> Value:
    start = scanner.position
    if left.feature is None and (segment := scanner.take(r"""["'“‘/](.+?)["'”’/]""")):
        return _segment(scanner, segment[1], start)
    if left.feature is not None and (
        value := scanner.take(_NUMBER) or scanner.take(r"[-+](?![CVXcvx][-\d\[.])")
    ):
        return _constant(SIGN_VALUES.get(value[0]) or float(value[0]))
    opposite = left.feature is not None and scanner.take("-")
    right = _reference(scanner, along_tier)
    if (left.feature is None) != (right.feature is None):
        raise scanner.mistake("a segment cannot be compared with a feature", start)
    if left.place is None and right.place is None and (left.tier, left.signs) != (right.tier, right.signs):
        raise scanner.mistake("two different tiers cannot be compared segment by segment", start)
    return (lambda words: -right(words)) if opposite else right


def _reference(scanner: Scanner, along_tier: bool) -> Reference:
    tier = scanner.expect(r"([CVXcvx])(?![^\W\d])(\[)?", "a position such as C1.voice, V2.back or X-1.nasal")
    signs = scanner.signed_features() if tier[2] else []
    place = scanner.take(r"-?\d{1,4}")
    if place and int(place[0]) == 0:
        raise scanner.mistake("positions count from 1, or back from -1", place.start())
    if not place and not along_tier:
        raise scanner.mistake("expected a position, as in V1; a whole tier goes in agree(), all() or any()")
    feature = scanner.expect(r"\w+", "the name of a feature") if scanner.take(r"\.") else None
    return Reference(
        scanner, tier.start(), tier[1].upper(), signs, int(place[0]) if place else None,
        feature[0] if feature else None, feature.start() if feature else 0,
    )  # fmt: skip


def _constant(value: float) -> Value:
    return lambda words: np.full((1, 1), value, np.float32)


def _segment(scanner: Scanner, name: str, start: int) -> Value:
    def row(words: WordList) -> np.ndarray:
        with scanner.pointing_at(start):
            return np.full((1, 1), words.table.segment_names.index(name))

    return row
