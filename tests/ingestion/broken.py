"""The `sqlite` pipeline with the one fault that `params.fault` names."""

import os
import shutil
import signal
import subprocess
import time
from array import array
from pathlib import Path

from redbench.tasks.ingestion import sqlite_subject
from redbench.tasks.ingestion.sqlite_subject import Pipeline

VICTIM = "doc-000001"
DAMAGE = {
    "doubled chunk": "INSERT INTO chunks SELECT NULL, document, start, text, vector FROM chunks"
    " WHERE id = 3",
    "lost chunk": "DELETE FROM chunks WHERE id = 4",
    "foreign chunk": "UPDATE chunks SET text = text || ' see also' WHERE id = 1",
    "cut document": "UPDATE documents SET text = substr(text, 1, 999)",
    "empty keyword index": "INSERT INTO words (words) VALUES ('delete-all')",
    "zero vector": "UPDATE chunks SET vector = zeroblob(256) WHERE id = 3",
    "one vector for all": "UPDATE chunks SET vector = (SELECT vector FROM chunks WHERE id = 1)",
}
MISREPORTS = {
    "no work": lambda answer: answer.pop("work"),
    "no queues": lambda answer: answer.pop("queues"),
    "no dropped count": lambda answer: answer["queues"]["batch"].pop("dropped"),
    "no model": lambda answer: answer.pop("model"),
    "no dimensions": lambda answer: answer.pop("dimensions"),
    "no features": lambda answer: answer.update(features=[]),
    "no hybrid probes": lambda answer: answer["probes"].pop("hybrid"),
    "too few probes": lambda answer: answer["probes"]["keyword"].pop(),
    "empty semantic probe": lambda answer: answer["probes"]["semantic"][0].clear(),
    "queue not drained": lambda answer: answer["queues"]["batch"].update(pending=1),
    "queue dropped": lambda answer: answer["queues"]["batch"].update(dropped=2),
    "own stage short": lambda a: a.update(work=a["work"] | {"tag": 4}, expected={"tag": 5}),
    "own stage unexpected": lambda answer: answer["work"].update(tag=4),
    "wrong width": lambda answer: answer.update(dimensions=65),
    "changing model": lambda answer: answer.update(model=f"/opt/models/{os.getpid()}.gguf"),
}


class Broken(Pipeline):
    def __init__(self, store, params):
        super().__init__(store, params)
        self.fault = params["fault"]
        if self.fault == "rebuilt index" and self.db.execute("SELECT * FROM chunks").fetchone():
            self.db.execute("INSERT INTO words (words) VALUES ('rebuild')")
            self.work["index"] += self.db.execute("SELECT count(*) FROM chunks").fetchone()[0]

    def admit(self, id, text):
        if self.fault == "dropped document" and id == VICTIM:
            self.work["store"] += 1
            return
        super().admit(id, text)
        if self.fault == "embedded twice" and id == VICTIM:
            self.embed(text)
            self.work["embed"] += 1

    def commit(self):
        if self.fault == "acknowledged early":
            self.pending = 0
            return self.work["store"]
        return super().commit()

    def contents(self):
        if self.fault in DAMAGE:
            self.db.execute(DAMAGE[self.fault])
        if self.fault == "flipped bit" and not os.path.exists("flipped"):
            Path("flipped").touch()
            self._change_vector(lambda bits: bytes([bits[0] ^ 1]) + bits[1:])
        if self.fault == "NaN":
            self._change_vector(lambda bits: array("f", [float("nan")]).tobytes() + bits[4:])
        self.db.commit()
        for item in super().contents():
            if self.fault == "no vectors" or (
                self.fault == "lost vector" and VICTIM in item.values()
            ):
                item.pop("vector", None)
            yield item
            if self.fault == "doubled document" and item.get("id") == VICTIM:
                yield item

    def _change_vector(self, change):
        (bits,) = self.db.execute("SELECT vector FROM chunks WHERE id = 3").fetchone()
        self.db.execute("UPDATE chunks SET vector = ? WHERE id = 3", (change(bits),))


class Unsafe(Pipeline):
    """Commits a document before its chunks, and takes the document as proof of them."""

    def admit(self, id, text):
        if not self.db.execute("SELECT 1 FROM documents WHERE id = ?", (id,)).fetchone():
            self.db.commit()
            self.db.execute("INSERT INTO documents VALUES (?, ?)", (id, text))
            self.db.commit()
            self.db.execute("DELETE FROM documents WHERE id = ?", (id,))
            super().admit(id, text)


def ingest(request, progress):
    fault, store, dump = request["params"]["fault"], Path(request["store"]), Path(request["dump"])
    sqlite_subject.Pipeline = Unsafe if fault == "lost write" else Broken
    if fault == "wiped store":
        shutil.rmtree(store)
        store.mkdir()
    if fault == "stale lock":
        (store / "writer").touch(exist_ok=False)
    if fault == "deaf to TERM" and "interrupt_at" in request:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        progress(admitted=request["interrupt_at"])
        time.sleep(60)
    if fault == "late signal" and "interrupt_at" in request:
        sqlite_subject.ingest(request, lambda **_: None)
        progress(admitted=5)
    if fault == "early dump":
        progress(phase="dump")
        time.sleep(0.2)
        return sqlite_subject.ingest(request, lambda phase=None, **fields: progress(**fields))
    answer = sqlite_subject.ingest(request, (lambda **_: None) if fault == "silent" else progress)
    MISREPORTS.get(fault, lambda _: None)(answer)
    match fault:
        case "stale lock":
            (store / "writer").unlink()
        case "leftover lock":
            (store / "write.lock").touch()
        case "stray file":
            (store.parent / "notes").touch()
        case "leftover process":
            subprocess.Popen(["sleep", "60"])
        case "no dump":
            dump.unlink()
        case "cut dump":
            dump.write_bytes(dump.read_bytes()[:-9])
    return answer
