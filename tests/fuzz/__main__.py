"""Runs libFuzzer on each target, from the corpus of earlier runs, and prints all runs' totals."""

import argparse
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

from support.harness import ROOT

from fuzz import first_inputs, run_in, sandbox
from fuzz.seeds import SEEDS

HOME = ROOT / "build-fuzz"
RECORD = HOME / "record.jsonl"


def fuzz(target, seconds):
    """Whether nothing was found."""
    corpus = HOME / "corpus" / target
    first = ",".join(map(str, first_inputs(target, corpus)))
    with sandbox() as runner:
        status, log = run_in(
            runner,
            *("nice", "-n", "19", "time", "--format", "cpu: %U %S"),
            *(HOME / "tests/fuzz/fuzzer", f"--target={target}", corpus, f"-seed_inputs={first}"),
            *(f"-max_total_time={seconds}", "-max_len=8192", "-timeout=300", "-reload=0"),
            *("-print_final_stats=1", f"-artifact_prefix={HOME}/{target}-"),
        )
    (HOME / f"{target}.log").write_text(log)
    run = {
        "target": target,
        "inputs": int(re.findall(r"number_of_executed_units: (\d+)", log)[-1]),
        "edges": max(map(int, re.findall(r" cov: (\d+)", log)), default=0),
        "cpu_seconds": round(sum(map(float, re.findall(r"cpu: (\S+) (\S+)", log)[-1]))),
    }
    with RECORD.open("a") as record:
        print(json.dumps(run), file=record)
    if status:
        print(f"{target}: found a fault; see {HOME}/{target}.log", file=sys.stderr)
    return status == 0


def print_totals():
    runs = [json.loads(line) for line in RECORD.read_text().splitlines()]
    print(f"{'target':10} {'inputs':>12} {'edges':>7} {'CPU seconds':>12}")
    for target in sorted({run["target"] for run in runs}):
        own = [run for run in runs if run["target"] == target]
        inputs, seconds = (sum(run[key] for run in own) for key in ("inputs", "cpu_seconds"))
        print(f"{target:10} {inputs:12,} {own[-1]['edges']:7,} {seconds:12,.0f}")


def main():
    parser = argparse.ArgumentParser("tests/fuzz/run", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SEEDS, default=SEEDS, help="these targets")
    parser.add_argument("--seconds", type=int, default=900, help="for each target (900)")
    parser.add_argument("--jobs", type=int, default=2, help="targets at a time (2)")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        clean = list(pool.map(lambda target: fuzz(target, options.seconds), options.only))
    print_totals()
    return 0 if all(clean) else 1


sys.exit(main())
