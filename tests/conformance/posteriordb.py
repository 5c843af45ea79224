"""Hold `langevin` to every posterior of a posteriordb checkout.

    python tests/conformance/posteriordb.py gradients POSTERIORDB target/release/langevin
    python tests/conformance/posteriordb.py sampling POSTERIORDB target/release/langevin

It needs stanli and numpy. The status is 1 if any posterior is wrong; to be refused or flagged is
not wrong.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

import gradients
import sampling
from corpus import NoAnswerError, Verdict, unpack

JUDGES = {"gradients": gradients.judge, "sampling": sampling.judge}


def parse() -> argparse.Namespace:
    """The command line."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("check", choices=JUDGES)
    parser.add_argument("checkout", type=Path, help="a clone of stan-dev/posteriordb")
    parser.add_argument("binary", type=Path, help="the langevin executable")
    parser.add_argument("--backend", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the names to run")
    parser.add_argument("--skip", nargs="+", default=[], help="parts of the names to leave out")
    parser.add_argument("--references", action="store_true", help="only those with reference draws")
    parser.add_argument("--seeds", type=int, default=5, help="runs of those with reference draws")
    parser.add_argument("--nuts", nargs="+", default=[], help="parts of names to hold to NUTS")
    parser.add_argument("--nuts-draws", type=int, default=4000, help="a chain; a multiple of 20")
    parser.add_argument("--max-seconds", type=float, help="passed on to `sample`")
    parser.add_argument(
        "--patience", type=float, default=600, help="seconds before a run is stopped"
    )
    parser.add_argument(
        "--cache", type=Path, default=Path("target/conformance"), help="keeps the oracle's answers"
    )
    return parser.parse_args()


def judge(description: Path, options: argparse.Namespace) -> Verdict:
    """Run the check on one posterior."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            return JUDGES[options.check](unpack(description, Path(folder)), options)
        except NoAnswerError as error:
            return error.verdict


def report(title: str, verdicts: list[Verdict]) -> None:
    """Print the totals of some posteriors."""
    counts = Counter(verdict.outcome for verdict in verdicts)
    print(f"{len(verdicts)} {title}:", ", ".join(f"{n} {name}" for name, n in counts.items()))
    if times := [verdict.seconds for verdict in verdicts if verdict.seconds is not None]:
        print(f"  whole process: median {statistics.median(times):.3f} s, worst {max(times):.2f} s")


def main() -> int:
    """Print a line for each posterior, and then the totals."""
    options = parse()
    options.cache.mkdir(parents=True, exist_ok=True)
    verdicts, references = [], []
    for path in sorted((options.checkout / "posterior_database" / "posteriors").glob("*.json")):
        is_reference = json.loads(path.read_text())["reference_posterior_name"] == path.stem
        only, skip = (any(p in path.stem for p in parts) for parts in (options.only, options.skip))
        if only and not skip and (is_reference or not options.references):
            verdict = judge(path, options)
            verdicts.append(verdict)
            references += [verdict] * is_reference
            took = "" if verdict.seconds is None else f"{verdict.seconds:.3f} s"
            print(f"{verdict.outcome:10} {took:>9}  {path.stem}: {verdict.detail}", flush=True)
    if not verdicts:
        sys.exit("no posterior was found")
    report("with reference draws", references)
    report("in all", verdicts)
    return 1 if any(verdict.outcome == "WRONG" for verdict in verdicts) else 0


if __name__ == "__main__":
    sys.exit(main())
