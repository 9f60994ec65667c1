"""Counts words through a shuffle. Usage: wordcount.py INPUT OUTPUT."""

import operator
import sys

from pyspark import SparkContext


def main(source: str, target: str) -> None:
    """Write one line of word and count for each word below source."""
    with SparkContext(appName="wordcount") as spark:
        words = spark.textFile(source).flatMap(lambda line: line.split())
        counts = words.map(lambda word: (word, 1)).reduceByKey(operator.add, 2)
        counts.map(lambda pair: f"{pair[0]} {pair[1]}").saveAsTextFile(target)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
