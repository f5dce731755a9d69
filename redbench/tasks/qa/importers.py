"""Questions from JSON Lines and CSV."""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from redbench.records.convert import dump, parse
from redbench.records.errors import InputError
from redbench.records.reading import read_json_lines, shown
from redbench.records.text import counted, fold
from redbench.tasks.importing import Imported, ImportSource, OtherTask
from redbench.tasks.intake import Intake, as_text, pop_id, spellings, split_cell
from redbench.tasks.qa.model import Question, case_problems
from redbench.tasks.tabular import header_key, read_table

_FIELDS = spellings(
    id="case_id question_id qid",
    question="",
    answer="gold_answer expected_answer expected reference ground_truth",
    answers="",
    aliases="answer_aliases",
    unanswerable="is_impossible",
    context="contexts passage",
    band="category",
    entities="gold_entities",
    group="",
    source="",
)
# Extraction's input is the context here, where there is no other.
_TEXT = spellings(text="sentence document content")
_KNOWN = _FIELDS | _TEXT
_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "x"), True) | dict.fromkeys(
    ("false", "no", "n", "0"), False
)


def import_jsonl(source: ImportSource) -> Imported:
    questions, name = _Questions(source.path), shown(source.path)
    for index, (number, line) in enumerate(read_json_lines(source.path)):
        where = f"{name}:{number}"
        if not isinstance(line, dict):
            raise InputError(f"{where}: not a JSON object; write one case on each line")
        if index == 0 and "question" not in map(header_key, line):
            raise OtherTask(f'{where}: question: missing; add the case\'s "question"')
        questions.add(where, line)
    return questions.finish()


def import_csv(source: ImportSource) -> Imported:
    table = read_table(source.path, _KNOWN, "question")
    questions, name = _Questions(source.path), shown(source.path)
    for line, cells in table.rows:
        where = f"{name}:{line}"
        try:
            row = {key: _cell(key, cell.strip(), where) for key, cell in cells.items()}
        except InputError as error:
            questions.refuse(*error.problems)
        else:
            questions.add(where, row)
    return questions.finish(table.notes)


def _cell(column: str, cell: str, where: str) -> Any:
    if not cell:
        return None
    if column == "unanswerable":
        if (truth := _TRUTH.get(fold(cell))) is None:
            raise InputError(f"{where}: unanswerable: cannot read {cell[:60]!r}; write yes or no")
        return truth
    if column not in ("answers", "aliases", "entities"):
        return cell
    if not cell.startswith("["):
        return split_cell(cell)
    try:
        return orjson.loads(cell)
    except orjson.JSONDecodeError as error:
        mend = 'write a JSON list with double quotes, or put ";" between the items'
        raise InputError(f"{where}: {column}: not valid JSON ({error.msg}); {mend}") from None


class _Questions(Intake):
    def add(self, where: str, given: Mapping[str, Any]) -> None:
        """Take one case in any accepted spelling, or else its problems."""
        try:
            fields = self.respell(given, _KNOWN, "", where)
            case_id = pop_id(fields, where)
            self._take_context(fields, where)
            _take_answers(fields, where)
            as_text(fields, "group", "band")
            if isinstance(entities := fields.get("entities"), list):
                fields["entities"] = [self._entity(item, where) for item in entities]
            case = parse(Question, {"question": ""} | fields, where)
        except InputError as error:
            self.refuse(*error.problems)
        else:
            self.refuse(*(f"{where}: {problem}" for problem in case_problems(case)))
            self.keep(where, case_id, dump(case))

    def finish(self, notes: Iterable[str] = ()) -> Imported:
        cases = self.checked()
        having = (sum(key in case for case in cases) for key in ("unanswerable", "context"))
        read = "Read {}: {:,} unanswerable, {:,} with a context."
        head = read.format(counted(len(cases), "question"), *having)
        return Imported(cases=cases, notes=[head, *notes, *self.changes()])

    def _take_context(self, fields: dict[str, Any], where: str) -> None:
        if (text := fields.pop("text", None)) is not None:
            fate = "left out" if "context" in fields else "read as the context"
            self.note(where, f"Values of the field 'text' {fate}")
            fields.setdefault("context", text)
        context = fields.get("context")
        if isinstance(context, list) and all(type(passage) is str for passage in context):
            context = fields["context"] = "\n\n".join(context)
        if isinstance(context, str) and not context.strip():
            del fields["context"]

    def _entity(self, item: Any, where: str) -> Any:
        known = {"name": "name", "aliases": "aliases"}
        return self.respell(item, known, "entity ", where) if isinstance(item, dict) else item


def _take_answers(fields: dict[str, Any], where: str) -> None:
    """Of all the answers given, in any field, the first is the answer and the rest are aliases."""
    accepted: list[str] = []
    for key in ("answer", "answers", "aliases"):
        if key == "aliases" and not accepted:
            break  # without an answer, they are refused as they stand
        given = fields.pop(key, [])
        if isinstance(given, dict) and "text" in given:  # SQuAD as its dataset hub exports it
            given = given["text"]
        for item in given if isinstance(given, list) else [given]:
            text = item.get("text") if isinstance(item, dict) else item
            if type(text) not in (str, int, float):
                raise InputError(f"{where}: {key}: expected text or a list of texts; quote it")
            accepted += filter(None, [str(text).strip()])
    if accepted:
        fields["answer"], *fields["aliases"] = dict.fromkeys(accepted)
