import gc
import os

from hypothesis import HealthCheck, Phase, settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Cloud clients look for credentials at metadata addresses unless told not to.
os.environ.update(NO_GCE_CHECK="true", AWS_EC2_METADATA_DISABLED="true")

gc.set_threshold(200_000, 50, 100)  # As the command line does.


def pytest_collection_finish():
    from shardwise.beam_internals import skip_repeated_work

    skip_repeated_work()  # As the command line does.
    gc.freeze()  # TensorFlow's modules would be scanned at every full collection.


# Shrinking a failure that runs a pipeline takes minutes, so it is left out.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")
