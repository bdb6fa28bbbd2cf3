"""The metrics that a server and a worker both give."""

from collections.abc import Collection, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric


def lag(by_partition: Mapping[int, int]) -> Metric:
    family = GaugeMetricFamily("mnemolog_lag_records", "Records not yet folded.", labels=["partition"])
    for partition, records in sorted(by_partition.items()):
        family.add_metric([str(partition)], records)
    return family


def refusals(by_reason: Mapping[str, int]) -> Metric:
    family = CounterMetricFamily("mnemolog_refusals", "Events that the fold refused.", labels=["reason"])
    for reason, count in sorted(by_reason.items()):
        family.add_metric([reason], count)
    return family


def timer_delay(seconds: float) -> Metric:
    return GaugeMetricFamily("mnemolog_timer_delay_seconds", "How long a timer has been overdue.", seconds)


def topic_dangers(settings: Collection[str]) -> Metric:
    return GaugeMetricFamily(
        "mnemolog_unsafe_topic_settings", "Settings under which the topic would drop events.", len(settings)
    )


def unjudged(memories: int) -> Metric:
    return GaugeMetricFamily(
        "mnemolog_unjudged_memories", "Yet to be read by the stream processors.", memories
    )
