"""Spark's types for those of Arrow. It has no unsigned ones, so those get a wider type."""

import pyarrow as pa
from pyspark.sql import types

_PLAIN: dict[pa.DataType, types.DataType] = {
    pa.bool_(): types.BooleanType(),
    pa.int8(): types.ByteType(),
    pa.int16(): types.ShortType(),
    pa.int32(): types.IntegerType(),
    pa.int64(): types.LongType(),
    pa.uint8(): types.ShortType(),
    pa.uint16(): types.IntegerType(),
    pa.uint32(): types.LongType(),
    pa.uint64(): types.DecimalType(20, 0),
    pa.float32(): types.FloatType(),
    pa.float64(): types.DoubleType(),
    pa.string(): types.StringType(),
    pa.binary(): types.BinaryType(),
}


def spark_struct(fields: pa.Schema | pa.StructType) -> types.StructType:
    return types.StructType([types.StructField(it.name, _spark_type(it.type)) for it in fields])


def _spark_type(arrow: pa.DataType) -> types.DataType:
    if isinstance(arrow, pa.StructType):
        return spark_struct(arrow)
    if isinstance(arrow, pa.ListType):
        return types.ArrayType(_spark_type(arrow.value_type))
    # JSON is an extension of text.
    return _PLAIN[arrow.storage_type if isinstance(arrow, pa.BaseExtensionType) else arrow]
