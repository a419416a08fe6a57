"""Prints each event of a trace as babeltrace2's binding reads it. It needs Debian's own Python."""

import json
import sys

import bt2


def plain(field):
    if isinstance(field, bt2._EnumerationFieldConst):
        return {"value": int(field), "labels": sorted(field.labels)}
    if isinstance(field, bt2._IntegerFieldConst):
        return int(field)
    if isinstance(field, bt2._RealFieldConst):
        return float(field)
    if isinstance(field, bt2._StringFieldConst):
        return str(field)
    if isinstance(field, bt2._VariantFieldConst):
        return plain(field.selected_option)
    if isinstance(field, bt2._StructureFieldConst):
        return {name: plain(member) for name, member in field.items()}
    return {} if field is None else [plain(element) for element in field]


for message in bt2.TraceCollectionMessageIterator(sys.argv[1]):
    if isinstance(message, bt2._EventMessageConst):
        event = message.event
        context = plain(event.packet.context_field)
        context |= plain(event.common_context_field) | plain(event.specific_context_field)
        time = message.default_clock_snapshot.ns_from_origin
        print(json.dumps([event.name, time, context, plain(event.payload_field)]))
