"""Fine-tuning a small classifier on labelled events. It needs torch and transformers."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from remand.lab.training.recipe import Recipe, Row, epoch_rows
from remand.schemas.errors import RemandError
from remand.workers.review.models.convert import FAMILIES
from remand.workers.review.scoring.classifier import MAX_TOKENS
from remand.workers.review.scoring.head import Matrix

_BATCH = 16
_FOCUS = 2


def fine_tune(
    recipe: Recipe,
    training: Sequence[Row],
    held_out: Sequence[Row],
    folder: Path,
    progress: Callable[[str], None],
) -> Matrix:
    """Save the tuned model in `folder`, and return its log-odds for the held-out rows."""
    torch.manual_seed(recipe.seed)
    tuner = _Tuner(recipe)
    steps = recipe.epochs * math.ceil(len(training) / _BATCH)
    rate = 1e-3 if recipe.lora else 1e-4
    optimizer = torch.optim.AdamW([p for p in tuner.model.parameters() if p.requires_grad], rate)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    failing = sum(row.fails for row in training) / len(training)
    for epoch in range(recipe.epochs):
        tuner.model.train()
        rows, total = epoch_rows(training, recipe, epoch), 0.0
        for start in range(0, len(rows), _BATCH):
            batch = rows[start : start + _BATCH]
            fails = torch.tensor([float(row.fails) for row in batch], device=tuner.device)
            losses = torch.nn.functional.binary_cross_entropy_with_logits(
                tuner.log_odds(batch), fails, reduction="none"
            )
            if recipe.balance == "focal":
                rarity = torch.where(fails > 0, 1 - failing, failing)
                losses = 2 * rarity * (1 - torch.exp(-losses)) ** _FOCUS * losses
            losses.mean().backward()
            torch.nn.utils.clip_grad_norm_(tuner.model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            total += losses.sum().item()
        progress(f"epoch {epoch + 1} of {recipe.epochs}: loss {total / len(rows):.4f}")

    # These come from the model as it was trained, so a faulty merge counts as drift too.
    tuner.model.eval()
    with torch.no_grad():
        log_odds = np.array([tuner.log_odds([row]).item() for row in held_out])
    (tuner.model.merge_and_unload() if recipe.lora else tuner.model).save_pretrained(folder)
    tuner.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    return log_odds


class _Tuner:
    def __init__(self, recipe: Recipe) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(recipe.base)
            model = transformers.AutoModelForSequenceClassification.from_pretrained(
                recipe.base,
                id2label={0: "PASS", 1: "FAIL"},
                label2id={"PASS": 0, "FAIL": 1},
                ignore_mismatched_sizes=True,
            )
        except (OSError, ValueError) as error:
            raise RemandError(f"can't load {recipe.base}: {str(error).splitlines()[0]}") from error
        if model.config.model_type not in FAMILIES:
            raise RemandError(f"{recipe.base} is not a BERT, RoBERTa or DeBERTa-v3 model")
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.model: Any = model.float().to(self.device)
        if recipe.lora:
            import peft

            adapters = peft.LoraConfig(
                task_type="SEQ_CLS", r=recipe.lora, lora_alpha=2 * recipe.lora
            )
            self.model = peft.get_peft_model(self.model, adapters)

    def log_odds(self, rows: Sequence[Row]) -> Any:
        """A row's log-odds are those of its worst piece, as at review time."""
        first, second = zip(*(pair for row in rows for pair in row.pairs), strict=True)
        feed = self.tokenizer(
            list(first),
            list(second),
            padding=True,
            truncation=True,
            max_length=MAX_TOKENS,
            split_special_tokens=True,
            return_tensors="pt",
        )
        logits = self.model(**feed.to(self.device)).logits
        pieces = (logits[:, 1] - logits[:, 0]).split([len(row.pairs) for row in rows])
        return torch.stack([scores.max() for scores in pieces])
