"""What the parts of every stored format have in common."""

from pydantic import BaseModel, ConfigDict


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)
