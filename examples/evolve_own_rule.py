"""Evolve the coefficients of your own plasticity rule, here a mixture of Oja's and a covariance rule.

Run it as `python evolve_own_rule.py`. It hears synthetic speech unless you add `corpus="speech/english"`.
"""

import innately


def rule(k, post, pre, w):
    """One weight's change, from its rule's coefficients and the receiver's and the sender's activities."""
    return k[0] * post * (pre - post * w) + k[1] * (post - 0.5) * (pre - 0.5) + k[2] * (0.5 - post)


if __name__ == "__main__":
    result = innately.evolve(
        rule=rule,
        coefficient_count=3,
        coefficients="real",
        fitness="abx",
        first_shortest_ms=5,
        first_longest_ms=40,
        train_seconds=10,
        test_seconds=10,
        generations=300,
        engine="fused",
    )
    print(result)
    print(result.abx)
