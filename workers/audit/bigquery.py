"""Copy audit rows to a BigQuery table."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from remand.schemas.config.audit import BigQuerySettings
from remand.schemas.errors import ConfigError, RemandError, require_extra
from remand.schemas.identity import digest
from remand.workers.store.rows import Row

log = logging.getLogger(__name__)

_COLUMNS = {
    "row_id": "STRING",
    "kind": "STRING",
    "time": "TIMESTAMP",
    "verdict_id": "STRING",
    "revision": "INTEGER",
    "event_id": "STRING",
    "trace_id": "STRING",
    "agent": "STRING",
    "policy_name": "STRING",
    "verdict": "STRING",
    "reason": "STRING",
    "tier": "STRING",
    "body": "STRING",
}
# A request may hold 10 MB, and a body grows up to threefold when it is escaped once more.
_REQUEST_BYTES = 3_000_000
_REQUEST_ROWS = 500


class BigQueryUnavailable(RemandError):
    """BigQuery did not take the rows. They are sent again."""


class BigQuerySink:
    """Delivery is at least once: `row_id` is the same each time that a row is sent."""

    def __init__(self, settings: BigQuerySettings) -> None:
        require_extra("bigquery", "google.cloud.bigquery")
        from google.auth.credentials import AnonymousCredentials
        from google.auth.exceptions import DefaultCredentialsError
        from google.cloud.bigquery import Client

        self._settings = settings
        credentials = AnonymousCredentials() if settings.anonymous else None  # type: ignore[no-untyped-call]
        try:
            self._client: Any = Client(
                project=settings.project,
                credentials=credentials,
                client_options={"api_endpoint": settings.endpoint},
            )
        except DefaultCredentialsError as error:
            raise ConfigError(f"audit.bigquery: {error}") from error

    def write(self, rows: Sequence[Row]) -> int:
        """Returns how many rows BigQuery refused as invalid, which no retry would mend."""
        from google.api_core.exceptions import GoogleAPIError
        from google.auth.exceptions import GoogleAuthError

        try:
            return sum(self._insert(batch) for batch in _batches(rows))
        except (GoogleAPIError, GoogleAuthError, OSError) as error:
            raise BigQueryUnavailable(f"BigQuery can't be used: {error}") from error

    def close(self) -> None:
        self._client.close()

    @cached_property
    def _table(self) -> Any:
        from google.api_core.exceptions import NotFound
        from google.cloud.bigquery import SchemaField, Table, TimePartitioning

        settings = self._settings
        name = f"{settings.project}.{settings.dataset}.{settings.table}"
        patience = {"retry": None, "timeout": settings.timeout_s}
        try:
            table = self._client.get_table(name, **patience)
        except NotFound:
            table = Table(name, [SchemaField(*column) for column in _COLUMNS.items()])
            table.time_partitioning = TimePartitioning(field="time")
            table = self._client.create_table(table, exists_ok=True, **patience)
        if missing := _COLUMNS.keys() - {field.name for field in table.schema}:
            raise BigQueryUnavailable(f"{name} lacks the columns {', '.join(sorted(missing))}")
        return table

    def _insert(self, batch: list[dict[str, Any]]) -> int:
        refusals = self._client.insert_rows_json(
            self._table,
            batch,
            row_ids=[row["row_id"] for row in batch],
            skip_invalid_rows=True,
            retry=None,
            timeout=self._settings.timeout_s,
        )
        # Only the reasons are reported: BigQuery's messages quote the row.
        reasons = {error.get("reason") for refusal in refusals for error in refusal["errors"]}
        if passing := reasons - {"invalid"}:
            raise BigQueryUnavailable(f"BigQuery put rows off: {sorted(map(str, passing))}")
        for refusal in refusals:
            log.error("BigQuery refused row %s as invalid", batch[refusal["index"]]["row_id"])
        return len(refusals)


def _batches(rows: Sequence[Row]) -> Iterator[list[dict[str, Any]]]:
    batch: list[dict[str, Any]] = []
    size = 0
    for row in rows:
        values = {name: row.values.get(name) for name in _COLUMNS}
        values |= {"row_id": digest(str(row.table.name), row.key), "kind": str(row.table.name)}
        values["time"] = round(row.values["at"], 3)
        length = len(row.values["body"].encode())
        if length > _REQUEST_BYTES:
            values["body"], length = None, 0
        if batch and (size + length > _REQUEST_BYTES or len(batch) == _REQUEST_ROWS):
            yield batch
            batch, size = [], 0
        batch.append(values)
        size += length
    if batch:
        yield batch
