"""The one kind of value that Python has no plain type for."""


class EnumValue(int):
    """The value of an enumeration. It is an `int`, and `labels` has the names that it goes by."""

    __module__ = "tracewire"

    labels: tuple[str, ...] = ()
