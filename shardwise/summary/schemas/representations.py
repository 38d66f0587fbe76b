"""Tensor representations, which tell tfx-bsl and Transform what tensor to make of each feature."""

from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.summary.schemas.inference import FeatureSchema, Schema
from shardwise.summary.schemas.structure import Structure


def add_representations(proto: schema_pb2.Schema, schema: Schema, as_ragged: bool) -> None:
    """Plain features need none. Once any tensor does, all get one, since Transform then infers no others."""
    # TF Metadata has partitions by row lengths, but none by row splits.
    structures = [each for each in schema.structures if all(pair.kind != "row_splits" for pair in each.pairs)]
    if not structures and not schema.has_lists:
        return
    tensors = proto.tensor_representation_group[""].tensor_representation
    for structure in structures:
        _represent_structure(proto, tensors[structure.name], structure)
    for inferred in schema.outside(structures):
        add_representation(proto, inferred, as_ragged)


def add_representation(proto: schema_pb2.Schema, inferred: FeatureSchema, as_ragged: bool) -> None:
    tensors, name = proto.tensor_representation_group[""].tensor_representation, inferred.feature.name
    while name in tensors:  # A feature list may have a feature's name.
        name += "_list"
    represent(tensors[name], inferred, as_ragged)


def represent(tensor: schema_pb2.TensorRepresentation, inferred: FeatureSchema, as_ragged: bool) -> None:
    feature = inferred.feature
    if inferred.fixed_length and not feature.is_list:
        tensor.dense_tensor.column_name = feature.name
        tensor.dense_tensor.shape.dim.add(size=inferred.fixed_length)
    elif as_ragged or feature.is_list:
        tensor.ragged_tensor.feature_path.step.extend(feature.path)
    else:
        tensor.varlen_sparse_tensor.column_name = feature.name


def _represent_structure(
    proto: schema_pb2.Schema, tensor: schema_pb2.TensorRepresentation, structure: Structure
) -> None:
    positions = [pair.positions for pair in structure.pairs]
    if not structure.dense_shape:
        tensor.ragged_tensor.feature_path.step.append(structure.values)
        for part in positions:
            tensor.ragged_tensor.partition.add(row_length=part)
        return
    tensor.sparse_tensor.value_column_name = structure.values
    tensor.sparse_tensor.index_column_names.extend(positions)
    tensor.sparse_tensor.already_sorted = False
    described = {feature.name: feature for feature in proto.feature}
    for part, size in zip(positions, structure.dense_shape, strict=True):
        tensor.sparse_tensor.dense_shape.dim.add(size=size)
        described[part].int_domain.min, described[part].int_domain.max = 0, size - 1
    # A sparse feature needs a name of its own, and parts that have no shape.
    if structure.name not in described and not any(
        described[part].HasField("shape") for part in [structure.values, *positions]
    ):
        sparse = proto.sparse_feature.add(name=structure.name)
        sparse.value_feature.name = structure.values
        for part in positions:
            sparse.index_feature.add(name=part)
