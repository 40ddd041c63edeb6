"""Searches by name: the built-in ones, those that users register, and evosax's."""

from collections.abc import Callable, Mapping
from typing import Any

from innately.errors import InputError, suggestion
from innately.search import evosax
from innately.search.base import Search
from innately.search.frozen import FrozenSearch
from innately.search.mirrored import Mirrored

BUILT_IN: dict[str, Callable[..., Any]] = {"mirrored": Mirrored}
RESERVED = ("genetic", "custom")
SEARCHES: dict[str, Callable[..., Any]] = {}


def register_search(name: str, search: Callable[..., Any]) -> None:
    """Let the setting `search` choose a subclass of `Search`, or one of evosax's, by this name.

    Anything that makes one from the keywords `population_size` and `solution` will do, such as a `partial`.
    """
    if not callable(search):
        raise InputError("register a class of search, or a function that makes one")
    if name in RESERVED:
        raise InputError(f"the name {name!r} is taken; choose another")
    SEARCHES[name] = search


def make_search(
    choice: Any, population_size: int, solution: Any, params: Mapping[str, float]
) -> FrozenSearch:
    """The search for a name, for whatever `register_search` takes, or for one that is made already."""
    made = _named(choice) if isinstance(choice, str) else choice
    try:
        made = made(population_size=population_size, solution=solution) if callable(made) else made
    except (AssertionError, TypeError) as error:  # how evosax refuses a size, or asks for more
        raise InputError(
            f"the search cannot be made for a population of {population_size}: {error}"
        ) from None
    if not isinstance(made, Search):
        if not hasattr(made, "num_dims"):
            raise InputError(f"a search must be an innately.Search or evosax's, not {type(made).__name__}")
        made = evosax.Evosax(made, population_size, solution)
    return FrozenSearch(made, population_size, solution, params)


def _named(name: str) -> Callable[..., Any]:
    if name == "custom":
        raise InputError("this run's search was given in Python; give it again, as search=...")
    own = BUILT_IN | SEARCHES
    known = own if name in own else evosax.algorithms() | own
    if name not in known:
        raise InputError(
            f"there is no search {name!r}{suggestion(name, ['genetic', *known])} "
            "For one of your own, first import the file that calls innately.register_search."
        )
    return known[name]
