"""`python -m remand.lab.fit DATA`: fit the shipped head or small classifiers on the public sets."""

import argparse
import sys
from pathlib import Path

from remand.lab.fit.fitting import fit_head
from remand.lab.fit.head_sets import head_examples
from remand.lab.fit.ngrams import fit_ngrams
from remand.lab.fit.readings import remembering_encoder
from remand.schemas.config.load import load_config
from remand.schemas.errors import RemandError
from remand.workers.review.models.ngrams import WEIGHTS
from remand.workers.review.scoring.head import DEFAULT_HEAD, write_head

_SHIPPED = {"ngrams": WEIGHTS, "head": DEFAULT_HEAD}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m remand.lab.fit", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the sets in docs/model-card.md")
    parser.add_argument(
        "--step", choices=_SHIPPED, default="head", help="the small classifiers, or the head"
    )
    parser.add_argument(
        "--config", type=Path, help="fit a head for the encoder in its `policy.laya`"
    )
    parser.add_argument("--output", type=Path, help="(default: the shipped file)")
    args = parser.parse_args()
    output = args.output or _SHIPPED[args.step]
    try:
        if args.step == "ngrams":
            fit_ngrams(args.data, output)
        else:
            _fit_head(args.data, args.config, output)
    except RemandError as error:
        sys.exit(f"remand: {error}")
    print(f"Wrote {output}")


def _fit_head(data: Path, config: Path | None, output: Path) -> None:
    settings = load_config(config).policy.laya
    encoder = remembering_encoder(settings)
    if encoder is None:
        raise RemandError("a head is fitted with an encoder, and then serves `lexical` too")
    write_head(fit_head(list(head_examples(data)), encoder, settings), output)


if __name__ == "__main__":
    main()
