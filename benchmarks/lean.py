"""The leanest scalar engine that is still an engine, to compare `Value` with.

It follows the design of Karpathy's microgpt: slots, and local derivatives worked out in the forward
pass. It has no IEEE cases, labels, `no_grad` or higher derivatives.
"""

import math


class Lean:
    __slots__ = ("data", "grad", "inputs", "slopes")

    def __init__(self, data, inputs=(), slopes=()):
        self.data, self.grad = data, 0.0
        self.inputs, self.slopes = inputs, slopes

    def __add__(self, other):
        other = other if isinstance(other, Lean) else Lean(other)
        return Lean(self.data + other.data, (self, other), (1.0, 1.0))

    def __mul__(self, other):
        other = other if isinstance(other, Lean) else Lean(other)
        return Lean(self.data * other.data, (self, other), (other.data, self.data))

    def __pow__(self, n):
        return Lean(self.data**n, (self,), (n * self.data ** (n - 1),))

    def relu(self):
        return Lean(max(self.data, 0.0), (self,), (float(self.data > 0),))

    def tanh(self):
        out = math.tanh(self.data)
        return Lean(out, (self,), (1 - out * out,))

    def __sub__(self, other):
        return self + other * -1

    def __truediv__(self, other):
        return self * other**-1

    __radd__, __rmul__ = __add__, __mul__

    def backward(self):
        order, seen = [], set()

        def visit(node):
            if node not in seen:
                seen.add(node)
                for source in node.inputs:
                    visit(source)
                order.append(node)

        visit(self)
        self.grad = 1.0
        for node in reversed(order):
            for source, slope in zip(node.inputs, node.slopes):  # noqa: B905
                source.grad += slope * node.grad
