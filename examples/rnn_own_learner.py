"""A convolutional learner trained with RMSprop, tested on words with a consonant that it never heard."""

import flax.linen as nn
import optax

import innately


class Windows(nn.Module):
    """Looks at each two neighbouring segments, wherever they stand."""

    @nn.compact
    def __call__(self, word):
        detect = nn.Dense(6)
        found = sum(nn.tanh(detect(word[t : t + 2].reshape(-1))) for t in range(len(word) - 1))
        return nn.Dense(2)(found)


result = innately.train(
    module=Windows(),
    optimiser=optax.rmsprop,
    patterns={"neighbours": "C1.voi = V1.back and C2.voi = V2.back", "distant": "C1.voi = V2.back"},
    conditions="full",
    withhold_segments="g",
    stop="fixed",
    epochs=10,
    restarts=50,
)
print(result.runs.groupby("pattern")[["accuracy", "forced_choice_new_segments"]].mean())
