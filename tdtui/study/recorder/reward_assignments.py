"""Find where a script replaces, or adds to, the reward that `step` returned."""

import ast
import re

REWARD_NAME = re.compile(r"(?i)rew|shap|(^|_)r\d*(_|$)")
STATISTIC_NAME = re.compile(r"(?i)tot|sum|cum|ep|avg|mean|all|best|max|last|prev|list|hist|rewards")
TARGET_OPERAND_NAME = re.compile(
    r"(?i)gamma|disc|val|targ|next|max|best|old|curr|pred|estim|future|table|(?<![a-z])[qv]"
)


def find_reward_assignment(tree: ast.AST) -> int | None:
    """Return the first line that reassigns the reward, derives another from it, or adds a term."""
    assignments = [
        (node, target)
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign | ast.AugAssign)
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
    ]
    reward_names = {
        ast.unparse(target.elts[1])
        for node, target in assignments
        if _is_step_call(node.value) and isinstance(target, ast.Tuple) and len(target.elts) > 1
    }
    lines = [
        node.lineno
        for node, target in assignments
        if isinstance(target, ast.Name | ast.Attribute)
        and _is_reward(ast.unparse(target), node, reward_names)
    ]
    lines += [
        node.lineno
        for node in ast.walk(tree)
        if isinstance(node, ast.BinOp) and _has_extra_term(node, reward_names | {"reward"})
    ]
    return min(lines, default=None)


def _list_terms(node: ast.AST) -> list[str]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        return _list_terms(node.left) + _list_terms(node.right)
    return [ast.unparse(node)]


def _has_extra_term(node: ast.BinOp, reward_names: set[str]) -> bool:
    """Return whether a sum holds more than the reward, the bootstrap value and the estimate."""
    terms = _list_terms(node)
    others = [term for term in terms if term not in reward_names]
    operand_count = sum(bool(TARGET_OPERAND_NAME.search(term)) for term in others)
    return len(others) < len(terms) and 0 < operand_count < len(others)


def _is_step_call(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "step"


def _is_reward(name: str, node: ast.Assign | ast.AugAssign, reward_names: set[str]) -> bool:
    if name in reward_names:
        return name != "_" or isinstance(node, ast.AugAssign)
    if isinstance(node, ast.AugAssign) or STATISTIC_NAME.search(name):
        return False
    operands = {each.id for each in ast.walk(node.value) if isinstance(each, ast.Name)}
    is_derived = bool(operands & reward_names) or "_" in reward_names
    return is_derived and bool(REWARD_NAME.search(name))
