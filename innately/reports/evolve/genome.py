"""A network's wiring and weights as heat maps, and its rules as equations if they are few."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import CenteredNorm, ListedColormap

from innately.evo.frontend import input_hertz
from innately.evo.genome import INPUT, ROLES, Genome, unit_subnetworks
from innately.evo.genome_json import subnetwork_names
from innately.evo.models import BUILT_IN
from innately.evo.network import Network
from innately.evo.plasticity import TERMS
from innately.evo.probes.equations import rules_in_use
from innately.reports.evolve.figures import WIDTH
from innately.reports.page import Plot, Table, figure

SYMBOLS = (
    "After each frame of training, a weight w changes by Δw and is clipped to −1…1. a_i is the receiving "
    "unit's activity, a_j the sender's, and l the learning rate. A block is all the connections from one "
    "subnetwork to another."
)
OWN_RULE = (
    "The numbers are the coefficients k that your rule is given, and l is the learning rate. A block is all "
    "the connections from one subnetwork to another."
)
PALETTE = colormaps["Set3"].colors  # type: ignore[attr-defined]
MOST_RULES = len(PALETTE)
MOST_LABELS, MOST_NUMBERED = 24, 26
DIVERGING = colormaps["RdBu_r"].with_extremes(bad="#b9bdc4")


def genome_parts(network: Network) -> list[str | Plot | Table]:
    if not network.genome.connections.any():
        return ["It has no connections."]
    plots = [weights_plot(network), wiring_plot(network)]
    rules, model = rules_in_use(network.genome, network.has_papers_rule), network.config.model
    if len(rules) > MOST_RULES:
        return [*plots, f"Its {len(rules):,} learning rules are in best-genome.json."]
    own = f"The numbers that the model {model} reads. A block is all the connections between two subnetworks."
    symbols = SYMBOLS if network.has_papers_rule else OWN_RULE
    return [*plots, Table(rules, symbols if model == "paper" else own)]


def weights_plot(network: Network) -> Plot:
    """What one life has made of the wiring."""
    genome, owners = network.genome, unit_subnetworks(network.genome)
    order = np.argsort(owners, kind="stable")
    rows, columns = (order[np.isin(owners[order], each)] for each in _ends(genome))
    connected = genome.connections[np.ix_(owners[rows], owners[columns])] > 0
    weights = np.ma.masked_array(network.weights[np.ix_(rows, columns)], ~connected)
    drawing, axes = _grid(network, owners[rows], owners[columns], times=False)
    drawing.colorbar(_cells(axes, weights, cmap=DIVERGING, norm=CenteredNorm()), label="weight", aspect=25)
    caption = (
        "The weights after one life, from each unit along the bottom to each at the side. Red excites, and "
        "blue inhibits." + " Grey is not connected." * (not connected.all())
    )
    return Plot(drawing, caption, "weights")


def wiring_plot(network: Network) -> Plot:
    """What the genome holds: a rule for each block, and a time constant for each subnetwork."""
    genome, (rows, columns) = network.genome, _ends(network.genome)
    blocks = np.ma.masked_equal(genome.connections[np.ix_(rows, columns)], 0)
    drawing, axes = _grid(network, rows, columns, times=True)
    used = np.unique(blocks.compressed())
    if not len(used) or (len(used) <= MOST_RULES and len(columns) <= MOST_NUMBERED):
        shades = np.ma.masked_array(np.searchsorted(used, blocks), blocks.mask)
        _cells(axes, shades, cmap=ListedColormap(PALETTE), vmin=-0.5, vmax=MOST_RULES - 0.5)
        for row, column in zip(*blocks.nonzero(), strict=True):
            axes.text(column, row, blocks[row, column], ha="center", va="center", fontsize=8)
        meaning = "Its number is the rule that it learns by, and a blank is not connected."
    else:
        varied = _most_varied(network, used)
        genes = np.ma.masked_array(genome.rules[blocks.filled(1) - 1, varied], blocks.mask)
        term = f", of {TERMS[varied] or 1}" if network.has_papers_rule else ""
        image = _cells(axes, genes, cmap=DIVERGING, norm=CenteredNorm())
        drawing.colorbar(image, label=f"coefficient k{varied}{term}", aspect=25)
        meaning = "Its colour is the coefficient in which the blocks' rules differ most."
        meaning += " Grey is not connected." * bool(np.ma.is_masked(blocks))
    caption = (
        "The genome's wiring, with each subnetwork's time constant. A cell is a block of connections from a "
        "subnetwork along the bottom to one at the side."
    )
    return Plot(drawing, f"{caption} {meaning}", "wiring")


def _most_varied(network: Network, used: np.ndarray) -> int:
    """The coefficient in which these rules differ most. A rule's last numbers may be a unit's genes."""
    model, spread = BUILT_IN.get(network.config.model), network.genome.rules[used - 1].std(axis=0)
    return int(spread[: max(len(spread) - len(model.genes if model else ()), 1)].argmax())


def _ends(genome: Genome) -> tuple[np.ndarray, np.ndarray]:
    """The receiving and the sending subnetworks: all those of any role that has one."""
    receivers, senders = np.nonzero(genome.connections)
    if not len(senders):
        return np.flatnonzero(genome.roles != INPUT), np.flatnonzero(genome.roles == INPUT)
    rows, columns = (np.flatnonzero(np.isin(genome.roles, genome.roles[e])) for e in (receivers, senders))
    return rows, columns


def _cells(axes: Any, values: np.ndarray, **colours: Any) -> Any:
    return axes.imshow(values, aspect="auto", interpolation="none", **colours)


def _grid(network: Network, rows: np.ndarray, columns: np.ndarray, *, times: bool) -> tuple[Any, Any]:
    """Axes with a cell for each of these subnetworks' numbers, labelled, and with a line between roles."""
    genome, labels = network.genome, _labels(network)
    if times:
        labels = [f"{label}, {ms:.0f} ms" for label, ms in zip(labels, genome.time_constants, strict=True)]
    height = 0.22 * np.clip(len(rows), 6, MOST_LABELS) + (1.5 if times else 1.1)
    drawing, axes = figure(size=(WIDTH, height))
    for axis, line, owners in ((axes.yaxis, axes.axhline, rows), (axes.xaxis, axes.axvline, columns)):
        numbers, starts, sizes = np.unique(owners, return_index=True, return_counts=True)
        middles = starts + (sizes - 1) / 2
        shown = _spaced(middles, len(owners) / MOST_LABELS)
        axis.set_ticks(middles[shown], [labels[n] for n in numbers[shown]], fontsize=8)
        for edge in np.flatnonzero(np.diff(genome.roles[owners])):
            line(edge + 0.5, color="black", lw=1)
    axes.tick_params(length=0)
    axes.tick_params(axis="x", labelrotation=90)
    axes.spines[:].set(visible=True, linewidth=0.5)
    only = {ROLES[role] for role in genome.roles[columns]} == {"input"}
    axes.set(xlabel="from the inputs" if only else "from", ylabel="to")
    return drawing, axes


def _spaced(places: np.ndarray, least: float) -> list[int]:
    """As many of these rising places as can lie so far apart."""
    kept = [0]
    for k, place in enumerate(places):
        if place - places[kept[-1]] >= least:
            kept.append(k)
    return kept


def _labels(network: Network) -> list[str]:
    """Each subnetwork's name or, for an input of the built-in spectrum, its frequency."""
    genome, names = network.genome, subnetwork_names(network.genome)
    hertz, sizes = input_hertz(network.config.frontend), genome.sizes[genome.roles == INPUT]
    own_front_end = network.digests.get("model") or network.equations().spectrum
    if network.hears_audio and not own_front_end and len(hertz) == sizes.sum():
        bands = np.split(hertz, np.cumsum(sizes)[:-1])
        names[: len(sizes)] = [f"{each.mean() / 1000:.1f} kHz" for each in bands]
    return names
