"""A logistic regression, as benchmarks/fit_sources.py prints it. Fit it again when a sign changes."""

from mnemolog.processors.inference.sources.evidence import Signs

WEIGHTS = Signs(
    constant=-1.46,
    share_of_sentence=2.85,
    words_gained=1.86,
    values_gained=1.66,
    behind_best_gain=-1.6,
    share_of_it_repeated=1.08,
    sentence_is_known=-2.15,
    is_further_source=-0.12,
    is_fact=-0.31,
    share_of_fact_repeated=1.57,
    other_subject=-3.68,
    further_values=1.56,
    further_share=-5.18,
    further_on_topic=0.04,
    sentence_values=1.84,
    gains_number=1.1,
    length=-0.09,
    is_compared=0.22,
    similarity=-0.05,
    behind_best_similarity=-1.13,
)
