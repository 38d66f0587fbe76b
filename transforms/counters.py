"""The counters that runners' consoles show. A retried bundle may count twice, so no result is taken from them."""

from apache_beam.metrics import Metrics

_NAMESPACE = "shardwise"

RECORDS_READ = Metrics.counter(_NAMESPACE, "records_read")
BYTES_READ = Metrics.counter(_NAMESPACE, "bytes_read")
RECORDS_WRITTEN = Metrics.counter(_NAMESPACE, "records_written")
BYTES_WRITTEN = Metrics.counter(_NAMESPACE, "bytes_written")
RECORDS_REJECTED = Metrics.counter(_NAMESPACE, "records_rejected")
RECORDS_DUPLICATE = Metrics.counter(_NAMESPACE, "records_duplicate")
