"""Put hooks in a Python script, so that `Follower` hears of what its top level does."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass

from port.parity.running.python_syntax import called_name, names_read, names_set, with_steps

FOLLOWER = "_nnport_follower"  # the script's variable that holds it

_TURNS_FOLLOWED = 10  # fewer than R follows, so that R has had each of these values
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_PRINTERS = {"print", "display", "pprint"}
# A view stands for its first argument, or as a method for what it is called on.
_VIEWS = {
    *("round", "around", "float", "str", "repr", "format", "list", "dict", "tabulate", "array2string"),
    *("head", "tail", "describe", "info", "summary", "summary2", "glimpse"),
    *("to_string", "to_markdown", "to_numpy", "tolist", "to_list", "to_dict", "item"),
}
_MAKERS_OF_LITERALS = {
    *("array", "asarray", "dict", "list", "tuple", "set", "frozenset", "float", "sqrt", "log", "exp", "finfo"),
    *("compile", "namedtuple", "partial", "vectorize", "TypeVar", "getLogger"),
}


@dataclass(frozen=True)
class Statement:
    """One statement at the top level. A loop counts as one, and the statements of an `if` or a `with` each do."""

    lines: tuple[int, int]
    reads: frozenset[str]
    sets: dict[str, int]  # each variable, with the last line that sets it
    counters: frozenset[str] = frozenset()
    may_change: frozenset[str] = frozenset()  # in a way that the code does not show, as `clean(table)` may


def only_defines(tree: ast.Module) -> bool:
    """Whether a file has only imports, functions, classes, and literal values that those read."""
    read = set().union(*map(names_read, tree.body))

    def is_definition(node: ast.AST) -> bool:
        match node:
            case ast.Assign(value=value) | ast.AnnAssign(value=value):
                calls = {called_name(part) for part in ast.walk(value or node) if isinstance(part, ast.Call)}
                is_function = isinstance(value, ast.Lambda | ast.Name | ast.Attribute) or bool(
                    calls & {"partial", "vectorize"}
                )
                is_read = all(name in read or name.startswith("__") for name in names_set(node))
                return isinstance(value, ast.Lambda) or (calls <= _MAKERS_OF_LITERALS and (is_function or is_read))
            case ast.Try() | ast.ExceptHandler() | ast.If(test=ast.Name("TYPE_CHECKING")):
                return all(map(is_definition, [*node.body, *getattr(node, "handlers", ())]))
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        return is_docstring or isinstance(node, (*_DEFINITIONS, *_IMPORTS, ast.Pass))

    return all(map(is_definition, tree.body))


def with_hooks(tree: ast.Module) -> tuple[ast.Module, list[Statement]]:
    """The script with its hooks, which name each statement by its position in the list."""
    tree = copy.deepcopy(tree)
    rewriter = _Rewriter(tree)
    tree.body = rewriter.block(tree.body, frozenset())
    _Showing().visit(tree)
    return ast.fix_missing_locations(tree), rewriter.statements


def _hook(method: str, *arguments: ast.expr | str | int | None) -> ast.Call:
    given = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments]
    call = ast.Call(ast.Attribute(ast.Name(FOLLOWER, ast.Load()), method, ast.Load()), given, [])
    return ast.copy_location(call, given[-1]) if hasattr(given[-1], "lineno") else call


def _at(node: ast.expr, statement: ast.stmt) -> ast.expr:
    for part in ast.walk(node):
        ast.copy_location(part, statement)
    return node


class _Rewriter:
    def __init__(self, tree: ast.Module) -> None:
        self.statements: list[Statement] = []
        self._functions = {node.name: names_read(node) for node in tree.body if isinstance(node, _DEFINITIONS)}
        self._globals = {
            node.name: {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}
            for node in tree.body
            if isinstance(node, _DEFINITIONS)
        }
        self._mains = {"main", *_called_as_main(tree)}
        self._loops = 0

    def block(self, body: list[ast.stmt], conditions: frozenset[str]) -> list[ast.stmt]:
        return [new for node in body for new in self._statement(node, conditions)]

    def _statement(self, node: ast.stmt, conditions: frozenset[str]) -> Iterator[ast.stmt]:
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if isinstance(node, ast.FunctionDef) and node.name in self._mains:
            node.body = self.block(node.body, frozenset())
        elif isinstance(node, ast.If | ast.With | ast.Try):
            header = [node.test] if isinstance(node, ast.If) else getattr(node, "items", [])
            within = conditions.union(*map(names_read, header))
            for holder in (node, *getattr(node, "handlers", ())):
                for part in ("body", "orelse", "finalbody"):
                    if hasattr(holder, part):
                        setattr(holder, part, self.block(getattr(holder, part), within))
        elif not (is_docstring or isinstance(node, (*_DEFINITIONS, *_IMPORTS, ast.Global, ast.Pass))):
            number = len(self.statements)
            self.statements.append(self._described(node, conditions))
            yield from self._followed(node, number)
            return
        yield node

    def _followed(self, node: ast.stmt, number: int) -> Iterator[ast.stmt]:
        after = ast.copy_location(ast.Expr(_hook("after", number)), node)
        if isinstance(node, ast.For | ast.While):
            yield self._follow_turns(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return) and node.value:
            is_shown = isinstance(node, ast.Expr | ast.Return) and called_name(node.value) not in _PRINTERS
            value = _viewing(node.value, node.lineno, with_chain=True) if is_shown else _chain(node.value)
            node.value = _hook("assigned", value) if isinstance(node, ast.Assign) else value
        if isinstance(node, ast.Return):  # nothing runs after it
            node.value = _hook("after", number, node.value)
        yield node
        yield after

    def _described(self, node: ast.stmt, conditions: frozenset[str]) -> Statement:
        reads = names_read(node)
        while more := set().union(*(self._functions.get(name, ()) for name in reads - self._mains)) - reads:
            reads |= more
        inner = [part for part in ast.walk(node) if isinstance(part, ast.stmt)]
        sets = {name: part.lineno for part in sorted(inner, key=lambda it: it.lineno) for name in names_set(part)}
        counters = {name for part in inner if isinstance(part, ast.For) for name in names_set(part)}
        calls = [
            part.value for part in inner if isinstance(part, ast.Expr) and called_name(part.value) not in _PRINTERS
        ]
        # A variable is not changed by being plotted, so of a library's method only the receiver is in doubt.
        doubts = (
            call if called_name(call) in self._functions else call.func for call in calls if isinstance(call, ast.Call)
        )
        may_change = set().union(*map(names_read, doubts), *(self._globals.get(name, ()) for name in reads))
        lines = node.lineno, node.end_lineno or node.lineno
        return Statement(lines, frozenset(reads | conditions), sets, frozenset(counters), frozenset(may_change))

    def _follow_turns(self, loop: ast.For | ast.While) -> ast.stmt:
        """Have the first turns run a copy of the body that has hooks. Gives the statement to put before the loop."""
        counter = loop.target.id if isinstance(loop, ast.For) and isinstance(loop.target, ast.Name) else None
        self._loops += 1
        next_turn = f"{FOLLOWER}_{self._loops}"
        is_followed = ast.parse(f"{next_turn}() <= {_TURNS_FOLLOWED}", mode="eval").body
        followed = self._in_turn(copy.deepcopy(loop.body))
        loop.body = [ast.copy_location(ast.If(_at(is_followed, loop), followed, loop.body), loop)]
        start = ast.Assign([ast.Name(next_turn, ast.Store())], _hook("loop", self._loops, counter, loop.lineno))
        return ast.copy_location(start, loop)

    def _in_turn(self, body: list[ast.stmt]) -> list[ast.stmt]:
        followed: list[ast.stmt] = []
        for node in body:
            followed.append(node)
            names = names_set(node)
            match node:
                case ast.For() | ast.While():
                    followed.insert(-1, self._follow_turns(node))
                case ast.If():
                    node.body, node.orelse = self._in_turn(node.body), self._in_turn(node.orelse)
                case ast.With() | ast.Try():
                    node.body = self._in_turn(node.body)
                case ast.Assign(targets=[ast.Subscript() | ast.Attribute()]) if names:
                    node.value = _hook("part", names[0], node.lineno, node.value)
                case ast.Expr(value=ast.Call(args=[item]) as call) if names and not isinstance(item, ast.Starred):
                    call.args = [_hook("part", names[0], node.lineno, item)]
                case ast.Assign() | ast.AugAssign(target=ast.Name()):
                    hooks = (_hook("whole", name, node.lineno, ast.Name(name, ast.Load())) for name in names)
                    followed += [ast.copy_location(ast.Expr(hook), node) for hook in hooks]
        return followed


def _called_as_main(tree: ast.Module) -> Iterator[str]:
    """The functions that a `__main__` block calls for their effect."""
    for node in tree.body:
        if isinstance(node, ast.If) and "__name__" in names_read(node.test) and len(node.body) == 1:
            match node.body[0]:
                case ast.Expr(value=ast.Call(func=ast.Name(id=name))):
                    yield name


def _chain(node: ast.expr) -> ast.expr:
    return with_steps(node, lambda step, line: _hook("step", line, called_name(step), step))


def _viewing(node: ast.expr, line: int, *, with_chain: bool = False) -> ast.expr:
    """`node` with a hook around each value that it shows, and around each view of that value."""

    def inside(part: ast.expr) -> ast.expr:
        return _viewing(part, line, with_chain=with_chain)

    match node:
        case ast.Constant() | ast.Starred():
            return node
        case ast.JoinedStr(values=parts):
            for part in parts:
                if isinstance(part, ast.FormattedValue):
                    part.value = inside(part.value)
            return node
        case ast.BinOp(left=ast.Constant(str()) | ast.JoinedStr(), right=right):
            node.left = inside(node.left)
            if isinstance(right, ast.Tuple):
                right.elts = list(map(inside, right.elts))
            else:
                node.right = inside(right)
            return node
        case ast.Call(func=ast.Attribute(value=ast.Constant(str()), attr="format")):
            node.args = list(map(inside, node.args))
            return node
        case ast.Call(func=ast.Attribute(value=holder) as method) if method.attr in _VIEWS and not _is_module(holder):
            method.value = inside(holder)
        case ast.Call(args=[first, *rest]) if called_name(node) in _VIEWS:
            node.args = [inside(first), *rest]
        case ast.Attribute(value=holder, attr="shape" | "values"):
            node.value = inside(holder)
        case _ if with_chain:
            node = _chain(node)
    place = f"{node.lineno}:{node.col_offset}:{node.end_col_offset}"
    return _hook("show", place, node.id if isinstance(node, ast.Name) else None, line, node)


def _is_module(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in ("np", "numpy", "pd", "stats")


class _Showing(ast.NodeTransformer):
    """What is printed is shown, wherever that is."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if called_name(node) in _PRINTERS and not any(keyword.arg == "file" for keyword in node.keywords):
            node.args = [_viewing(argument, node.lineno, with_chain=True) for argument in node.args]
        return node
