#!/usr/bin/env python3
"""Breaks each safety rule in turn, and checks that a test notices.

usage: scripts/mutants.py [--list] [WORD ...]

With words, only the mutants whose names hold one of them run. The work is done on a copy of the
tracked files, under target/mutants. Exits 1 if a mutant survives, does not compile, or no longer
matches the source.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
COPY = ROOT / "target" / "mutants" / "source"

RULES = ["-p", "sotto-consensus", "--lib"]
SCRIPTED = ["-p", "sotto-sim", "--test", "faults", "--", "--skip", "seeds::"]

SAFETY = "consensus/src/safety.rs"
SHARES = "node/replica/src/shares.rs"


class Mutant(NamedTuple):
    name: str
    tests: list
    file: str
    right: str
    wrong: str


def dropped(name, condition):
    return Mutant(name, RULES, SAFETY, f"require({condition})?;", "")


MUTANTS = [
    Mutant("propose: twice in a round", RULES, SAFETY, "round > self.state.proposed && ", ""),
    Mutant("vote: twice in a round", RULES, SAFETY, "round > self.state.voted && ", ""),
    Mutant("vote: after a timeout", RULES, SAFETY, " && round > self.state.timed_out && ", " && "),
    dropped("vote: on another block's QC", "qc.block == block.header().parent"),
    dropped("vote: on a QC that is not earlier", "qc_round < round"),
    Mutant("vote: across a gap with no TC", RULES, SAFETY, "if qc_round.next() != round {", "if tc.is_some() {"),
    dropped("vote: on an old TC", "tc.round.next() == round"),
    dropped("vote: below the TC's highest QC", "tc.high_qc.round() <= qc_round"),
    Mutant("vote: no lock", RULES, SAFETY, "self.raise_lock(qc_round);", ""),
    dropped("commit vote: after a timeout", "qc.round() > self.state.timed_out"),
    dropped("commit vote: below the committed round", "qc.round() > self.floor"),
    Mutant("commit vote: no lock", RULES, SAFETY, "self.raise_lock(qc.round());", ""),
    Mutant("lock: falls", RULES, SAFETY, "self.state.lock.max(round)", "round"),
    dropped("timeout: below the lock", "high_qc.round() >= self.state.lock"),
    dropped("timeout: on a QC that is not earlier", "high_qc.round() < round"),
    Mutant("timeout: for an earlier round", RULES, SAFETY, "round >= self.state.timed_out && ", ""),
    Mutant("timeout: forgotten", RULES, SAFETY, "self.state.timed_out = round;", ""),
    Mutant("timeout: signed anew", RULES, SAFETY, "if round > self.state.timed_out {", "if true {"),
    Mutant("TC: hides its highest QC", RULES, "consensus/src/verify.rs", "highest == Some(carried) && ", ""),
    Mutant("certificate: repeated signers", RULES, "consensus/src/verify.rs", "|a, b| a < b", "|a, b| a <= b"),
    Mutant("commit: on any child's QC", RULES, "consensus/src/machine/commits.rs", "&& child.is_consecutive()", ""),
    Mutant(
        "commit vote: its QC is not kept",
        RULES,
        "consensus/src/machine/rounds.rs",
        "self.commands.push(Command::Persist(Record::Qc(qc.clone())));",
        "",
    ),
    Mutant(
        "fsync: messages do not wait for it",
        SCRIPTED,
        "node/replica/src/outbox.rs",
        "if needed <= self.durable {",
        "if true {",
    ),
    Mutant("share: with the first vote", SCRIPTED, SHARES, "slot.is_committed().then_some(Path::Slow)", "Some(Path::Slow)"),
    Mutant("share: no mask", SCRIPTED, "crypto/src/common/share.rs", "(batch.context, position as u32)", "(position as u32)"),
    Mutant(
        "epoch: a second batch gets votes",
        SCRIPTED,
        "node/replica/src/pipeline.rs",
        "last_batch: header.last_payload_time",
        "last_batch: Timestamp(0)",
    ),
    Mutant(
        "epoch: an empty block hides its batch",
        SCRIPTED,
        "consensus/src/block.rs",
        "if self.payload.is_empty() { self.header.last_payload_time }",
        "if self.payload.is_empty() { Timestamp(0) }",
    ),
    Mutant("key: not checked", SCRIPTED, "crypto/src/btx/decrypt.rs", "last_pads[lane] == Fp12::blank()", "true"),
]


def copy_source():
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]
    for name in tracked:
        source, copy = ROOT / name, COPY / name
        # An unchanged file keeps its time, so cargo does not build it again.
        if not copy.exists() or copy.read_bytes() != source.read_bytes():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)


def failing_tests(tests):
    """The names of the tests that fail; None if they do not compile."""
    command = ["cargo", "test", "--locked", "--no-fail-fast", "--target-dir", str(COPY.parent / "target")]
    run = subprocess.run(command + tests, cwd=COPY, capture_output=True, text=True)
    if "test result:" not in run.stdout:
        print(run.stderr, file=sys.stderr)
        return None
    return re.findall(r"^test (\S+) \.\.\. FAILED$", run.stdout, re.MULTILINE)


def is_caught(mutant):
    file = COPY / mutant.file
    source = file.read_text()
    if source.count(mutant.right) != 1:
        print(f"STALE     {mutant.name}: {mutant.right!r} is not in {mutant.file} exactly once")
        return False
    file.write_text(source.replace(mutant.right, mutant.wrong))
    try:
        failed = failing_tests(mutant.tests)
    finally:
        file.write_text(source)
    if failed:
        print(f"caught    {mutant.name}: by {', '.join(sorted(failed))}", flush=True)
    else:
        print(f"{'BROKEN  ' if failed is None else 'SURVIVED'}  {mutant.name}", flush=True)
    return bool(failed)


def main(words):
    if words == ["--list"]:
        print("\n".join(mutant.name for mutant in MUTANTS))
        return 0
    chosen = [mutant for mutant in MUTANTS if not words or any(word in mutant.name for word in words)]
    if not chosen:
        sys.exit(__doc__)
    copy_source()
    for tests in (RULES, SCRIPTED):
        if any(mutant.tests == tests for mutant in chosen) and failing_tests(tests) != []:
            sys.exit("The tests fail with nothing broken.")
    caught = sum(map(is_caught, chosen))
    print(f"{caught} of {len(chosen)} mutants caught")
    return int(caught < len(chosen))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
