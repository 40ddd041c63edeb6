"""The models that the setting `model` can name. A built-in one has a file here, and a line in `BUILT_IN`."""

from innately.errors import InputError, suggestion
from innately.evo.listener import Listener
from innately.evo.models.bcm import BCM
from innately.evo.models.foldiak import Foldiak
from innately.evo.models.strong import Strong
from innately.evo.models.tuning import Tuning

BUILT_IN: dict[str, Listener] = {
    "paper": Listener(),
    "strong": Strong(),
    "tuning": Tuning(),
    "bcm": BCM(),
    "foldiak": Foldiak(),
}
MODELS = dict(BUILT_IN)


def register_model(name: str, model: Listener | type[Listener]) -> None:
    """Let the setting `model` choose a subclass of `Listener`, or an instance of one, by this name."""
    instance = model() if isinstance(model, type) and issubclass(model, Listener) else model
    if not isinstance(instance, Listener):
        raise InputError("a model must be a subclass of innately.Listener, or an instance of one")
    if name == "paper":
        raise InputError("the name 'paper' belongs to the built-in model; choose another")
    MODELS[name] = instance


def model_named(name: str) -> Listener:
    if name not in MODELS:
        raise InputError(
            f"there is no model {name!r}{suggestion(name, MODELS)} "
            "For one of your own, first import the file that calls innately.register_model."
        )
    return MODELS[name]
