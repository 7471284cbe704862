"""engine.py ENGINE NAME=VALUE...: runs each shipped query of an engine, and prints their rows as one JSON object."""

import datetime
import json
import pathlib
import sys

SQL = pathlib.Path(__file__).resolve().parents[2] / "docs/sql"


def duckdb_rows(queries, values):
    import duckdb

    connection = duckdb.connect()
    for name, value in values.items():
        connection.execute(f"SET VARIABLE \"{name}\" = '{value}'")
    for query in queries:
        rows = connection.execute(f"SELECT to_json(found) FROM ({query}) AS found").fetchall()
        yield [json.loads(row) for (row,) in rows]


def clickhouse_rows(queries, values):
    import chdb

    for query in queries:
        settings = " SETTINGS output_format_json_quote_64bit_integers = 0, date_time_output_format = 'iso'"
        lines = chdb.query(query + settings, "JSONEachRow", params=values).bytes().splitlines()
        yield [json.loads(line) for line in lines]


def spark_rows(queries, values):
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config("spark.sql.shuffle.partitions", 2)
    builder = builder.config("spark.ui.enabled", False).config("spark.sql.session.timeZone", "UTC")
    spark = (
        builder.config("spark.driver.bindAddress", "127.0.0.1").config("spark.driver.host", "127.0.0.1").getOrCreate()
    )
    for name, value in values.items():
        spark.conf.set(name, value)
    for query in queries:
        yield [row.asDict() for row in spark.sql(query).collect()]


def plain(row):
    """Each engine has its own spelling of a time and of a truth value."""
    if isinstance(row.get("time"), str):
        row["time"] = datetime.datetime.fromisoformat(row["time"])
    if "time" in row:
        row["time"] = f"{row['time'].astimezone(datetime.UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
    if "covered" in row:
        row["covered"] = bool(row["covered"])
    return row


def main():
    engine, *pairs = sys.argv[1:]
    files = sorted((SQL / engine).glob("*.sql"))
    queries = [file.read_text().rstrip().removesuffix(";") for file in files]
    answers = globals()[f"{engine}_rows"](queries, dict(pair.split("=", 1) for pair in pairs))
    print(json.dumps({file.stem: [plain(row) for row in rows] for file, rows in zip(files, answers, strict=True)}))


if __name__ == "__main__":
    main()
