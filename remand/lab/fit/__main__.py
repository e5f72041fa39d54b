"""`python -m remand.lab.fit DATA`: fit the shipped head on the public sets in a folder."""

import argparse
import sys
from pathlib import Path

from remand.lab.fit.corpus import load_examples
from remand.lab.fit.fitting import fit_head
from remand.lab.fit.readings import remembering_encoder
from remand.schemas.config.load import load_config
from remand.schemas.errors import RemandError
from remand.workers.review.scoring.head import DEFAULT_HEAD, write_head


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m remand.lab.fit", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the sets in docs/model-card.md")
    parser.add_argument("--config", type=Path, help="fit for the encoder in its `policy.laya`")
    parser.add_argument("--output", type=Path, default=DEFAULT_HEAD)
    args = parser.parse_args()
    try:
        settings = load_config(args.config).policy.laya
        encoder = remembering_encoder(settings)
        if encoder is None:
            raise RemandError("a head is fitted with an encoder, and then serves `lexical` too")
        examples = load_examples(args.data)
        write_head(fit_head(examples, encoder, settings), args.output)
    except RemandError as error:
        sys.exit(f"remand: {error}")
    print(f"Fitted on {len(examples)} events with {encoder.name}, and wrote {args.output}")


if __name__ == "__main__":
    main()
