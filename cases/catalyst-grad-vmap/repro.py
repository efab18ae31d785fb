"""Differentiate a batch of one-qubit circuits in the form that the argument picks: -sin(x)."""

import sys

import catalyst
import jax.numpy as jnp
import pennylane as qml


@qml.qnode(qml.device("lightning.qubit", wires=1))
def circuit(x):
    qml.RX(x, wires=0)
    return qml.expval(qml.PauliZ(0))


def batched(x):
    return catalyst.vmap(circuit)(x)


def total(x):
    return jnp.sum(batched(x))


FORMS = {
    "forward": lambda x: catalyst.qjit(batched)(x),
    "grad-of-qjit": lambda x: catalyst.grad(catalyst.qjit(total))(x),
    "qjit-jacobian": lambda x: jnp.diag(catalyst.qjit(catalyst.jacobian(batched))(x)),
    "qjit-grad-sum": lambda x: catalyst.qjit(catalyst.grad(total))(x),
    "vmap-of-grad": lambda x: catalyst.qjit(catalyst.vmap(catalyst.grad(circuit)))(x),
    "finite-differences": lambda x: catalyst.qjit(catalyst.grad(total, method="fd"))(x),
}

print(FORMS[sys.argv[1]](jnp.array([0.1, 0.2, 0.3])).tolist())
