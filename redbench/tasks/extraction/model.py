"""Extraction's cases, settings and answers."""

from attrs import frozen

from redbench.tasks.task import Case, Settings

Span = tuple[int, int]  # offsets in characters, the end excluded


@frozen(kw_only=True)
class Entity:
    name: str
    type: str
    aliases: tuple[str, ...] = ()
    id: str | None = None  # tells entities of one name apart in relations
    spans: tuple[Span, ...] = ()


@frozen(kw_only=True)
class Relation:
    """Each end is an entity's id or name."""

    source: str
    type: str
    target: str


@frozen(kw_only=True)
class ExtractionCase(Case):
    """Gold that is None is ungraded. Empty gold says that there is nothing to find."""

    text: str
    entities: tuple[Entity, ...] | None = None
    relations: tuple[Relation, ...] | None = None


@frozen(kw_only=True)
class ExtractionSettings(Settings):
    entity_types: tuple[str, ...] = ()
    relation_types: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        for key in ("entity_types", "relation_types"):
            if not all(kind.strip() for kind in getattr(self, key)):
                raise ValueError(f"{key}: a type is blank; name it or remove it")


@frozen(kw_only=True)
class FoundEntity:
    name: str
    type: str
    id: str | int | None = None
    description: str | None = None
    start: int | None = None
    end: int | None = None
    spans: tuple[Span, ...] = ()

    def __attrs_post_init__(self) -> None:
        if (self.start is None) != (self.end is None):
            raise ValueError("start and end go together; give both or neither")

    @property
    def places(self) -> tuple[Span, ...]:
        if self.start is None or self.end is None:
            return self.spans
        return ((self.start, self.end), *self.spans)


@frozen(kw_only=True)
class FoundRelation:
    """Each end is a name, or an id, which may be a number."""

    source: str | int
    type: str
    target: str | int


@frozen(kw_only=True)
class Answer:
    # Required, so that an error object or a misspelt key cannot pass for "nothing found".
    entities: tuple[FoundEntity, ...]
    relations: tuple[FoundRelation, ...] = ()
