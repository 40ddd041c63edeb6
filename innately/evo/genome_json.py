"""Genomes as JSON that a person can read and edit, with a line for each subnetwork and each rule."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from innately.errors import InputError, suggestion
from innately.evo.config import LONGEST_MS, MOST_BANDS, MOST_RULES, MOST_UNITS, SHORTEST_MS
from innately.evo.genome import ROLES, Genome, trim, typed, unstack
from innately.settings import Settings

Coefficients = Annotated[list[Annotated[float, Field(ge=-1e6, le=1e6)]], Field(min_length=1, max_length=64)]


class _Subnetwork(Settings):
    name: str
    role: Literal["input", "hidden", "output"]
    size: int = Field(ge=1, le=MOST_UNITS)
    time_constant_ms: float = Field(ge=SHORTEST_MS, le=LONGEST_MS)
    projects_to: dict[str, Annotated[int, Field(ge=1)]] = Field(default_factory=dict)


class _Genome(Settings):
    subnetworks: list[_Subnetwork] = Field(max_length=MOST_BANDS + MOST_UNITS)
    rules: list[Coefficients] = Field(min_length=1, max_length=MOST_RULES)

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        inputs, hidden, outputs = (sum(s.size for s in self.subnetworks if s.role == role) for role in ROLES)
        if not 1 <= inputs <= MOST_BANDS:
            raise ValueError(f"a genome needs from 1 to {MOST_BANDS:,} input units, one for each band")
        if not outputs or hidden + outputs > MOST_UNITS:
            raise ValueError(f"a genome needs an output, and at most {MOST_UNITS} hidden and output units")
        if len(set(map(len, self.rules))) > 1:
            raise ValueError("every rule needs the same number of coefficients")
        return self

    @model_validator(mode="after")
    def _check_links(self) -> Self:
        names = Counter(subnetwork.name for subnetwork in self.subnetworks)
        for sender in self.subnetworks:
            if names[sender.name] > 1:
                raise ValueError(f"two subnetworks are named {sender.name!r}")
            for name, rule in sender.projects_to.items():
                if name not in names:
                    raise ValueError(
                        f"{sender.name!r} projects to an unknown {name!r}{suggestion(name, names)}"
                    )
                if rule > len(self.rules):
                    raise ValueError(f"{sender.name!r} uses rule {rule}, but there are {len(self.rules)}")
        return self

    def arrays(self) -> Genome:
        ordered = sorted(self.subnetworks, key=lambda subnetwork: ROLES.index(subnetwork.role))
        connections = [
            [sender.projects_to.get(receiver.name, 0) for sender in ordered] for receiver in ordered
        ]
        genes = [(ROLES.index(each.role), each.size, each.time_constant_ms) for each in ordered]
        roles, sizes, time_constants = zip(*genes, strict=True)
        return typed(Genome(roles, sizes, time_constants, connections, self.rules, len(self.rules)))


class _File(Settings):
    format: Literal[1] = 1
    model: str | None = None
    note: str | None = None
    genomes: list[_Genome] = Field(min_length=1)


def genomes_from_json(text: str, source: str = "the genomes", model: str | None = None) -> list[Genome]:
    """The genomes in a JSON text, unless it names a model other than `model`. `source` is for messages."""
    try:
        file = _File.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(": ".join(filter(None, [source, place, cause]))) from None
    if model and file.model and model != file.model:
        raise InputError(f"{source} evolved under the model {file.model!r}, but the settings have {model!r}")
    genomes = [genome.arrays() for genome in file.genomes]
    if len({genome.rules.shape[1] for genome in genomes}) > 1:
        raise InputError(f"{source}: every genome's rules need the same number of coefficients")
    return genomes


def genomes_to_json(genomes: Sequence[Genome], note: str | None = None, model: str = "paper") -> str:
    """A JSON text from which `genomes_from_json` gets the same genomes, bit for bit."""
    fields = {"format": 1, "model": None if model == "paper" else model, "note": note}
    head = ", ".join(f'"{name}": {json.dumps(value)}' for name, value in fields.items() if value)
    return f'{{{head}, "genomes": [\n' + ",\n".join(_text(trim(genome)) for genome in genomes) + "\n]}\n"


def checked(genomes: Genome | Sequence[Genome], source: str) -> list[Genome]:
    """One genome, a population or a list, as a list of genomes that pass the checks of a file."""
    if isinstance(genomes, Genome):
        genomes = [genomes] if np.ndim(genomes.roles) == 1 else unstack(genomes)
    if not all(isinstance(genome, Genome) and np.ndim(genome.roles) == 1 for genome in genomes):
        raise InputError(
            f"{source} must be a Genome or a list of them; genomes_from_json reads a file's text"
        )
    return genomes_from_json(genomes_to_json(genomes), source) if genomes else []


def subnetwork_names(genome: Genome) -> list[str]:
    """Such as `input 1`, `hidden 2` and `output 8`."""
    roles = trim(genome).roles.tolist()
    return [f"{ROLES[role]} {place - roles.index(role) + 1}" for place, role in enumerate(roles)]


def _text(genome: Genome) -> str:
    names = subnetwork_names(genome)
    subnetworks = [
        {
            "name": name,
            "role": ROLES[genome.roles[place]],
            "size": int(genome.sizes[place]),
            "time_constant_ms": _shortest(genome.time_constants[place]),
            "projects_to": {
                names[row]: int(rule) for row, rule in enumerate(genome.connections[:, place]) if rule
            },
        }
        for place, name in enumerate(names)
    ]
    rules = [[_shortest(k) for k in rule] for rule in genome.rules]
    return f'  {{"subnetworks": [\n{_lines(subnetworks)}\n  ], "rules": [\n{_lines(rules)}\n  ]}}'


def _lines(items: list[Any]) -> str:
    return ",\n".join(f"    {json.dumps(item)}" for item in items)


def _shortest(number: np.float32) -> float:
    return int(number) if number.is_integer() else float(str(number))
