parquet: {command: check}
