"""The same jobs done another way. Each is a process: `peers.py FUNCTION ARGUMENT...`.

Imports stand inside the functions, so that each job pays for its own alone.
"""

import json
import sys
import time


def _lines(path):
    with open(path) as lines:
        return [json.loads(line) for line in lines]


def pydantic_evals(path, url, in_flight, client):
    """The reference job, through OpenAI's client on its aiohttp transport or on bare aiohttp."""
    import asyncio
    from statistics import median

    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import EqualsExpected
    from pydantic_evals.reporting import EvaluationReportAdapter

    def messages(inputs):
        return [{"role": "user", "content": f"{inputs['context']}\n\n{inputs['question']}"}]

    async def through_openai(inputs):
        reply = await session.chat.completions.create(model="mock", messages=messages(inputs))
        return reply.choices[0].message.content

    async def through_aiohttp(inputs):
        body = {"model": "mock", "messages": messages(inputs)}
        async with session.post(f"{url}/chat/completions", json=body) as response:
            return (await response.json())["choices"][0]["message"]["content"]

    async def evaluate():
        nonlocal session
        if client == "openai":
            from openai import AsyncOpenAI, DefaultAioHttpClient

            session = AsyncOpenAI(base_url=url, api_key="none", http_client=DefaultAioHttpClient())
        else:
            import aiohttp

            session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        task = through_openai if client == "openai" else through_aiohttp
        async with session:
            return await dataset.evaluate(task, max_concurrency=int(in_flight), progress=False)

    session = None
    cases = [
        Case(name=row.pop("id"), expected_output=row.pop("answer"), inputs=row)
        for row in _lines(path)
    ]
    dataset = Dataset(name="reference", cases=cases, evaluators=[EqualsExpected()])
    report = asyncio.run(evaluate())
    with open("report.json", "wb") as file:
        file.write(EvaluationReportAdapter.dump_json(report))
    p50 = median(case.task_duration for case in report.cases)
    return {"score": report.averages().assertions, "p50": p50}


def ir_measures(qrels, run):
    import ir_measures as ir

    measures = [ir.nDCG @ 10, ir.AP, ir.R @ 1000]
    means = ir.calc_aggregate(measures, ir.read_trec_qrels(qrels), ir.read_trec_run(run))
    return {"score": means[measures[0]]}


def pytrec_eval(qrels, run):
    import pytrec_eval as trec

    measures = {"ndcg_cut.10", "map", "recall.1000"}
    with open(qrels) as judged, open(run) as ranked:
        evaluator = trec.RelevanceEvaluator(trec.parse_qrel(judged), measures)
        scores = evaluator.evaluate(trec.parse_run(ranked))
    return {"score": sum(one["ndcg_cut_10"] for one in scores.values()) / len(scores)}


def bm25s(beir):
    """Index, rank a thousand documents for each query, and store the rankings, unscored."""
    import bm25s

    corpus, queries = _lines(f"{beir}/corpus.jsonl"), _lines(f"{beir}/queries.jsonl")
    quiet = {"show_progress": False}
    index = bm25s.BM25(k1=1.2, b=0.75)
    index.index(bm25s.tokenize([d["text"] for d in corpus], stopwords=None, **quiet), **quiet)
    asked = bm25s.tokenize([q["text"] for q in queries], stopwords=None, **quiet)
    found, _ = index.retrieve(asked, k=1000, **quiet)
    with open("rankings.json", "w") as file:
        json.dump([[corpus[at]["_id"] for at in row] for row in found.tolist()], file)


def scipy_bca(size):
    """Batched, which is scipy's quicker way. Its import is left out."""
    import numpy as np
    from scipy.stats import bootstrap

    differences = np.random.default_rng(0).normal(size=int(size))
    began = time.process_time()
    bootstrap((differences,), np.mean, method="BCa", n_resamples=9999, batch=500, rng=0)
    return {"cpu_s": time.process_time() - began}


def plain_digests(path):
    from hashlib import sha256

    began = time.process_time()
    with open(path) as lines:
        for line in lines:
            text = json.dumps(json.loads(line), sort_keys=True, separators=(",", ":"))
            sha256(text.encode()).hexdigest()
    return {"cpu_s": time.process_time() - began}


def redbench_digests(suite):
    from redbench.registry.frozen import load_frozen
    from redbench.registry.layout import find_registry

    began = time.process_time()
    load_frozen(find_registry(), suite)
    return {"cpu_s": time.process_time() - began}


def redbench_compare(run):
    import redbench.scoring.compare.start

    began = time.process_time()
    redbench.compare(run)
    return {"cpu_s": time.process_time() - began}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
