"""Saves a third of the time of a small pipeline, of which the tests run about a thousand.

For every step, several times over, Beam inspects the signature of each method that its DoFn inherits, and parses its
options. The answers are the same each time, so these remember them. Tests that start a process run Beam as it is.
"""

from weakref import WeakKeyDictionary

from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms import core


def remember_signatures():
    inspect_anew, remembered = core.get_function_args_defaults, {}

    def get_function_args_defaults(method):
        function = getattr(method, "__func__", None)
        if function is None or not function.__module__.startswith("apache_beam"):
            return inspect_anew(method)
        if function not in remembered:
            remembered[function] = inspect_anew(method)
        return tuple(map(list, remembered[function]))

    core.get_function_args_defaults = get_function_args_defaults


def remember_views():
    """A view shares its values with the options, so it never goes stale."""
    view_anew, remembered = PipelineOptions.view_as, WeakKeyDictionary()

    def view_as(options, kind):
        views = remembered.setdefault(options, {})
        if kind not in views:
            views[kind] = view_anew(options, kind)
        return views[kind]

    PipelineOptions.view_as = view_as
