"""Real redstring on scripted replies, for what the tiny model cannot be relied on to say."""

import json

from loopback import Loopback

TEXT = (
    "Ilse Brandt runs Korva Ferries, which sails from the old harbour to the islands every day. "
    "The second sentence is garbled on its way back, and so this chunk is lost to the pipeline. "
)
GRAPH = {
    "entities": [
        {"name": "Ilse Brandt", "entity_type": "person"},
        {"name": "Korva Ferries", "entity_type": "organization"},
        {"name": "Korva Ferries.", "entity_type": "organization"},
    ],
    "relationships": [
        {"source_name": "Ilse Brandt", "target_name": end, "relationship_type": "leads"}
        for end in ("Korva Ferries", "Korva Ferries.", "Nobody")
    ],
}


def reply(body):
    return "not JSON" if "garbled" in body["messages"][-1]["content"] else GRAPH


def test_failed_chunks_unresolved_relations_and_merges_are_counted(project):
    project.suite("ferry", {"one": {"text": TEXT}})
    project.cli("freeze", "ferry", "--partition", "development")
    with Loopback(reply) as server:
        project.write(
            "redbench.toml",
            f"""
            [subjects.graph]
            task = "extraction"
            builtin = "redstring"
            endpoint = {server.toml()}
            warm_up = "Ilse Brandt is here."

            [subjects.graph.params]
            chunk_size = 100
            overlap = 0
            skip_failed_chunks = true
            consolidate = true
            """,
        )
        run = project.root / project.json("run")["run"]
    answer = json.loads((run / "trials.jsonl").read_text())["answer"]
    counts = {"chunks": 2, "failed_chunks": 1, "unresolved_relations": 1, "merges": 1}
    assert answer["counts"] == counts
    names = {entity["id"]: entity["name"].rstrip(".") for entity in answer["entities"]}
    assert sorted(names.values()) == ["Ilse Brandt", "Korva Ferries"]
    links = [(names[link["source"]], names[link["target"]]) for link in answer["relations"]]
    assert links == [("Ilse Brandt", "Korva Ferries")]
    assert "consolidation" in (run / "speed.json").read_text()
