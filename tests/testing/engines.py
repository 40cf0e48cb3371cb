"""Right scalar engines in several styles, as source, so that a test can plant a slip in one."""

import math

import numpy as np

CLOSURES = """
class V:
    def __init__(self, data, inputs=()):
        self.data, self.grad, self._prev, self._backward = data, 0, set(inputs), lambda: None
    def __add__(self, other):
        other = other if isinstance(other, V) else V(other)  # add
        out = V(self.data + other.data, (self, other))
        def _backward():
            self.grad += out.grad
            other.grad += out.grad
        out._backward = _backward
        return out
    def __mul__(self, other):
        other = other if isinstance(other, V) else V(other)
        out = V(self.data * other.data, (self, other))
        def _backward():
            self.grad += other.data * out.grad
            other.grad += self.data * out.grad
        out._backward = _backward
        return out
    def unary(self, data, slope):
        out = V(data, (self,))
        def _backward():
            self.grad += slope * out.grad
        out._backward = _backward
        return out
    def __pow__(self, n):
        assert isinstance(n, (int, float))
        return self.unary(self.data**n, n * self.data ** (n - 1))
    def relu(self): return self.unary(max(self.data, 0), self.data >= 0)
    def exp(self): return self.unary(math.exp(self.data), math.exp(self.data))
    def tanh(self):
        t = (math.exp(2 * self.data) - 1) / (math.exp(2 * self.data) + 1)
        out = V(t, (self,))
        def _backward():
            self.grad += (1 - t**2) * out.grad
        out._backward = _backward
        return out
    def sigmoid(self): return 1 / (1 + (-self).exp())
    def __neg__(self): return self * -1
    def __radd__(self, other): return self + other
    def __rmul__(self, other): return self * other
    def __sub__(self, other): return self + (-other)
    def __rsub__(self, other): return other + (-self)
    def __truediv__(self, other): return self * other**-1
    def __rtruediv__(self, other): return other * self**-1
    def backward(self):
        order, seen = [], set()
        def visit(node):
            if node not in seen:
                seen.add(node)
                for x in node._prev: visit(x)
                order.append(node)
        visit(self)
        self.grad = 1
        for node in reversed(order): node._backward()
"""

SLOTS = """
class V:
    __slots__ = ("data", "grad", "inputs", "slopes")
    def __init__(self, data, inputs=(), slopes=()):
        self.data, self.grad, self.inputs, self.slopes = data, 0, inputs, slopes
    def __add__(self, other):
        other = other if isinstance(other, V) else V(other)
        return V(self.data + other.data, (self, other), (1, 1))
    def __mul__(self, other):
        other = other if isinstance(other, V) else V(other)
        return V(self.data * other.data, (self, other), (other.data, self.data))
    __radd__, __rmul__ = __add__, __mul__
    def __pow__(self, n): return V(self.data**n, (self,), (n * self.data ** (n - 1),))
    def log(self): return V(math.log(self.data), (self,), (1 / self.data,))
    def sqrt(self): return self**0.5
    def sin(self): return V(math.sin(self.data), (self,), (math.cos(self.data),))
    def cos(self): return V(math.cos(self.data), (self,), (-math.sin(self.data),))
    def __abs__(self): return V(abs(self.data), (self,), (self.data / abs(self.data),))
    def relu(self): return V(max(0, self.data), (self,), (float(self.data > 0),))
    def backward(self):  # with no recursion: a node is ready once all its users have been
        waiting, stack = {}, [self]
        while stack:
            for x in stack.pop().inputs:
                waiting[id(x)] = waiting.get(id(x), 0) + 1
                if waiting[id(x)] == 1: stack.append(x)
        self.grad, ready = 1, [self]
        while ready:
            node = ready.pop()
            for x, slope in zip(node.inputs, node.slopes):
                x.grad += slope * node.grad
                waiting[id(x)] -= 1
                if waiting[id(x)] == 0: ready.append(x)
"""

PATHS = """
class V:  # only + and *, no plain numbers, and one recursive call for every path
    def __init__(self, data, edges=()):
        self.data, self.grad, self.edges = data, None, edges
    def __add__(self, other): return V(self.data + other.data, [(self, 1), (other, 1)])
    def __mul__(self, other):
        return V(self.data * other.data, [(self, other.data), (other, self.data)])
    def backward(self, g=1.0):
        self.grad = (self.grad or 0) + g
        for x, slope in self.edges: x.backward(g * slope)
"""

FLOAT32 = SLOTS.replace("= data, 0, inputs", "= np.float32(data), np.float32(0), inputs")


def engine(source, *slip):
    """The class, with the text slip[0] replaced by slip[1]."""
    assert not slip or slip[0] in source
    names = {"math": math, "np": np}
    exec(source.replace(*slip) if slip else source, names)
    return names["V"]
