"""Experiments on an evolved genome: how good its code is, how it works, and how much of it is innate."""
