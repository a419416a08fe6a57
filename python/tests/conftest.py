import os
import signal
import sys

import pytest

# A shell's background job starts with SIGINT ignored, and the tests of Ctrl-C need it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def spark():
    """A cluster on this machine: a master, and two workers with an executor of one core each."""
    from pyspark.sql import SparkSession

    import tracewire

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    builder = SparkSession.builder.master("local-cluster[2,1,1024]")
    builder.config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false")
    builder.config("spark.sql.shuffle.partitions", "2").config("spark.task.maxFailures", "2")
    # No job starts before both executors are there.
    builder.config("spark.cores.max", "2").config(
        "spark.scheduler.minRegisteredResourcesRatio", "1"
    )
    with builder.getOrCreate() as session:
        tracewire.spark.register(session)
        yield session
