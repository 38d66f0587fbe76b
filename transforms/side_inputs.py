"""Side inputs from stages that a pipeline may leave out, and for values that only some pipelines must compute."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypeVar, Union

import apache_beam as beam

T = TypeVar("T")

# A launcher knows its listing and its plan. `AuditRecords` learns them in the pipeline, as PCollections of one element.
Given: TypeAlias = Union[T, "beam.PCollection[T]"]


def optional_side_input(collection: beam.PCollection | None) -> Any:
    return () if collection is None else beam.pvalue.AsIter(collection)


def as_argument(value: Given[T]) -> Any:
    """What to pass to Beam, so that a step is called with the value."""
    return beam.pvalue.AsSingleton(value) if isinstance(value, beam.PCollection) else value


def derived(label: str, function: Callable[..., T], first: Given[Any], *others: Given[Any]) -> Given[T]:
    """The function of these values: now, or in the pipeline if the first is a PCollection."""
    if isinstance(first, beam.PCollection):
        return first | label >> beam.Map(function, *map(as_argument, others))
    return function(first, *others)


def given(step: Callable[..., beam.PTransform], function: Callable[..., Any], value: Given[Any]) -> beam.PTransform:
    """A step such as `beam.Map` that calls `function(value, element)`."""
    if isinstance(value, beam.PCollection):
        return step(_value_first, as_argument(value), function)
    # A step that is given arguments through Beam keeps its last element until the job ends.
    return step(partial(function, value))


def _value_first(element: Any, value: Any, function: Any) -> Any:
    return function(value, element)
