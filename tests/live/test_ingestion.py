"""redstring's index_documents on a real embedding model."""

from redbench.tasks.ingestion.corpus import Corpus

CASE = {"seed": 1, "documents": 5, "document_bytes": 1000}


def test_redstring_passes_the_checks_that_a_store_in_memory_can_meet(project, live_endpoint):
    case = CASE | {"fingerprint": Corpus(*CASE.values()).fingerprint, "gates": []}
    project.suite("memory", {"five": case}, task="ingestion", extra='tier = "smoke"')
    project.cli("freeze", "memory", "--partition", "development")
    project.write(
        "redbench.toml",
        f"""
        [subjects.red]
        task = "ingestion"
        builtin = "redstring"
        params = {{ one_text_a_call = true }}

        [subjects.red.endpoint]
        url = "{live_endpoint}"
        embedding_model = "all-minilm-l6-v2"
        dimensions = 384
        """,
    )
    run = project.json("run", "--repeats", 2)

    (row,) = run["oracle"]["rows"]
    oracle = row["cases"]["five"]
    passed = {check["name"] for check in oracle["checks"] if check["status"] == "PASS"}
    assert row["valid"]
    assert {"documents.intact", "vectors.width", "repeats.vectors", "repeats.hybrid"} <= passed
    assert set(oracle["left_out"]) == {"restart", "term", "kill", "queues"}
    # In each repeat: two chunks of each document, five semantic probes and five hybrid ones.
    assert run["cost"]["rows"][0]["metrics"]["calls"]["value"] == 40
