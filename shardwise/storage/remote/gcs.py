"""Google Cloud Storage."""

import http.client
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import IO, TYPE_CHECKING, Any, TypeVar

import google.auth
import urllib3
from google.api_core.exceptions import GoogleAPIError, RequestRangeNotSatisfiable, RetryError
from google.api_core.retry import Retry
from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError, TransportError
from google.cloud.storage import Client
from google.cloud.storage.retry import DEFAULT_RETRY
from google.resumable_media import DataCorruption, InvalidResponse

from shardwise.errors import ShardwiseError
from shardwise.storage.backend import File
from shardwise.storage.remote.store import Address

if TYPE_CHECKING:
    from apache_beam.options.pipeline_options import PipelineOptions

T = TypeVar("T")

_UPLOAD_CHUNK = 32 << 20
_REFRESH_SECONDS = 30


def has_credentials() -> bool:
    """Answers at once, where Beam would look for half a minute."""
    try:
        google.auth.default()
    except DefaultCredentialsError:
        return False
    return True


def _is_passing_refresh_fault(error: BaseException | None) -> bool:
    """google-auth does not mark a network fault as retryable, and may wrap it in a RefreshError."""
    if not isinstance(error, GoogleAuthError):
        return False
    causes = [error.__cause__, *(argument for argument in error.args if isinstance(argument, GoogleAuthError))]
    return isinstance(error, TransportError) or error.retryable or any(map(_is_passing_refresh_fault, causes))


def _retrying_refresh(request: Callable[[], T]) -> T:
    """Any request may first have to refresh the token, which the client's own retries do not cover."""
    result: T = Retry(_is_passing_refresh_fault, initial=0.2, maximum=4, timeout=_REFRESH_SECONDS)(request)()
    return result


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

    def __init__(self, options: "PipelineOptions | None") -> None:
        is_emulated = "STORAGE_EMULATOR_HOST" in os.environ
        if options is not None:
            self._client, self._payer = _client_and_payer(options, is_emulated)
        else:
            self._payer = None
            self._client = Client.create_anonymous_client() if is_emulated or not has_credentials() else Client(None)

    def describe(self, error: Exception) -> tuple[int | None, str]:
        is_refused = isinstance(error, GoogleAuthError) and not _is_passing_refresh_fault(error)
        status = 401 if is_refused else getattr(error, "code", None)
        if status == 400 and "requester pays" in str(error).lower():
            return 403, "a requester-pays bucket needs --requester-pays, and --billing-project to say who pays"
        if status == 401:
            return status, "no valid credentials: run `gcloud auth application-default login`"
        return status, " ".join(str(error).split()) or type(error).__name__

    def is_unanswered(self, error: Exception) -> bool:
        """The client retries the network's errors and the server's by itself, and then raises a RetryError."""
        return isinstance(error, RetryError | OSError | http.client.HTTPException | urllib3.exceptions.HTTPError)

    def stat(self, address: Address) -> File:
        return _file(address, self._loaded(address))

    def content_encoding(self, address: Address) -> str:
        return self._loaded(address).content_encoding or ""

    def list(self, prefix: Address) -> Iterator[File]:
        token = None

        def next_page() -> tuple[Sequence[File], str | None]:
            fields = "items(name,size,updated,generation),nextPageToken"
            blobs = self._client.list_blobs(self._bucket(prefix), prefix=prefix.key, fields=fields, page_token=token)
            return [_file(prefix, blob) for blob in next(blobs.pages)], blobs.next_page_token

        while True:
            files, token = _retrying_refresh(next_page)
            yield from files
            if not token:
                return

    def read(self, address: Address, start: int, size: int | None) -> bytes:
        end = None if size is None else start + size - 1
        try:
            # Raw, or a shard that is labelled as gzip would come inflated and whole, whatever the range.
            return _retrying_refresh(
                lambda: bytes(
                    self._blob(address).download_as_bytes(start=start, end=end, raw_download=True, checksum=None)
                )
            )
        except RequestRangeNotSatisfiable:
            return b""

    def write(self, address: Address, content: IO[bytes], size: int) -> None:
        blob = self._blob(address)
        blob.chunk_size = _UPLOAD_CHUNK
        _retrying_refresh(
            lambda: blob.upload_from_file(content, rewind=True, size=size, checksum="crc32c", retry=DEFAULT_RETRY)
        )

    def copy(self, source: Address, target: Address) -> None:
        original, copy = self._blob(source), self._blob(target)
        token = None
        while token := _retrying_refresh(partial(copy.rewrite, original, token=token, retry=DEFAULT_RETRY))[0]:
            pass

    def delete(self, address: Address) -> None:
        _retrying_refresh(lambda: self._blob(address).delete(retry=DEFAULT_RETRY))

    def _blob(self, address: Address) -> Any:
        return self._bucket(address).blob(address.key)

    def _bucket(self, address: Address) -> Any:
        return self._client.bucket(address.bucket, user_project=self._payer)

    def _loaded(self, address: Address) -> Any:
        blob = self._blob(address)
        _retrying_refresh(blob.reload)
        return blob


def _client_and_payer(options: "PipelineOptions", is_emulated: bool) -> tuple[Any, str | None]:
    from apache_beam.io.gcp.gcsio import create_storage_client
    from apache_beam.options.pipeline_options import GoogleCloudOptions
    from apache_beam.options.value_provider import RuntimeValueProvider

    from shardwise.storage.remote.options import StoreOptions

    is_anonymous = options.view_as(GoogleCloudOptions).no_auth or is_emulated
    # A worker that has only just started may be slow to get its credentials, so there Beam's long wait is right.
    is_worker = bool(RuntimeValueProvider.runtime_options)
    client = create_storage_client(options, not is_anonymous and (is_worker or has_credentials()))
    payment = options.view_as(StoreOptions)
    payer = payment.shardwise_billing_project
    if payment.shardwise_requester_pays and not payer:
        payer = options.view_as(GoogleCloudOptions).project or client.project
        if not payer:
            raise ShardwiseError("Cloud Storage needs a project to bill for --requester-pays. Add --billing-project.")
    return client, payer


def _file(address: Address, blob: Any) -> File:
    return File(address.path_of(blob.name), blob.size, blob.updated.timestamp(), str(blob.generation or ""))
