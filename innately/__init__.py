"""A population simulator for asking which biases in learning speech are built in."""
