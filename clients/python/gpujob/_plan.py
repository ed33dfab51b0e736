"""Writes a graph as the steps of one job, fusing as much as the daemon's limits allow."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from numpy.typing import NDArray

from gpujob._dtypes import literal, name_of
from gpujob._graph import (
    LARGE,
    Formula,
    Graph,
    Kind,
    Node,
    Origin,
    Source,
    Steps,
    Variable,
    operands_of,
)
from gpujob._keeping import wide_part
from gpujob._session import Temporary
from gpujob._transport import Json

# The daemon allows a pass 32 arrays, 160 numbers and 1,024 operations, and an expression 16,384
# characters and a depth of 200. One of our operations can become ten of its own.
MAX_INPUTS = 30
MAX_SIZE = 96
MAX_CHARACTERS = 16_000
# The arithmetic of positions doubles with each roll of a roll.
MAX_ROLLS = 2
ROLL_SIZE = 8
# Up to this size, working a shared value out again is taken to cost less than storing it.
MAX_REPEATED_SIZE = 12
# With so many uses, even a small one is stored, unless it is larger than what it is made from.
MANY_USES = 32
# A value so much smaller than what it reads is stored at once, and lets the larger array go.
MAX_PINNED_RATIO = 64

NOTHING: frozenset[Any] = frozenset()
# Looking up an enum's member is slow.
ELEMENTWISE, VIEW, PASS, CHECKED, UPDATE = Kind


@dataclass(slots=True)
class Term:
    text: str
    size: int = 1
    inputs: frozenset[Hashable] = frozenset()  # each view of an array counts as one
    pins: int = 0  # the size of the largest of the job's own arrays that it reads
    names: frozenset[str] = frozenset()  # of the arrays that it reads
    rolls: int = 0  # within each other

    @property
    def fits(self) -> bool:
        return (
            self.size <= MAX_SIZE
            and len(self.inputs) <= MAX_INPUTS
            and self.rolls <= MAX_ROLLS
            and len(self.text) <= MAX_CHARACTERS
        )


def named(name: str, pins: int = 0) -> Term:
    names = frozenset([name])
    return Term(name, 1, names, pins, names)


def leaf(source: Any) -> Term:
    is_named = type(source) is Temporary or type(source) is Variable
    return named(source.name) if is_named else Term(literal(source), 2)


def assignment(out: str, expression: str) -> Json:
    return {"op": "eval", "expr": expression, "out": out}


def giving(out: str, elements: NDArray[Any]) -> Json:
    data = elements.ravel().tolist()
    operand = {"data": data, "dtype": name_of(elements.dtype), "shape": elements.shape}
    return {**assignment(out, "_given"), "vars": {"_given": operand}}


def outline(graph: Graph, names: dict[str, int], *groups: Iterable[Node]) -> list[object]:
    """All that a plan depends on, but for the names of temporaries, which it numbers in `names`."""
    place = dict(zip(graph, count())).__getitem__
    items: list[object] = [[*map(place, group)] for group in groups]
    for node, x in graph.items():
        if type(x) is Formula:
            items.append((x.template, x.kind, x.size, node.origin, *map(place, x.operands)))
        elif type(x) is Temporary:
            items.append((names.setdefault(x.name, len(names)), len(x.name)))
        elif type(x) is Steps:
            wording = object() if x.wording is None else x.wording
            items.append((wording, node.origin, *map(place, x.operands)))
        else:
            items.append(leaf(x).text)
        items += type(node.dtype), node.shape
    return items


class Plan:
    def __init__(
        self,
        graph: Mapping[Node, Source],
        roots: Iterable[Node],
        prefix: str = "",
        own: Iterable[str] = (),
    ) -> None:
        self.steps: list[Json] = []
        self.origins: dict[int | None, Origin] = {}
        self._graph = graph
        self._terms: dict[Node, Term] = {}
        self._locals = (f"{prefix}_t{number}" for number in count())
        self._own = set(own)  # names that nothing outside these steps reads
        self._unwritten: dict[
            Node, None
        ] = {}  # terms that are still to be used, and are in no step
        self._uses = dict.fromkeys(graph, 0) | dict.fromkeys(roots, 1)  # still to be written
        self._repeated: set[Node] = set()  # reached by more than one path
        self._reduced: set[Node] = set()  # on its way to a pass
        self._placed: set[Node] = set()  # read through a view, or written to a region
        self._passed: set[Node] = set()  # to a step that takes only names
        self._is_iteration = False
        uses, repeated, reduced = self._uses, self._repeated, self._reduced
        for node in reversed(list(graph)):
            if type(source := graph[node]) is Formula:
                operands, kind = source.operands, source.kind
            else:
                operands, kind = operands_of(source), None
                if operands and not getattr(source, "takes_expressions", False):
                    self._passed.update(operands)
            for operand in operands:
                uses[operand] += 1
            if uses[node] > 1 or node in repeated:
                repeated.update(operands)
                repeated.add(node)
            if kind is PASS or node in reduced:
                reduced.update(operands)
            if kind is VIEW or kind is UPDATE:
                self._placed.update(operands)

    def write(self, outputs: Mapping[Node, str]) -> None:
        """Adds the steps that give these nodes these names, and any that the roots need."""
        for node, source in self._graph.items():
            self._write_node(node, source, outputs.get(node))

    def expression(self, root: Node) -> str:
        return self._terms[root].text

    def add(self, node: Node, steps: Iterable[Json]) -> None:
        for step in steps:
            self.origins[len(self.steps)] = node.origin
            self.steps.append(step)

    def write_iteration(self, values: Mapping[str, Node]) -> None:
        """Adds a loop's body, which ends by giving these names these values, as if all at once."""
        carried, self._is_iteration = set(values.values()), True
        for node, source in self._graph.items():
            self._write_node(node, source, None)
            if node in carried:
                self._name(node)
        changed = {name: node for name, node in values.items() if self.expression(node) != name}
        for node in changed.values():
            if self.expression(node) in values:
                self._store(node, None)
        for name, node in changed.items():
            self.add(node, [assignment(name, self.expression(node))])

    def _write_node(self, node: Node, source: Source, out: str | None) -> None:
        if type(source) is Formula:
            if source.kind is UPDATE:
                return self._write_update(node, source, out)
            term = self._fuse(source)
            self._terms[node] = term = term if term.fits else self._cut_down(source)
            if out:
                self._store(node, out)
            elif (
                source.kind is CHECKED
                or (source.kind is PASS and node in self._repeated)
                or (self._uses[node] > 1 and self._is_worth_naming(node, source))
                or (term.pins >= LARGE and term.pins >= MAX_PINNED_RATIO * node.size)
            ) and not term.text.isidentifier():
                self._store(node, None)
            else:
                self._unwritten[node] = None
            self._use(source.operands)
        elif type(source) is Steps:
            is_fused = source.takes_expressions and self._length(source) <= MAX_CHARACTERS
            operands = list(map(self.expression if is_fused else self._name, source.operands))
            self.add(node, source.write(self._rename(node, out), *operands))
            self._use(source.operands)
        else:
            self._terms[node] = leaf(source)
            if out:
                self._store(node, out)

    def _length(self, steps: Steps) -> int:
        return sum(len(self.expression(operand)) + 1 for operand in steps.operands)

    def _is_worth_naming(self, node: Node, formula: Formula) -> bool:
        """Of a value that has several uses. A wide one is not, unless it reads one as wide."""
        is_fusible = node not in self._placed and (self._is_iteration or node not in self._reduced)
        is_wanted = (is_fusible and bool(node.shape)) or self._uses[node] >= MANY_USES
        is_wanted &= formula.kind is ELEMENTWISE
        if is_wanted and (self._terms[node].pins >= node.size or not wide_part(node)):
            return True
        return node in self._passed or self._repeated_size(node) > MAX_REPEATED_SIZE

    def _repeated_size(self, node: Node) -> int:
        """The daemon keeps a named value in registers between maps, but seldom between passes."""
        term = self._terms[node]
        if node in self._reduced or (len(term.inputs) == 1 and not term.rolls):
            return term.size
        return (term.size + ROLL_SIZE * term.rolls) * (self._uses[node] - 1)

    def _write_update(self, node: Node, source: Formula, out: str | None) -> None:
        """If nothing else needs the old array, its name is used again, and so is its memory."""
        old, value = source.operands
        name, text = self.expression(old), self.expression(value)
        self._use(source.operands)
        readers = [other for other in self._unwritten if name in self._terms[other].names]
        if name in self._own and not self._uses[old] and all(x.size <= old.size for x in readers):
            for reader in readers:
                self._name(reader)
            self.add(node, [assignment(name + source.template, text)])
            self._terms[node] = self._terms[old]
            if out:
                self._store(node, out)
        else:
            new = self._rename(node, out)
            self.add(node, [assignment(new, name), assignment(new + source.template, text)])

    def _use(self, nodes: Iterable[Node]) -> None:
        uses = self._uses
        for node in nodes:
            uses[node] = left = uses[node] - 1
            if not left:
                self._unwritten.pop(node, None)

    def _rename(self, node: Node, out: str | None) -> str:
        """From now on, the node is known by that name, or else by a new local one."""
        name = out or next(self._locals)
        if not out:
            self._own.add(name)
        self._terms[node] = named(name, 0 if out else node.size)
        self._unwritten.pop(node, None)
        return name

    def _store(self, node: Node, out: str | None) -> None:
        expression = self._terms[node].text
        self.origins[len(self.steps)] = node.origin
        self.steps.append(assignment(self._rename(node, out), expression))

    def _name(self, node: Node) -> str:
        if not self.expression(node).isidentifier():
            self._store(node, None)
        return self.expression(node)

    def _cut_down(self, formula: Formula) -> Term:
        """Stores its operands, from the largest, until it fits."""
        for operand in sorted(formula.operands, key=lambda x: self._terms[x].size)[::-1]:
            self._name(operand)
            if (term := self._fuse(formula)).fits:
                break
        return term

    def _fuse(self, formula: Formula) -> Term:
        size, inputs, names, pins, rolls = formula.size, NOTHING, NOTHING, 0, 0
        texts = []
        for operand in formula.operands:
            term = self._terms[operand]
            texts.append(term.text)
            size += term.size
            inputs = inputs | term.inputs if inputs else term.inputs
            names = names | term.names if names else term.names
            pins = term.pins if term.pins > pins else pins
            rolls = term.rolls if term.rolls > rolls else rolls
        if formula.kind is VIEW:
            rolls += formula.template.startswith("roll(")
            inputs = frozenset([(formula.template, key) for key in inputs])
        elif formula.kind is PASS and len(inputs) <= MAX_INPUTS:
            # A complex product is four real ones.
            is_complex = "c" in [operand.dtype.kind for operand in formula.operands]
            inputs = frozenset([object() for _ in range(4 if is_complex else 1)])
        return Term(formula.template.format(*texts), size, inputs, pins, names, rolls)
