"""A logistic regression, as benchmarks/fit_sources.py prints it."""

from mnemolog.processors.inference.sources.evidence import Signs

WEIGHTS = Signs(
    constant=-1.86,
    share_of_sentence=2.92,
    words_gained=1.84,
    values_gained=1.43,
    gains_number=0.99,
    behind_best_gain=-1.7,
    share_of_it_repeated=1.03,
    share_of_fact_repeated=1.13,
    is_fact=0.11,
    is_retold_in_summary=1.74,
    is_about_others=-3.71,
    sentence_is_known=-1.9,
    sentence_values=2.11,
    further_values=1.48,
    further_share=-5.25,
)
