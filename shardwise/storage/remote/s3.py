"""Amazon S3, and stores that speak its protocol."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from types import SimpleNamespace
from typing import IO, TYPE_CHECKING, Any

import boto3
import urllib3
from boto3.exceptions import Boto3Error
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError, IncompleteReadError
from botocore.exceptions import ConnectionError as NoConnection

from shardwise.errors import ShardwiseError
from shardwise.storage.backend import File
from shardwise.storage.remote.store import Address

if TYPE_CHECKING:
    from apache_beam.options.pipeline_options import PipelineOptions

_CONNECT_SECONDS = 10  # With boto3's 60, each request to a host that has gone takes five minutes to fail.


class S3:
    failures: tuple[type[Exception], ...] = (
        Boto3Error,
        BotoCoreError,
        ClientError,
        OSError,
        urllib3.exceptions.HTTPError,
    )

    def __init__(self, options: "PipelineOptions | None") -> None:
        given = {} if options is None else _settings(options)
        self._payer = {"RequestPayer": "requester"} if given.get("shardwise_requester_pays") else {}
        try:
            session = boto3.Session(*map(given.get, ("s3_access_key_id", "s3_secret_access_key", "s3_session_token")))
            self._is_anonymous = session.get_credentials() is None
            self._client = session.client(
                "s3",
                region_name=given.get("s3_region_name"),
                api_version=given.get("s3_api_version"),
                use_ssl=not given.get("s3_disable_ssl"),
                verify=given.get("s3_verify"),
                endpoint_url=given.get("s3_endpoint_url"),
                config=Config(
                    signature_version=UNSIGNED if self._is_anonymous else None, connect_timeout=_CONNECT_SECONDS
                ),
            )
        except (BotoCoreError, ValueError) as error:
            raise ShardwiseError(f"Cannot set up S3: {error}") from None

    def describe(self, error: Exception) -> tuple[int | None, str]:
        status, reason = _status(error), " ".join(str(error).split()) or type(error).__name__
        if status in (401, 403) and self._is_anonymous:
            return status, "no credentials: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        if status == 403 and not self._payer:  # S3 does not say when this is the reason.
            reason += "; a requester-pays bucket needs --requester-pays"
        return status, reason

    def is_unanswered(self, error: Exception) -> bool:
        return isinstance(error, NoConnection | HTTPClientError | IncompleteReadError | urllib3.exceptions.HTTPError)

    def stat(self, address: Address) -> File:
        head = self._client.head_object(**self._object(address))
        return _file(address.path_of(address.key), head["ContentLength"], head)

    def content_encoding(self, address: Address) -> str:
        return str(self._client.head_object(**self._object(address)).get("ContentEncoding", ""))

    def list(self, prefix: Address) -> Iterator[File]:
        pages = self._client.get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=prefix.bucket, Prefix=prefix.key, **self._payer):
            for item in page.get("Contents", ()):
                yield _file(prefix.path_of(item["Key"]), item["Size"], item)

    def read(self, address: Address, start: int, size: int | None) -> bytes:
        span = f"bytes={start}-{'' if size is None else start + size - 1}"
        try:
            return bytes(self._client.get_object(**self._object(address), Range=span)["Body"].read())
        except ClientError as error:
            if _status(error) == 416:  # The range starts at or after the end.
                return b""
            raise

    def write(self, address: Address, content: IO[bytes], size: int) -> None:
        content.seek(0)
        kept_open = SimpleNamespace(read=content.read, seek=content.seek, tell=content.tell, close=lambda: None)
        self._client.upload_fileobj(kept_open, address.bucket, address.key, dict(self._payer))

    def copy(self, source: Address, target: Address) -> None:
        self._client.copy({"Bucket": source.bucket, "Key": source.key}, target.bucket, target.key, dict(self._payer))

    def delete(self, address: Address) -> None:
        self._client.delete_object(**self._object(address))

    def _object(self, address: Address) -> dict[str, str]:
        return {"Bucket": address.bucket, "Key": address.key, **self._payer}


def _settings(options: "PipelineOptions") -> dict[str, Any]:
    from apache_beam.options.pipeline_options import S3Options

    from shardwise.storage.remote.options import StoreOptions

    views = options.view_as(S3Options), options.view_as(StoreOptions)
    return {name: getattr(view, name) for view in views for name in dir(view) if name.startswith(("s3_", "shardwise_"))}


def _file(path: str, size: int, metadata: Mapping[str, Any]) -> File:
    return File(path, size, _seconds(metadata["LastModified"]), metadata.get("ETag", "").strip('"'))


def _status(error: Exception) -> int | None:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode") if isinstance(error, ClientError) else None


def _seconds(modified: datetime) -> float:
    """Some stores list milliseconds that a HEAD leaves out, which would make every shard seem to have changed."""
    return float(int(modified.timestamp()))
