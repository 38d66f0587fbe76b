"""Google Cloud Storage."""

import http.client
import os
from collections.abc import Iterator
from typing import IO, Any

import google.auth
import urllib3
from apache_beam.io.gcp.gcsio import create_storage_client
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions
from apache_beam.options.value_provider import RuntimeValueProvider
from google.api_core.exceptions import GoogleAPIError, RequestRangeNotSatisfiable
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError
from google.cloud.storage.retry import DEFAULT_RETRY
from google.resumable_media import DataCorruption, InvalidResponse

from shardwise.storage.backend import File
from shardwise.storage.remote.store import Address

_UPLOAD_CHUNK = 32 << 20


def has_credentials() -> bool:
    """Answers at once, where Beam would look for half a minute."""
    try:
        google.auth.default()
    except DefaultCredentialsError:
        return False
    return True


class CloudStorage:
    """Writes, copies and deletes are retried too, which is safe because each object has one writer."""

    failures: tuple[type[Exception], ...] = (
        GoogleAPIError,
        GoogleAuthError,
        DataCorruption,
        InvalidResponse,
        OSError,
        http.client.HTTPException,
        urllib3.exceptions.HTTPError,
    )

    def __init__(self, options: PipelineOptions) -> None:
        is_anonymous = options.view_as(GoogleCloudOptions).no_auth or "STORAGE_EMULATOR_HOST" in os.environ
        # A worker that has only just started may be slow to get its credentials, so there Beam's patience is right.
        is_worker = bool(RuntimeValueProvider.runtime_options)
        self._client = create_storage_client(options, not is_anonymous and (is_worker or has_credentials()))

    def describe(self, error: Exception) -> tuple[int | None, str]:
        status = 401 if isinstance(error, GoogleAuthError) and not error.retryable else getattr(error, "code", None)
        if status == 401:
            return status, "no valid credentials: run `gcloud auth application-default login`"
        return status, " ".join(str(error).split()) or type(error).__name__

    def stat(self, address: Address) -> File:
        blob = self._blob(address)
        blob.reload()
        return _file(address, blob)

    def list(self, prefix: Address) -> Iterator[File]:
        blobs = self._client.list_blobs(
            prefix.bucket, prefix=prefix.key, fields="items(name,size,updated,generation),nextPageToken"
        )
        return (_file(prefix, blob) for blob in blobs)

    def read(self, address: Address, start: int, size: int | None) -> bytes:
        end = None if size is None else start + size - 1
        try:
            # Raw, or a shard that is labelled as gzip would come inflated and whole, whatever the range.
            return bytes(self._blob(address).download_as_bytes(start=start, end=end, raw_download=True, checksum=None))
        except RequestRangeNotSatisfiable:
            return b""

    def write(self, address: Address, content: IO[bytes], size: int) -> None:
        blob = self._blob(address)
        blob.chunk_size = _UPLOAD_CHUNK
        blob.upload_from_file(content, size=size, checksum="crc32c", retry=DEFAULT_RETRY)

    def copy(self, source: Address, target: Address) -> None:
        original, copy = self._blob(source), self._blob(target)
        token = None
        while token := copy.rewrite(original, token=token, retry=DEFAULT_RETRY)[0]:
            pass

    def delete(self, address: Address) -> None:
        self._blob(address).delete(retry=DEFAULT_RETRY)

    def _blob(self, address: Address) -> Any:
        return self._client.bucket(address.bucket).blob(address.key)


def _file(address: Address, blob: Any) -> File:
    return File(address.path_of(blob.name), blob.size, blob.updated.timestamp(), str(blob.generation or ""))
