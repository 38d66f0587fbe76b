"""What a job writes: the report, TFDV's protos, generated code and the stored formats."""
