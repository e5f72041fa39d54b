"""`python -m remand.lab.training DATA`: tune the shipped encoder on the public sets."""

import argparse
import sys
from pathlib import Path

from remand.schemas.errors import RemandError, require_extra
from remand.workers.review.models.files import SHIPPED_DELTA


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m remand.lab.training", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the sets in docs/model-card.md")
    parser.add_argument("--output", type=Path, default=SHIPPED_DELTA)
    args = parser.parse_args()
    try:
        require_extra("train", "torch")
        from remand.lab.training.encoder import make_shipped_encoder

        make_shipped_encoder(args.data, args.output, print)
    except RemandError as error:
        sys.exit(f"remand: {error}")
    print(f"Wrote {args.output}")


if __name__ == "__main__":
    main()
