import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from arclab.encoders.lstm import Bidirectional, recur, recurrence

RNG = np.random.default_rng(0)
CONTINUES = np.array([[0, 1, 1, 0, 1, 1, 1], [0, 0, 1, 1, 1, 1, 0]], bool).T[..., None]


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def test_the_hand_made_gradient_is_the_automatic_one():
    weight, gates, direction = normal(3, 12), normal(7, 2, 12), normal(7, 2, 3)

    def gradients(function):
        loss = jax.grad(lambda *x: jnp.vdot(function(*x, CONTINUES), direction), (0, 1))
        return jax.jit(loss)(weight, gates)

    for ours, automatic in zip(gradients(recur), gradients(recurrence), strict=True):
        np.testing.assert_allclose(ours, automatic, atol=1e-5)


def test_a_sentence_in_a_row_gets_the_states_of_equinoxs_lstm():
    layer = jax.eval_shape(lambda: Bidirectional(4, 3, jax.random.key(0)))
    layer, x = jax.tree.map(lambda like: normal(*like.shape), layer), normal(7, 2, 4)
    states = jax.jit(Bidirectional.__call__)(layer, x, CONTINUES)

    def reference(lstm, sentence):
        def in_its_order(gates):
            input_gate, forget_gate, output_gate, candidate = np.split(gates, 4)
            return np.concatenate([input_gate, forget_gate, candidate, output_gate])

        cell = eqx.tree_at(
            lambda cell: (cell.weight_ih, cell.weight_hh, cell.bias),
            jax.eval_shape(lambda: eqx.nn.LSTMCell(4, 3, key=jax.random.key(0))),
            (
                in_its_order(lstm.from_input.weight.T),
                in_its_order(lstm.weight.T),
                in_its_order(lstm.from_input.bias) + np.repeat([0, 1, 0, 0], 3),
            ),
        )
        states = [(np.zeros(3), np.zeros(3))]
        for word in sentence:
            states.append(jax.jit(eqx.nn.LSTMCell.__call__)(cell, word, states[-1]))
        return np.array([h for h, _ in states[1:]])

    for place in (np.s_[:3, 0], np.s_[3:, 0], np.s_[1:6, 1]):
        backward = reference(layer.backward, x[place][::-1])[::-1]
        expected = np.hstack([reference(layer.forward, x[place]), backward])
        np.testing.assert_allclose(np.asarray(states)[place], expected, atol=1e-5)
