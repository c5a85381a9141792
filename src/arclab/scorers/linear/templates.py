"""Feature templates: the notation of `templates.yaml`, and the choice of those that apply."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any, NamedTuple

import yaml

from arclab.data.attributes import ATTRIBUTES
from arclab.decoders.parts import PARTS
from arclab.errors import ArclabError
from arclab.transitions.configuration import FOCUS

# For each kind of part, the words that its templates may name and the contexts they may add.
ROLES: dict[str, Sequence[str]] = {
    **{name: [role for role in part.roles if role != "side"] for name, part in PARTS.items()},
    "label": "ghsmt",
    "child": "hmc",
    "transition": FOCUS,
    "tag": "w",
}
CONTEXTS = {"arc": ("dist", "between")} | dict.fromkeys(
    ("sibling", "stop", "label", "transition"), ("dist",)
)
# What a transition template may ask about a word's place in the tree so far.
OF_TREE = ("label", "left_count", "right_count", "left_labels", "right_labels")
REACH = 2  # how far from its word an atom may look
# For a column that the treebank lacks, the first of these that it has.
STAND_INS = {"lemma": ("form",), "upos": ("xpos", "suffix")}

_ATOM = re.compile(
    rf"(\w+)([+-][1-{REACH}])?\.({'|'.join([*ATTRIBUTES, *OF_TREE])}|[A-Z][\w\[\]]*)"
)


class Atom(NamedTuple):
    """An attribute of one word, such as `m-1.upos`: the tag before the modifier."""

    role: str
    offset: int
    attribute: str

    @property
    def is_of_tree(self) -> bool:
        """Whether it comes from the tree that a transition parser has built so far."""
        return self.attribute in OF_TREE

    def __str__(self) -> str:
        return f"{self.role}{f'{self.offset:+}' if self.offset else ''}.{self.attribute}"


class Template(NamedTuple):
    """A feature template: the conjunction of some atoms and a context, for one kind of part."""

    part: str
    context: str  # "" is the direction alone
    atoms: tuple[Atom, ...]

    def __str__(self) -> str:
        return " ".join([*map(str, self.atoms), self.context]).strip()


def groups() -> dict[str, dict[str, list[str]]]:
    """The built-in templates, by group and by part."""
    return _declared()["groups"]


def coarse() -> list[Template]:
    """The few arc templates with which the pruner scores every pair of words."""
    return [template for line in _declared()["pruner"] for template in parse("arc", line)]


def tagger() -> list[Template]:
    """The templates of the part-of-speech tagger."""
    return [template for line in _declared()["tagger"] for template in parse("tag", line)]


@cache
def _declared() -> dict[str, Any]:
    return yaml.safe_load(files(__package__).joinpath("templates.yaml").read_text("utf-8"))


def parse(part: str, line: str) -> Iterator[Template]:
    """The templates on one line: `h.{form,lemma} m.upos` is two."""
    if part not in ROLES:
        raise ArclabError(f"no part is called {part!r}; choose from {', '.join(ROLES)}")
    pieces = re.split("[{}]", line)
    for choice in product(*(p.split(",") if i % 2 else [p] for i, p in enumerate(pieces))):
        context, atoms = "", set()
        for term in "".join(choice).split():
            if term in CONTEXTS.get(part, ()) and not context:
                context = term
            elif (match := _ATOM.fullmatch(term)) and _fits(part, *match.groups()):
                atoms.add(Atom(match[1], int(match[2] or 0), match[3]))
            else:
                raise ArclabError(
                    f"cannot read {term!r} in the {part} template {line!r}: write a word"
                    f" ({', '.join(ROLES[part])}), a dot, and an attribute"
                    f" ({', '.join(ATTRIBUTES)}, or a key of FEATS such as Case)"
                )
        yield Template(part, context, tuple(sorted(atoms)))


def _fits(part: str, role: str, offset: str | None, attribute: str) -> bool:
    is_known = attribute not in OF_TREE or (part == "transition" and not offset)
    return role in list(ROLES[part]) and is_known


def adapt(template: Template, present: Collection[str]) -> Template | None:
    """The template for a treebank with only the `present` attributes, if it can have one."""

    def available(name: str) -> str:
        return next((n for n in (name, *STAND_INS.get(name, ())) if n in present), name)

    atoms = {atom._replace(attribute=available(atom.attribute)) for atom in template.atoms}
    if all(atom.attribute in present or atom.is_of_tree for atom in atoms):
        return template._replace(atoms=tuple(sorted(atoms)))
    return None
