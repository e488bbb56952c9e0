"""A policy as a YAML file."""

import difflib
import json
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from tonegate.common.files import replacing
from tonegate.common.terminal import printable
from tonegate.runtime.errors import TonegateError
from tonegate.runtime.policy import NEVER, Policy

_THRESHOLDS = "thresholds"
_TERMS = ("block_terms", "allow_terms")
_ACTIONS = ("block", "review")
_WILDCARD = re.compile(r"^\*\w|\w\*$")
_OTHER_COMMAS = re.compile("[，、；;]")
# Nodes keep every value as typed, so the terms "no", "007" and "1:30" stay text.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_policy(path: str | os.PathLike[str]) -> Policy:
    try:
        sections = _entries(yaml.compose(Path(path).read_bytes(), _LOADER), (_THRESHOLDS, *_TERMS))
        levels: dict[str, dict[str, float]] = {action: {} for action in _ACTIONS}
        for label, node in _entries(sections.get(_THRESHOLDS)).items():
            own = {"block": node} if isinstance(node, ScalarNode) else _entries(node, _ACTIONS)
            for action, level in own.items():
                levels[action][label] = _level(level)
        block_terms, allow_terms = (_terms(sections.get(name)) for name in _TERMS)
    except OSError as error:
        raise TonegateError(f"Cannot read the policy {path}: {error.strerror}.") from error
    except yaml.reader.ReaderError as error:
        raise TonegateError(f"{path} cannot be read ({error.reason}). Save it as UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise TonegateError(f"{path}, line {line}: {error.problem}.") from error
    return Policy(levels["block"], levels["review"], block_terms, allow_terms)


def write_thresholds(
    path: Path, policy: Policy, heading: str, notes: Mapping[str, list[str]]
) -> list[str]:
    """Replaces the file's thresholds, and returns their lines. The rest stays as it was typed."""
    lines = [f"{_THRESHOLDS}:", _comment(heading)]
    for label in dict.fromkeys([*notes, *policy.block, *policy.review]):
        own = zip(_ACTIONS, (policy.block.get(label), policy.review.get(label)), strict=True)
        levels = {name: "never" if at > 1 else at for name, at in own if at is not None}
        entry = yaml.safe_dump({label: levels}, default_flow_style=None, allow_unicode=True)
        lines += [*map(_comment, notes.get(label, [])), f"  {entry.strip()}"]
    with replacing(path.resolve()) as partial:
        partial.write_text("\n".join([*lines, _all_but_thresholds(path)]), encoding="utf-8")
    return lines


def _comment(text: str) -> str:
    return f"  # {printable(' '.join(text.split()))}"


def _all_but_thresholds(path: Path) -> str:
    content = path.read_bytes() if path.exists() else b""
    # YAML allows the encodings that JSON does.
    text = content.decode(json.detect_encoding(content)).replace("\r\n", "\n")
    root = yaml.compose(text, _LOADER)
    if not isinstance(root, MappingNode):
        return "" if root else text
    if root.flow_style or root.start_mark.column or "\n---" in f"\n{text}":
        rest = {name: own for name, own in yaml.load(text, _LOADER).items() if name != _THRESHOLDS}
        return yaml.safe_dump(rest, allow_unicode=True) if rest else ""
    lines = text.split("\n")
    for key, value in root.value:
        if key.value == _THRESHOLDS:
            # A block's own end lies beyond the comments that follow it.
            while isinstance(value, MappingNode) and not value.flow_style:
                value = value.value[-1][1]
            del lines[key.start_mark.line : value.end_mark.line + 1]
    return "\n".join(lines)


def _entries(node: Node | None, allowed: Collection[str] = ()) -> Mapping[str, Node]:
    if node is None or node.value == "":
        return {}
    if not isinstance(node, MappingNode):
        raise _fault(node, "expected 'name: value' entries")
    entries = {}
    for key, value in node.value:
        name = _text(key)
        if allowed and name not in allowed:
            close = difflib.get_close_matches(name, allowed, n=1) or allowed
            raise _fault(key, f"unknown key '{name}'. Use {' or '.join(close)}")
        # YAML's own rule would drop the first in silence.
        if name in entries:
            raise _fault(key, f"'{name}' is given twice. Join the two")
        entries[name] = value
    return entries


def _level(node: Node) -> float:
    text = _text(node)
    if text == "never":
        return NEVER
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise _fault(node, f"a threshold is a number from 0 to 1, or never (found '{text}')")


def _terms(node: Node | None) -> tuple[str, ...]:
    if node is None or node.value == "":
        return ()
    if not isinstance(node, SequenceNode):
        raise _fault(node, "terms are a list, such as [one, two words]")
    for item in node.value:
        term = _text(item)
        # Each of these would be read as a term that its writer did not mean.
        if not term.strip() or item.tag.startswith("!"):
            raise _fault(item, "a term is blank. Put quotes around one that starts with # or !")
        if _WILDCARD.search(term):
            raise _fault(item, f"terms have no wildcards. List each form of '{term}'")
        if node.flow_style and not item.style and _OTHER_COMMAS.search(term):
            raise _fault(item, f"part terms with the ASCII comma, or put quotes around '{term}'")
    return tuple(map(_text, node.value))


def _text(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        raise _fault(node, "expected one value. Put quotes around text with a colon or brackets")
    return str(node.value)


def _fault(node: Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
