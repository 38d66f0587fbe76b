"""Pictures of records in report.html: samples of each image feature, and the records that findings name."""
