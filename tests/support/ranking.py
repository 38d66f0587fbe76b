"""Reads ranking lists with protobuf."""

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from tensorflow.core.example import example_pb2, feature_pb2

from tests.support.specs import values


def _list_class():
    """As in TensorFlow Serving's input.proto."""
    pool, field = descriptor_pool.DescriptorPool(), descriptor_pb2.FieldDescriptorProto
    for module in (feature_pb2, example_pb2):
        pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    file = descriptor_pb2.FileDescriptorProto(name="input", syntax="proto3", dependency=[example_pb2.DESCRIPTOR.name])
    message = file.message_type.add(name="ExampleListWithContext")
    for number, name, label in [(1, "examples", field.LABEL_REPEATED), (2, "context", field.LABEL_OPTIONAL)]:
        message.field.add(name=name, number=number, label=label, type_name=".tensorflow.Example")
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("ExampleListWithContext"))


ExampleListWithContext = _list_class()


def read_list(payload):
    """The features of each item, and those of the context, as lists of values."""
    parsed = ExampleListWithContext.FromString(payload)
    *items, context = (
        {name: values(feature) for name, feature in each.features.feature.items()}
        for each in [*parsed.examples, parsed.context]
    )
    return items, context


def assert_parses_lists(module, payloads):
    """The generated module gives what protobuf reads, for a batch and for single records."""
    lists = list(map(read_list, payloads))
    assert module["FEATURES"].keys() == {name for _, context in lists for name in context}
    assert module["ITEM_FEATURES"].keys() == {name for items, _ in lists for item in items for name in item}
    batch = module["parse"](payloads)
    for row, (items, context) in enumerate(lists):
        from_batch = [{name: tensor[row] for name, tensor in part.items()} for part in batch]
        for features, item_features in (from_batch, module["parse"](payloads[row])):
            for name, tensor in features.items():
                assert np.ravel(np.array(tensor, object)).tolist() == context.get(name, []), name
            for name, tensor in item_features.items():
                parsed = tensor.to_list() if hasattr(tensor, "to_list") else tensor.numpy().tolist()
                as_lists = [each if isinstance(each, list) else [each] for each in parsed]
                assert as_lists == [item.get(name, []) for item in items], name
