"""A data source for Spark 4.

    tracewire.spark.register(spark)
    spark.read.format("tracewire").option("event", "sched_switch").load("/data/traces")

Every node needs this package, and must see the traces under the same path.

Options:
    event: The name of the events to read.
    losses: `true` reads the table of losses and damage instead.
    columns: Only these columns, with commas between them.
    partitions: How many partitions to make, as far as the traces can be divided.
    partition_bytes: Or else, about how much of the traces each gets. The default is 64 MiB.
    on_damage: `warn` gives a warning on the driver and reads on, and `fail` fails the job.
    push_filters: `true` also pushes down the conditions of `DataFrame.filter`. Spark then gives all
        uses of that DataFrame the rows of the latest filter, so load one for each use.

`where`, `begin`, `end` and the keywords of `tracewire.open` for the inputs are options too.
"""

from pyspark.sql import SparkSession
from pyspark.sql.utils import is_remote

from ._relay import WarningRelay
from ._source import TracewireSource

__all__ = ["register"]


def register(spark: SparkSession) -> None:
    """Makes `spark.read.format("tracewire")` work in this session."""

    class Source(TracewireSource):
        # Spark Connect has no accumulators.
        relay = None if is_remote() else spark.sparkContext.accumulator([], WarningRelay())

    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    spark.dataSource.register(Source)
